//! Keeps the page cache of BE pods to memory that nobody else uses, not even as cache.
//!
//! The memory budget lets BE pods take the place of inactive cache, which is right for memory that
//! they can't do without. A pod that only streams files gets a lower limit, at which the kernel
//! drops that pod's cache and not its neighbours'.

use std::time::Duration;

use super::control::Control;
use crate::{
    agent::{
        cgroup::{self, MemoryUsage, UNLIMITED, Version},
        node::Node,
        pod::Pod,
        pods::Pods,
        settings::Settings,
    },
    model::{
        fair_share::fill,
        throttle::Throttle,
        units::{Bytes, Share},
    },
};

/// A pod with less cache than this gets no limit. It is also the growth that is worth a look.
const NOTABLE: Bytes = Bytes::mebibytes(32);
/// The cache that any pod may have.
const LEAST_CACHE: Bytes = Bytes::mebibytes(64);
/// The fraction of the pods' memory that BE pods may always use as cache together.
const FLOOR: Share = Share::clamped(1.0 / 32.0);
/// The fraction of the node's memory that stays free, since the kernel reclaims before none is.
const RESERVE: Share = Share::clamped(0.02);
/// The most cache that a pod is expected to fill in a second.
const FASTEST_STREAM: Bytes = Bytes::mebibytes(10 << 10);
/// The bounds of the time between two glances. The shorter one bounds what they cost.
const GLANCE_PERIODS: [Duration; 2] = [Duration::from_millis(25), Duration::from_millis(100)];

#[derive(Default)]
pub struct PageCacheControl {
    /// What BE pods may hold together, cache included. `None` while the control is off.
    budget: Option<Bytes>,
    floor: Bytes,
    free: Bytes,
    /// The usage of all pods at which nothing is free.
    full_at: Bytes,
    /// Whether the limit is one that can kill. v1 has no other kind.
    is_hard: bool,
    /// The usage of the `besteffort` cgroup when the pods were last read.
    seen: Bytes,
    /// The usage of the other pods that the budget allows for.
    others: Bytes,
    /// Whether the control is on, and there are BE pods.
    is_watchful: bool,
    /// How many pods are at their limits.
    held_back: usize,
}

/// One pod's figures.
#[derive(Clone, Copy)]
struct Holder {
    usage: MemoryUsage,
    request: Bytes,
}

impl PageCacheControl {
    /// Whether [`Self::glance`] is needed. A pod can read gigabytes between two ticks.
    pub fn is_watchful(&self) -> bool {
        self.is_watchful
    }

    /// The time until the next glance: too short to fill what is free, or much of a full node.
    pub fn glance_period(&self) -> Duration {
        let room = self.free.max(self.floor + self.floor).0.max(0);
        let [shortest, longest] = GLANCE_PERIODS;
        Duration::from_secs_f64(room as f64 / FASTEST_STREAM.0 as f64).clamp(shortest, longest)
    }

    /// Reads again the pods that have grown, and those whose hard limit must follow what they
    /// allocate. Returns whether there were any.
    pub fn glance(&mut self, node: &Node, pods: &mut Pods) -> bool {
        let total = node.best_effort.memory_usage().unwrap_or_default();
        if let Ok(all) = node.layout.kubepods.memory_usage() {
            self.follow_usage(all, total);
        }
        let has_grown = total - self.seen >= NOTABLE;
        self.seen = if has_grown {
            total
        } else {
            self.seen.min(total)
        };
        let follows_limits = self.is_hard && self.held_back > 0;
        if !has_grown && !follows_limits {
            return false;
        }
        for pod in pods.borrowers_mut() {
            let usage = || pod.cgroup.as_ref()?.memory_usage().ok();
            if is_held_back(pod) || has_grown && usage() > Some(pod.usage.total) {
                // The memory budget goes with the working sets of its own tick.
                let used = pod.memory.used;
                pod.sample_memory();
                pod.memory.used = used;
            }
        }
        true
    }

    /// Counts what pods have filled since the tick, from the usage of `all` and of `best_effort`.
    fn follow_usage(&mut self, all: Bytes, best_effort: Bytes) {
        let growth = (all - best_effort - self.others).max(Bytes::ZERO);
        self.budget = self.budget.map(|budget| budget - growth);
        self.others += growth;
        self.free = self.full_at - all;
    }
}

impl Control for PageCacheControl {
    fn sample(&mut self, node: &Node, pods: &mut Pods, settings: &Settings) {
        let [all, for_pods] = node.memory.0.map(|pool| pool.capacity);
        let free = (Bytes::ZERO - node.memory.above_with_cache(settings.memory_ceiling()))
            .min(node.free_memory - RESERVE.of(all));
        let held: Bytes = pods.borrowers_mut().map(|pod| pod.usage.total).sum();
        self.budget = settings.page_cache_control.then_some(held + free);
        (self.floor, self.free) = (FLOOR.of(for_pods), free);
        self.is_hard = node.layout.root.version == Version::V1;
        self.seen = node.best_effort.memory_usage().unwrap_or_default();
        let [_, pods] = node.memory.0;
        self.others = (pods.used + pods.inactive - self.seen).max(Bytes::ZERO);
        self.full_at = pods.used + pods.inactive + free;
    }

    fn decide(&mut self, pods: &mut Pods, _: &Settings) {
        let holder = |pod: &mut Pod| Holder {
            usage: pod.usage,
            request: pod.spec.amounts.requests.memory,
        };
        let holders: Vec<_> = pods.borrowers_mut().map(holder).collect();
        let limits = divide(self.budget, self.floor, &holders, self.is_hard);
        for (pod, limit) in pods.borrowers_mut().zip(limits) {
            let own = pod.spec.amounts.memory_limit.unwrap_or(UNLIMITED);
            let limit = if limit < own { limit } else { UNLIMITED };
            pod.cache
                .set(limit, None, pod.usage.total - pod.usage.cache());
        }
        self.held_back = pods.borrowers_mut().filter(|pod| is_held_back(pod)).count();
        self.is_watchful = self.budget.is_some() && !holders.is_empty();
    }

    /// On v1 the memory control writes the limit, as the lower of the two.
    fn apply(&mut self, pod: &mut Pod) -> cgroup::Result<()> {
        if let (Some(cgroup), Some(limit), false) = (&pod.cgroup, pod.cache.pending(), self.is_hard)
        {
            cgroup.reclaim_above(limit)?;
            pod.cache.applied = Some(limit);
        }
        Ok(())
    }

    fn throttles(&self) -> Vec<Throttle> {
        let message = || {
            let count = self.held_back;
            format!(
                "The page cache of {count} BE pod(s) may not grow, as it would push out that of other pods."
            )
        };
        Vec::from_iter(
            (self.held_back > 0).then(|| Throttle::new("pageCache", "", "NoFreeMemory", message())),
        )
    }
}

fn is_held_back(pod: &Pod) -> bool {
    (pod.cache.limit).is_some_and(|limit| limit - pod.usage.total < NOTABLE)
}

impl Holder {
    /// What the pod keeps in any case: all that isn't cache, and active cache within its request.
    fn kept(&self) -> Bytes {
        (self.usage.total - self.usage.cache()).max(self.usage.working_set().min(self.request))
    }
}

/// Each pod's limit: what it keeps in any case, then the cache that it has, then an equal part of
/// the rest. A limit that can kill is never below the pod's request.
fn divide(budget: Option<Bytes>, floor: Bytes, pods: &[Holder], is_hard: bool) -> Vec<Bytes> {
    let Some(budget) = budget else {
        return vec![UNLIMITED; pods.len()];
    };
    let is_caching = |pod: &Holder| pod.usage.cache() >= NOTABLE;
    let mut limits: Vec<_> = pods.iter().map(Holder::kept).collect();
    let spare = (budget - limits.iter().copied().sum()).max(floor);
    let spare = fill(&mut limits, spare, |index| (1, pods[index].usage.total));
    fill(&mut limits, spare, |index| {
        (
            1,
            if is_caching(&pods[index]) {
                UNLIMITED
            } else {
                Bytes::ZERO
            },
        )
    });
    let bounded = |(pod, limit): (&Holder, Bytes)| match is_caching(pod) {
        true if is_hard => limit.max(pod.kept() + LEAST_CACHE).max(pod.request),
        true => limit.max(pod.kept() + LEAST_CACHE),
        false => UNLIMITED,
    };
    pods.iter().zip(limits).map(bounded).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(request: i64, allocated: i64, active: i64, inactive: i64) -> Holder {
        Holder {
            request: Bytes::mebibytes(request),
            usage: MemoryUsage {
                total: Bytes::mebibytes(allocated + active + inactive),
                active_cache: Bytes::mebibytes(active),
                inactive_cache: Bytes::mebibytes(inactive),
                unwritten: Bytes::ZERO,
            },
        }
    }

    #[test]
    fn glances_come_sooner_as_pods_fill_what_was_free_at_the_tick() {
        let free = Bytes::mebibytes(2048);
        let mut control = PageCacheControl {
            budget: Some(free),
            free,
            full_at: free,
            ..PageCacheControl::default()
        };
        for (all, best_effort, budget, milliseconds) in [
            (0, 0, 2048, 100),
            (1536, 0, 512, 50),
            (1664, 128, 512, 37),
            (2048, 512, 512, 25),
        ] {
            control.follow_usage(Bytes::mebibytes(all), Bytes::mebibytes(best_effort));
            assert_eq!(control.budget, Some(Bytes::mebibytes(budget)), "{all}");
            assert_eq!(control.glance_period().as_millis(), milliseconds, "{all}");
        }
    }

    #[test]
    fn cache_gets_only_what_is_free_and_allocations_are_never_refused() {
        let idle = pod(0, 100, 0, 0);
        #[rustfmt::skip]
        let cases = [
            ("a stream gets what is free", [pod(0, 50, 0, 200), idle], false, [Some(900), None]),
            ("two share it", [pod(0, 0, 0, 100), pod(0, 0, 0, 500)], false, [Some(300), Some(700)]),
            ("the larger gives way", [pod(0, 0, 0, 300), pod(0, 0, 0, 900)], false, [Some(300), Some(700)]),
            ("active cache is cache", [pod(0, 50, 1200, 0), idle], false, [Some(900), None]),
            ("but is kept within the request", [pod(1100, 50, 1200, 0), idle], false, [Some(1200), None]),
            ("nothing is free", [pod(0, 2000, 0, 500), idle], false, [Some(2100), None]),
            ("a soft limit ignores the request", [pod(1500, 50, 0, 200), idle], false, [Some(900), None]),
            ("a hard one doesn't", [pod(1500, 50, 0, 200), idle], true, [Some(1500), None]),
            ("no cache, no limit", [pod(0, 2000, 0, 10), idle], true, [None, None]),
        ];
        for (case, pods, is_hard, expected) in cases {
            let [budget, floor] = [1000, 100].map(Bytes::mebibytes);
            let expected = expected.map(|it| it.map_or(UNLIMITED, Bytes::mebibytes));
            assert_eq!(
                divide(Some(budget), floor, &pods, is_hard),
                expected,
                "{case}"
            );
            assert_eq!(
                divide(None, floor, &pods, is_hard),
                [UNLIMITED; 2],
                "{case}"
            );
        }
    }
}
