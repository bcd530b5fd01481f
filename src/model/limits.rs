//! The limits at which a node's agent throttles and evicts BE pods.
//!
//! The agent enforces them, no offer reaches past them, and an overrun is a job that meets them.

use serde::{Deserialize, Serialize};

use super::units::{Resources, Share};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// BE pods are throttled so that the node's CPUs are at most this busy.
    pub cpu_target: Share,
    /// BE pods are evicted when the node's memory, or the pods' part of it, is fuller than this.
    pub memory_watermark: Share,
}

/// What a node's agent has said of itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Enforcer {
    /// No agent measures the machine, so the limits are taken of allocatable.
    Absent(Limits),
    Agent(Limits),
}

impl Limits {
    /// The usage at which something of this `size` is at its limits.
    pub fn of(self, size: Resources) -> Resources {
        Resources::new(
            self.cpu_target.of(size.cpu),
            self.memory_watermark.of(size.memory),
        )
    }
}

impl Enforcer {
    pub fn limits(self) -> Limits {
        let (Self::Absent(limits) | Self::Agent(limits)) = self;
        limits
    }

    /// The most that all pods together may use while `system` is in use outside them.
    pub fn ceiling(
        self,
        capacity: Resources,
        allocatable: Resources,
        system: Resources,
    ) -> Resources {
        let of_allocatable = self.limits().of(allocatable);
        match self {
            Self::Absent(_) => {
                of_allocatable.saturating_sub(system_excess(capacity, allocatable, system))
            }
            Self::Agent(limits) => {
                let pods = Resources::new(allocatable.cpu, of_allocatable.memory);
                pods.min(limits.of(capacity).saturating_sub(system))
            }
        }
    }
}

/// The part of `system` usage that kubelet has not reserved.
pub fn system_excess(capacity: Resources, allocatable: Resources, system: Resources) -> Resources {
    system.saturating_sub(capacity.saturating_sub(allocatable))
}
