//! The terms of a node's offer. For each resource:
//!
//! ```text
//! room = max(0, allocatable - margin - past limits - HLS requests - demand - system excess)
//! ```
//!
//! The policy sets the margin and the demand. "Past limits" is what keeps the room within the
//! agent's [limits](super::limits).

use super::{tuning::OfferPolicy, units::Resources};

/// What a policy holds back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reserve {
    pub demand: Resources,
    pub margin: Resources,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Breakdown {
    pub policy: OfferPolicy,
    pub allocatable: Resources,
    /// The percentile policy's margin.
    pub overhead: Resources,
    pub hls_requests: Resources,
    /// How much of those requests is in use.
    pub hls_used: Resources,
    /// The sum of the sampled pods' estimates.
    pub estimated: Resources,
    /// The same pods' latest total.
    pub measured: Resources,
    /// What pods in warm-up are charged beyond their latest usage.
    pub warming: Resources,
    pub calibrated: Reserve,
    /// Usage outside pods, beyond what kubelet reserves for it.
    pub system_excess: Resources,
    /// The most that pods may use within the agent's limits, if nothing else uses the node.
    pub ceiling: Resources,
    /// How far usage outside pods lowers that.
    pub system_cost: Resources,
    /// What the bound pods already hold of the offer.
    pub be_requests: Resources,
}

impl Breakdown {
    pub fn demand(&self) -> Resources {
        match self.policy {
            OfferPolicy::Percentile => self.estimated.max(self.measured),
            OfferPolicy::Calibrated => self.calibrated.demand,
        }
    }

    pub fn margin(&self) -> Resources {
        match self.policy {
            OfferPolicy::Percentile => self.overhead,
            OfferPolicy::Calibrated => self.calibrated.margin,
        }
    }

    /// The part of the node past the agent's limits that no other term holds back. The overhead
    /// counts towards it, but a learned margin is a distance from the limits.
    pub fn past_limits(&self) -> Resources {
        let held_back = match self.policy {
            OfferPolicy::Percentile => self.system_excess + self.overhead,
            OfferPolicy::Calibrated => self.system_excess,
        };
        let within_limits = self.ceiling.saturating_sub(self.system_cost);
        self.allocatable.saturating_sub(within_limits + held_back)
    }

    /// How much of the ceiling is in use by all but BE pods.
    pub fn used(&self) -> Resources {
        self.hls_used + self.measured + self.system_cost
    }

    /// The room that the policy which is not in force would have.
    pub fn other_room(&self) -> Resources {
        let policy = self.policy.other();
        Self { policy, ..*self }.room()
    }

    pub fn room(&self) -> Resources {
        self.allocatable.saturating_sub(
            self.margin()
                + self.past_limits()
                + self.hls_requests
                + self.demand()
                + self.system_excess,
        )
    }
}
