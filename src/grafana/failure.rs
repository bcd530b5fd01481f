//! Why an object is not in Grafana as it should be.

use crate::runtime::requests::{explain, has_code};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    InvalidSpec,
    BindingNotFound,
    BindingNotAllowed,
    InvalidBinding,
    SecretNotFound,
    AlreadyExists,
    Conflict,
    Unauthorized,
    Rejected,
    GrafanaError,
    Unreachable,
    Timeout,
    KubernetesError,
    /// Our copy of the object is behind the API server's. Users are not told.
    Stale,
}

impl Reason {
    /// For conditions, Events and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidSpec => "InvalidSpec",
            Self::BindingNotFound => "BindingNotFound",
            Self::BindingNotAllowed => "BindingNotAllowed",
            Self::InvalidBinding => "InvalidBinding",
            Self::SecretNotFound => "SecretNotFound",
            Self::AlreadyExists => "AlreadyExists",
            Self::Conflict => "Conflict",
            Self::Unauthorized => "Unauthorized",
            Self::Rejected => "Rejected",
            Self::GrafanaError => "GrafanaError",
            Self::Unreachable => "Unreachable",
            Self::Timeout => "Timeout",
            Self::KubernetesError => "KubernetesError",
            Self::Stale => "Stale",
        }
    }

    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure {
            reason: self,
            message: message.into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub reason: Reason,
    pub message: String,
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        let overtaken = has_code(&error, 409) || has_code(&error, 404);
        let reason = if overtaken {
            Reason::Stale
        } else {
            Reason::KubernetesError
        };
        reason.because(explain(&error))
    }
}
