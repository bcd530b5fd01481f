//! The memory that BE pods may hold together, and each one's part of it.
//!
//! ```text
//! ceiling = halfway from the watermark to full
//! budget  = ceiling × capacity − what everything but BE pods holds
//! ```
//!
//! The parts add up to the budget, so whatever BE pods do, the kernel stops them at the ceiling.
//! One limit on the `besteffort` cgroup would let it kill pods there that aren't BE.

use std::time::{Duration, Instant};

use tracing::debug;

use super::control::Control;
use crate::{
    agent::{
        borrower::{Borrower, eviction_order},
        cgroup::{self, OomWatch, UNLIMITED, Version, first_error},
        node::{Node, Pools},
        pod::Pod,
        pods::Pods,
        settings::Settings,
    },
    model::{
        fair_share::fill,
        units::{Bytes, Share},
    },
};

/// Lets a runtime start a container, so that it ends as OOMKilled and not in an obscure error.
const LEAST_LIMIT: Bytes = Bytes::mebibytes(16);
/// The fraction of spare memory that is split equally, so that unused requests pin no other pod.
const EQUAL_SPLIT_FRACTION: Share = Share::clamped(0.25);
/// A pod's kills are told at most once in this time.
const KILL_PERIOD: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct MemoryControl {
    pub budget: Bytes,
    /// The pods that a limit of ours has killed below their own: their UIDs, and why.
    pub kills: Vec<(String, String)>,
    /// v2 kills when a limit is set below usage, which v1 refuses, and has a soft limit for cache.
    is_v2: bool,
}

impl MemoryControl {
    fn note_kill(&mut self, pod: &mut Pod, message: String) {
        if pod.last_kill.is_none_or(|at| at.elapsed() > KILL_PERIOD) {
            pod.last_kill = Some(Instant::now());
            self.kills.push((pod.spec.uid.clone(), message));
        }
    }

    /// Looks whether the pod has run out of memory under the limit that is about to be replaced.
    /// A container's end has the limit written again, so this is ahead of kubelet's report.
    fn check_for_kill(&mut self, pod: &mut Pod) {
        let Some(cgroup) = &pod.cgroup else { return };
        pod.oom = pod.oom.take().or_else(|| OomWatch::start(cgroup));
        let has_run_out = pod.oom.as_mut().is_some_and(|oom| oom.has_fired(cgroup));
        if let Some(limit) = pod.squeezed_to.filter(|_| has_run_out) {
            let message = format!(
                "It outgrew the {limit} that the node could spare for it, below its own memory limit."
            );
            self.note_kill(pod, message);
        }
    }
}

impl Control for MemoryControl {
    fn sample(&mut self, node: &Node, pods: &mut Pods, settings: &Settings) {
        let held = pods.borrowers_mut().map(|pod| pod.memory.used).sum();
        self.budget = budget(node.memory, held, settings.memory_ceiling());
        self.is_v2 = node.layout.root.version == Version::V2;
    }

    fn decide(&mut self, pods: &mut Pods, settings: &Settings) {
        let limits = divide(
            self.budget,
            &pods.borrowers(),
            self.is_v2 && settings.confirmed,
        );
        for (pod, limit) in pods.borrowers_mut().zip(limits) {
            let limit = limit.min(pod.cache.limit.filter(|_| !self.is_v2).unwrap_or(UNLIMITED));
            if pod
                .memory
                .set(limit, pod.spec.amounts.memory_limit, pod.memory.used)
            {
                debug!(pod.spec.namespace, pod.spec.name, memory = %limit, "granted");
            }
        }
    }

    fn apply(&mut self, pod: &mut Pod) -> cgroup::Result<()> {
        let Some(limit) = pod.memory.pending() else {
            return Ok(());
        };
        self.check_for_kill(pod);
        pod.squeezed_to =
            (limit < pod.spec.amounts.memory_limit.unwrap_or(UNLIMITED)).then_some(limit);
        let held = pod.usage.total - pod.usage.cache();
        if self.is_v2 && pod.squeezed_to == Some(LEAST_LIMIT) && held > LEAST_LIMIT {
            let message = format!(
                "It held {held}, and other pods needed that: the node's memory was past its ceiling."
            );
            self.note_kill(pod, message);
        }
        let containers = (pod.running().filter(|_| pod.memory.applied.is_none()))
            .map(|(it, amounts, _)| it.limit_memory(amounts.memory_limit.unwrap_or(UNLIMITED)));
        let own = pod.cgroup.iter().map(|cgroup| cgroup.limit_memory(limit));
        let outcome = first_error(containers.chain(own));
        pod.memory.applied = outcome.is_ok().then_some(limit);
        outcome
    }
}

fn budget(memory: Pools, held_by_be: Bytes, ceiling: f64) -> Bytes {
    (held_by_be - memory.above(ceiling)).max(Bytes::ZERO)
}

/// Each pod's limit: what it holds, then its request, then an equal part of the rest. Where they
/// hold more than the budget, none may grow; with `may_kill`, the most expendable lose it all.
fn divide(budget: Bytes, pods: &[Borrower], may_kill: bool) -> Vec<Bytes> {
    let mut limits: Vec<_> = (pods.iter())
        .map(|pod| pod.memory.at_most_limit(pod.memory.used.max(LEAST_LIMIT)))
        .collect();
    let mut doomed = vec![false; pods.len()];
    let mut held: Bytes = pods.iter().map(|pod| pod.memory.used).sum();
    if may_kill {
        for index in eviction_order(pods, |pod| pod.memory.used) {
            if held > budget && limits[index] > LEAST_LIMIT {
                held = held - pods[index].memory.used;
                (limits[index], doomed[index]) = (LEAST_LIMIT, true);
            }
        }
    }
    let up_to = |index: usize, wanted| {
        let wanted = if doomed[index] { Bytes::ZERO } else { wanted };
        (1, pods[index].memory.at_most_limit(wanted))
    };
    let spare = budget - limits.iter().copied().sum();
    let equal = EQUAL_SPLIT_FRACTION.of(spare);
    let spare = spare - equal + fill(&mut limits, equal, |index| up_to(index, budget));
    let spare = fill(&mut limits, spare, |index| {
        up_to(index, pods[index].memory.request)
    });
    fill(&mut limits, spare, |index| up_to(index, budget));
    limits
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        agent::{borrower::Claim, node::Pool},
        model::testing::seeded,
    };

    fn pod(priority: i32, request: i64, limit: Option<i64>, used: i64) -> Borrower<'static> {
        Borrower {
            priority,
            memory: Claim {
                request: Bytes::mebibytes(request),
                limit: limit.map(Bytes::mebibytes),
                used: Bytes::mebibytes(used),
            },
            ..Borrower::default()
        }
    }

    #[test]
    fn the_tighter_pool_sets_the_budget() {
        let pool = |capacity, used| Pool {
            capacity: Bytes(capacity),
            used: Bytes(used),
            inactive: Bytes::ZERO,
        };
        let pools = Pools([pool(2000, 900), pool(1000, 800)]);
        assert_eq!(budget(pools, Bytes(300), 0.95), Bytes(450));
        assert_eq!(budget(pools, Bytes(100), 0.6), Bytes::ZERO);
        assert_eq!(pools.fullest().utilization(), 0.8);
    }

    #[test]
    fn limits_follow_use_then_requests() {
        let crowded = [pod(1, 0, None, 700), pod(0, 0, None, 500)];
        for (pods, may_kill, limits) in [
            (
                [pod(0, 100, Some(200), 20), pod(0, 100, Some(300), 20)],
                true,
                [200, 300],
            ),
            (
                [pod(0, 100, Some(200), 20), pod(0, 100, None, 20)],
                true,
                [200, 800],
            ),
            (
                [pod(0, 900, None, 100), pod(0, 0, None, 100)],
                true,
                [800, 200],
            ),
            (crowded, false, [700, 500]),
            (crowded, true, [984, 16]),
        ] {
            let divided = divide(Bytes::mebibytes(1000), &pods, may_kill);
            assert_eq!(divided, limits.map(Bytes::mebibytes));
        }
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn pods_that_fit_keep_what_they_hold_and_cannot_outgrow_the_budget(
            spare in 0..8000_i64,
            pods in prop::collection::vec((0..3_i32, 0..4000_i64, prop::option::of(0..4000_i64), 16..4000_i64), 0..20),
        ) {
            let pods: Vec<_> = (pods.into_iter())
                .map(|(priority, request, slack, used)| pod(priority, request, slack.map(|slack| used + slack), used))
                .collect();
            let budget = pods.iter().map(|pod| pod.memory.used).sum::<Bytes>() + Bytes::mebibytes(spare);
            let limits = divide(budget, &pods, true);
            prop_assert!(limits.iter().copied().sum::<Bytes>() <= budget);
            for (pod, limit) in pods.iter().zip(limits) {
                prop_assert_eq!(limit, pod.memory.at_most_limit(limit).max(pod.memory.used));
            }
        }
    }
}
