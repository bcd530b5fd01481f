//! Which rule set a node's offer.

use serde::{Deserialize, Serialize};

/// The names are stored in NodeHeadrooms and used as metric labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reason {
    Measured,
    HlsExceedsAllocatable,
    Resuming,
    PartlyReported,
    CacheBehind,
    InvalidPolicy,
    NeverReported,
    Stale,
    Withdrawn,
    Pressure,
    NotEnforcing,
    Paused,
    Draining,
    Unlabelled,
    Disabled,
}

impl Reason {
    pub fn message(self) -> &'static str {
        match self {
            Self::Measured => "The offer follows fresh usage.",
            Self::HlsExceedsAllocatable => {
                "HLS pods request more of a resource than the node has, so none of it is offered."
            }
            Self::Resuming => {
                "The operator has just taken over. The offer can't rise until the node reports."
            }
            Self::PartlyReported => {
                "The offer can't rise: the node's reports leave out a container that may be running."
            }
            Self::CacheBehind => {
                "The offer can't rise: the operator's watch of pods, nodes or policies is not current. See its log."
            }
            Self::InvalidPolicy => {
                "The offer can't rise: a ColocationPolicy that may select this node is invalid. See its Events."
            }
            Self::NeverReported => {
                "No new room: the node has never reported usage. Check its agent, or the usage source."
            }
            Self::Stale => {
                "No new room: the node's usage is stale. Check its agent, or the usage source."
            }
            Self::Withdrawn => "No room is offered: the node stopped reporting usage long ago.",
            Self::Pressure => {
                "No new room: the node was under pressure, or evicted a BE pod, a short while ago."
            }
            Self::NotEnforcing => {
                "No new room: the node's agent is not enforcing limits. See its log."
            }
            Self::Paused => {
                "No new room: the node's stop annotation or a ColocationPolicy's stop is set."
            }
            Self::Draining => {
                "Nothing is offered and BE pods are evicted: the node's stop annotation or a ColocationPolicy says drain."
            }
            Self::Unlabelled => {
                "No new room: the node lost its colocation label. The resources go with its last BE pod."
            }
            Self::Disabled => {
                "Nothing is offered: the operator runs with --recommend-toggle-enabled=false."
            }
        }
    }

    /// Whether new BE pods may take what is free of the offer.
    pub fn is_open(self) -> bool {
        self.is_routine()
            || matches!(
                self,
                Self::HlsExceedsAllocatable | Self::PartlyReported | Self::InvalidPolicy
            )
    }

    /// Whether all is well with the node itself.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Measured | Self::Resuming | Self::CacheBehind)
    }
}

/// Whether an agent of ours guards the node's other pods from its BE pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Protection {
    #[default]
    Unprotected,
    NotEnforcing,
    Enforcing,
}
