//! What a node offers: its room, unless a reason to doubt that applies, in which case it gets no
//! new room, or nothing.

use std::time::Duration;

use super::{
    breakdown::Breakdown,
    calibration::Pool,
    node::{Node, NodeFacts},
    offer::Offer,
    pod::Pod,
    reason::{Protection, Reason},
    time::Moment,
    timeline::CLOCK_SKEW,
    tuning::{Stop, Tuning},
    units::{Bytes, Millicores, Resources},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decision {
    /// What the Node should show. `None` takes the resources away.
    pub offer: Option<Resources>,
    pub reason: Reason,
    pub breakdown: Breakdown,
}

impl Decision {
    /// Lets the offer rise from the `standing` one only up to `allowed`. `reason` says why, if
    /// that holds it back.
    pub fn rising_up_to(self, allowed: Resources, standing: &Offer, reason: Reason) -> Self {
        let written = standing.written.unwrap_or_default();
        let most = standing.published.or(written).max(allowed);
        match self.offer {
            Some(offer) if offer.any_above(most) => Self {
                offer: Some(offer.min(most)),
                reason,
                ..self
            },
            _ => self,
        }
    }

    /// Stops a shrink at what BE pods hold, since kubelet fails the pods that exceed an offer. That
    /// leaves no free room, but what a pod gives back is free for a moment, so it needs gates.
    pub fn keeping_running_pods(self, standing: &Offer) -> Self {
        let held = (standing.published.or(Resources::ZERO)).min(self.breakdown.be_requests);
        let offer = match self.reason {
            Reason::Draining | Reason::Disabled => self.offer,
            _ => self.offer.map(|offer| offer.max(held)),
        };
        Self { offer, ..self }
    }

    /// The decision while a watch is not current. A pod that we haven't seen may need the room,
    /// or the be-* resources themselves.
    pub fn behind_the_cluster(self, standing: &Offer) -> Self {
        let held = self.rising_up_to(Resources::ZERO, standing, Reason::CacheBehind);
        Self {
            offer: (held.offer).or(standing.published.amounts().map(|_| Resources::ZERO)),
            reason: match held.reason {
                Reason::Measured => Reason::CacheBehind,
                other => other,
            },
            ..held
        }
    }
}

impl Node {
    /// Decides the node's own offer. `None` for a node that is none of our business.
    pub fn decide(&self, pool: &Pool, tuning: &Tuning, now: Moment) -> Option<Decision> {
        self.decide_for(self.offer(), pool, tuning, now)
    }

    /// Decides what follows the `standing` offer.
    pub fn decide_for(
        &self,
        standing: &Offer,
        pool: &Pool,
        tuning: &Tuning,
        now: Moment,
    ) -> Option<Decision> {
        let facts = self.facts.as_ref()?;
        if !facts.colocation && !facts.keeps_agent && standing.published.amounts().is_none() {
            return None;
        }
        let breakdown = standing.breakdown(self.sums(tuning), pool, tuning);
        let reason = self.reason(facts, &breakdown, tuning, now);
        let room = breakdown.room();
        let no_new_room = standing
            .published
            .or(standing.written.unwrap_or_default())
            .min(breakdown.be_requests);
        let offer = match reason {
            Reason::Measured | Reason::HlsExceedsAllocatable => {
                self.damped(standing, breakdown.allocatable, &breakdown, tuning)
            }
            Reason::Resuming
            | Reason::PartlyReported
            | Reason::CacheBehind
            | Reason::InvalidPolicy => {
                let ceiling = self
                    .resumed
                    .map_or(Resources::ZERO, |resumed| resumed.ceiling);
                let ceiling = ceiling.min(standing.published.or(ceiling));
                self.damped(standing, ceiling, &breakdown, tuning)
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
            && standing.published.or(Resources::ZERO) == Resources::ZERO
            && !self.pods().iter().any(Pod::borrows);
        let decision = Decision {
            offer: (!vacated).then_some(offer),
            reason,
            breakdown,
        };
        Some(match self.is_partly_reported(tuning) {
            true => decision.rising_up_to(Resources::ZERO, standing, Reason::PartlyReported),
            false => decision,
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
            moment.is_some_and(|moment| now.since(moment) < span && moment <= now + CLOCK_SKEW)
        };
        let last_sign = self
            .last_report
            .max(self.resumed.map(|resumed| resumed.since));
        let in_order_of_precedence = [
            (!tuning.enabled, Reason::Disabled),
            (
                self.stop(tuning.stop) == Some(Stop::Drain),
                Reason::Draining,
            ),
            (!facts.colocation, Reason::Unlabelled),
            (last_sign.is_none(), Reason::NeverReported),
            (!within(last_sign, tuning.withdraw_after), Reason::Withdrawn),
            (!within(last_sign, tuning.stale_after), Reason::Stale),
            (self.stop(tuning.stop) == Some(Stop::Paused), Reason::Paused),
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

/// Zeroes each resource whose HLS requests exceed allocatable, even without fresh usage.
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
