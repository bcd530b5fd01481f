//! The terms of a node's offer. For each resource:
//!
//! ```text
//! room = max(0, allocatable - margin - past limits - HLS requests - demand - system excess)
//! ```
//!
//! The policy sets the margin and the demand. "Past limits" is what keeps the room within the
//! agent's [limits](super::limits).

use std::time::Duration;

use super::{
    pod::Container, tuning::OfferPolicy, units::Resources, units::Share, volatility::Volatility,
};

/// What a policy holds back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reserve {
    pub demand: Resources,
    pub margin: Resources,
}

/// After this long on a node, a container is wholly part of what that node has learned.
pub const SETTLING_TIME: Duration = Duration::from_hours(36);

/// What a node's pods tell of its next hour, apart from their usage.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outlook {
    /// Of all pods, as the scheduler counts them.
    pub requests: Resources,
    /// How far the sampled pods are below their estimates.
    pub idle: Resources,
    /// The sum of their containers' [variances](Volatility::variance).
    pub variance: [f32; 2],
    /// Their size, which is the higher of request and usage, and how much of it is new to the node.
    pub size: Resources,
    pub unsettled: Resources,
}

impl Outlook {
    pub(super) fn add(&mut self, container: &Container) {
        let (size, history) = (
            container.request.max(container.latest),
            container.history.as_deref(),
        );
        let variance = history
            .map_or_else(Volatility::default, |it| it.volatility)
            .variance(size);
        let age = history.map_or(Duration::ZERO, |it| it.age());
        let new = Share::clamped(1.0 - age.div_duration_f64(SETTLING_TIME));
        self.variance = [0, 1].map(|index| self.variance[index] + variance[index]);
        self.size += size;
        self.unsettled += Resources::new(new.of(size.cpu), new.of(size.memory));
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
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
    /// What pods that have just started are charged beyond their latest usage.
    pub warming: Resources,
    pub outlook: Outlook,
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
