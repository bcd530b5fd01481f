//! The settings from which a node's offer is worked out.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    limits::Limits,
    units::{Resources, Risk, Share},
};

/// How the share of a node that is held back is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OfferPolicy {
    /// The percentile estimates, and a fixed overhead.
    #[default]
    Percentile,
    /// A forecast of the next hour's peak, and a margin that meets the risks.
    Calibrated,
}

impl OfferPolicy {
    pub const ALL: [Self; 2] = [Self::Percentile, Self::Calibrated];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Percentile => "percentile",
            Self::Calibrated => "calibrated",
        }
    }

    pub fn margin_name(self) -> &'static str {
        match self {
            Self::Percentile => "overhead",
            Self::Calibrated => "margin",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Percentile => Self::Calibrated,
            Self::Calibrated => Self::Percentile,
        }
    }
}

/// The emergency stop. The later is the stricter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    Paused,
    Drain,
}

/// The chances of an overrun within the next hour that the calibrated policy aims at.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Risks {
    pub cpu: Risk,
    pub memory: Risk,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percentiles {
    pub cpu: Share,
    pub memory: Share,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    /// `false` offers 0 everywhere.
    pub enabled: bool,
    pub policy: OfferPolicy,
    pub risks: Risks,
    pub overhead: Share,
    /// For a node whose agent has not reported its own.
    pub limits: Limits,
    pub percentiles: Percentiles,
    pub warm_up: Duration,
    pub stale_after: Duration,
    pub withdraw_after: Duration,
    /// How long pressure or an eviction closes a node's free room.
    pub pressure_hold: Duration,
    /// That of any policy which selects the node.
    pub stop: Option<Stop>,
    /// Smaller changes are not published.
    pub min_change: Resources,
}

impl Tuning {
    /// With percentiles a little lower and a little higher: 0.895 and 0.905 for 0.9, but 1 for 1.
    pub fn neighbours(&self) -> [Self; 2] {
        [1.05, 0.95].map(|factor| {
            let moved = |share: Share| Share::clamped(1.0 - (1.0 - share.get()) * factor);
            let percentiles = Percentiles {
                cpu: moved(self.percentiles.cpu),
                memory: moved(self.percentiles.memory),
            };
            Self {
                percentiles,
                ..*self
            }
        })
    }
}

#[cfg(test)]
impl Tuning {
    /// As the flags have it.
    pub const DEFAULT: Self = Self {
        enabled: true,
        policy: OfferPolicy::Percentile,
        risks: Risks {
            cpu: Risk::clamped(0.01),
            memory: Risk::clamped(0.001),
        },
        overhead: Share::clamped(0.1),
        limits: Limits {
            cpu_target: Share::clamped(0.9),
            memory_watermark: Share::clamped(0.9),
        },
        percentiles: Percentiles {
            cpu: Share::clamped(0.9),
            memory: Share::clamped(0.9),
        },
        warm_up: Duration::from_mins(15),
        stale_after: Duration::from_mins(10),
        withdraw_after: Duration::from_mins(30),
        pressure_hold: Duration::from_mins(5),
        stop: None,
        min_change: super::testing::resources(100, 500),
    };

    /// The same, for an agent that lets pods fill the whole node.
    pub const WHOLE_NODE: Self = Self {
        limits: Limits {
            cpu_target: Share::clamped(1.0),
            memory_watermark: Share::clamped(1.0),
        },
        ..Self::DEFAULT
    };
}
