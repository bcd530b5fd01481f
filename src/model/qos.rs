//! The service levels that a pod can declare.

use std::{fmt, str::FromStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QosLevel {
    /// Highly latency-sensitive: its requests are never lent out.
    Hls,
    /// Latency-sensitive: what it leaves unused is lent out.
    Ls,
    /// Best-effort: runs on what the others leave.
    Be,
}

/// How a pod is accounted for. Its resources decide, because anyone can write an annotation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Class {
    /// Charged its requests.
    Hls,
    /// Charged its estimated usage: LS pods, and every pod that is neither of the others.
    #[default]
    Sampled,
    /// Asks for be-* and for no native cpu or memory. Charged nothing, and may be evicted.
    BestEffort,
}

/// For a pod whose resources are known to match its level.
impl From<QosLevel> for Class {
    fn from(level: QosLevel) -> Self {
        match level {
            QosLevel::Hls => Self::Hls,
            QosLevel::Ls => Self::Sampled,
            QosLevel::Be => Self::BestEffort,
        }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a QoS level: use HLS, LS or BE")]
pub struct UnknownLevel(String);

impl QosLevel {
    pub const ALL: [Self; 3] = [Self::Hls, Self::Ls, Self::Be];

    /// The annotation's value for a pod that wants no level, not even from a profile.
    pub const NONE: &str = "none";

    /// Reads a pod's annotation, which may also be [`Self::NONE`].
    pub fn from_annotation(text: &str) -> Result<Option<Self>, UnknownLevel> {
        let is_none = text.trim().eq_ignore_ascii_case(Self::NONE);
        (!is_none).then(|| text.parse()).transpose()
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Hls => "HLS",
            Self::Ls => "LS",
            Self::Be => "BE",
        }
    }
}

impl FromStr for QosLevel {
    type Err = UnknownLevel;

    /// Ignores letter case and surrounding spaces.
    fn from_str(text: &str) -> Result<Self, UnknownLevel> {
        Self::ALL
            .into_iter()
            .find(|level| level.as_str().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| UnknownLevel(text.chars().take(64).collect()))
    }
}

impl fmt::Display for QosLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
