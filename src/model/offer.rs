//! What a node offers, and why. For each resource:
//!
//! ```text
//! offer = max(0, allocatable - margin - HLS requests - demand - system excess)
//! ```
//!
//! unless a reason to doubt it applies, in which case the node gets no new room, or nothing.
//! The policy sets the margin and the demand.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    node::{Node, NodeFacts, Stop},
    pod::Pod,
    time::Moment,
    tuning::{OfferPolicy, Tuning},
    units::{Bytes, Millicores, Resources},
};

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
    /// What the bound pods already hold of the offer.
    pub be_requests: Resources,
}

impl Breakdown {
    /// The same sums under the policy and the overhead of `tuning`.
    pub fn under(self, tuning: &Tuning) -> Self {
        Self {
            policy: tuning.policy,
            overhead: Resources::new(
                tuning.overhead.of(self.allocatable.cpu),
                tuning.overhead.of(self.allocatable.memory),
            ),
            ..self
        }
    }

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

    /// How much of allocatable is in use by all but BE pods.
    pub fn used(&self) -> Resources {
        self.hls_used + self.measured + self.system_excess
    }

    /// The room that the policy which is not in force would have.
    pub fn other_room(&self) -> Resources {
        let policy = self.policy.other();
        Self { policy, ..*self }.room()
    }

    pub fn room(&self) -> Resources {
        self.allocatable
            .saturating_sub(self.margin() + self.hls_requests + self.demand() + self.system_excess)
    }
}

/// The names are stored in NodeHeadrooms and used as metric labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reason {
    Measured,
    HlsExceedsAllocatable,
    Resuming,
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
            Self::NeverReported => {
                "No new room: the node has never reported usage. Check its agent, or the usage source."
            }
            Self::Stale => {
                "No new room: the node's usage is stale. Check its agent, or the usage source."
            }
            Self::Withdrawn => "Nothing is offered: the node stopped reporting usage long ago.",
            Self::Pressure => {
                "No new room: the node was under pressure, or evicted a BE pod, a short while ago."
            }
            Self::NotEnforcing => {
                "No new room: the node's agent is not enforcing limits. See its log."
            }
            Self::Paused => "No new room: the node's stop annotation is set.",
            Self::Draining => {
                "Nothing is offered and BE pods are evicted: the node's stop annotation says drain."
            }
            Self::Unlabelled => {
                "No new room: the node lost its colocation label. The resources go with its last BE pod."
            }
            Self::Disabled => {
                "Nothing is offered: the operator runs with --recommend-toggle-enabled=false."
            }
        }
    }

    /// Whether all is well.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Measured | Self::Resuming)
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

/// The be-* resources as they stand on the Node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Published {
    pub cpu: Option<Millicores>,
    pub memory: Option<Bytes>,
    /// Capacity and allocatable disagree.
    pub uneven: bool,
}

impl Published {
    pub fn exactly(offer: Option<Resources>) -> Self {
        Self {
            cpu: offer.map(|offer| offer.cpu),
            memory: offer.map(|offer| offer.memory),
            uneven: false,
        }
    }

    /// `None` if neither resource is there.
    pub fn amounts(self) -> Option<Resources> {
        (self != Self::default()).then(|| self.or(Resources::ZERO))
    }

    fn or(self, absent: Resources) -> Resources {
        Resources::new(
            self.cpu.unwrap_or(absent.cpu),
            self.memory.unwrap_or(absent.memory),
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    /// What the Node should show. `None` takes the resources away.
    pub offer: Option<Resources>,
    pub reason: Reason,
    pub breakdown: Breakdown,
}

impl Node {
    /// `None` for a node that is none of our business.
    pub fn decide(&self, tuning: &Tuning, now: Moment) -> Option<Decision> {
        self.decide_on(|| self.breakdown(tuning), tuning, now)
    }

    /// For a caller that tries several policies on sums that it works out once.
    pub fn decide_on(
        &self,
        breakdown: impl FnOnce() -> Breakdown,
        tuning: &Tuning,
        now: Moment,
    ) -> Option<Decision> {
        let facts = self.facts.as_ref()?;
        if !facts.colocation && !facts.keeps_agent && self.published.amounts().is_none() {
            return None;
        }
        let breakdown = breakdown();
        let reason = self.reason(facts, &breakdown, tuning, now);
        let room = breakdown.room();
        let no_new_room = self
            .published
            .or(self.written.unwrap_or_default())
            .min(breakdown.be_requests);
        let offer = match reason {
            Reason::Measured | Reason::HlsExceedsAllocatable => {
                self.damped(breakdown.allocatable, &breakdown, tuning)
            }
            Reason::Resuming => {
                let ceiling = self
                    .resumed
                    .map_or(Resources::ZERO, |resumed| resumed.ceiling);
                let ceiling = ceiling.min(self.published.or(ceiling));
                self.damped(ceiling, &breakdown, tuning)
            }
            Reason::Pressure => {
                let staying = self.pods().iter().filter(|pod| !pod.leaving);
                no_new_room
                    .min(room)
                    .min(staying.map(|pod| pod.be_requests).sum())
            }
            Reason::NotEnforcing | Reason::Paused => no_new_room.min(room),
            Reason::NeverReported | Reason::Stale | Reason::Unlabelled => {
                unless_overbooked(no_new_room, &breakdown)
            }
            Reason::Withdrawn | Reason::Draining | Reason::Disabled => Resources::ZERO,
        };
        // Only after the room was closed, so that no pod can be binding as the resources go.
        let vacated = !facts.colocation
            && self.published.or(Resources::ZERO) == Resources::ZERO
            && !self.pods().iter().any(Pod::borrows);
        Some(Decision {
            offer: (!vacated).then_some(offer),
            reason,
            breakdown,
        })
    }

    fn reason(
        &self,
        facts: &NodeFacts,
        breakdown: &Breakdown,
        tuning: &Tuning,
        now: Moment,
    ) -> Reason {
        let within = |moment: Option<Moment>, span: Duration| {
            moment.is_some_and(|moment| now.since(moment) < span)
        };
        let last_sign = self
            .last_report
            .max(self.resumed.map(|resumed| resumed.since));
        let in_order_of_precedence = [
            (!tuning.enabled, Reason::Disabled),
            (facts.stop == Some(Stop::Drain), Reason::Draining),
            (!facts.colocation, Reason::Unlabelled),
            (last_sign.is_none(), Reason::NeverReported),
            (!within(last_sign, tuning.withdraw_after), Reason::Withdrawn),
            (!within(last_sign, tuning.stale_after), Reason::Stale),
            (facts.stop == Some(Stop::Paused), Reason::Paused),
            (
                self.protection == Protection::NotEnforcing,
                Reason::NotEnforcing,
            ),
            (
                within(self.pressure_at, tuning.pressure_hold),
                Reason::Pressure,
            ),
            (
                !within(self.last_report, tuning.stale_after)
                    || self.last_report < self.newest_report(),
                Reason::Resuming,
            ),
            (
                breakdown.hls_requests.any_above(breakdown.allocatable),
                Reason::HlsExceedsAllocatable,
            ),
        ];
        in_order_of_precedence
            .into_iter()
            .find(|(applies, _)| *applies)
            .map_or(Reason::Measured, |(_, reason)| reason)
    }
}

/// Requests need no report to be believed.
fn unless_overbooked(offer: Resources, breakdown: &Breakdown) -> Resources {
    let excess = breakdown.hls_requests.saturating_sub(breakdown.allocatable);
    Resources::new(
        if excess.cpu > Millicores::ZERO {
            Millicores::ZERO
        } else {
            offer.cpu
        },
        if excess.memory > Bytes::ZERO {
            Bytes::ZERO
        } else {
            offer.memory
        },
    )
}
