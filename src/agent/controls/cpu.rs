//! The CPU that BE pods may use together, and each one's part of it.
//!
//! ```text
//! budget = target × capacity − what everything but BE pods uses
//! ```
//!
//! CPUs that are pinned to a container count as used.

use std::time::Duration;

use tracing::debug;

use super::{
    control::Control,
    cpu_wait::{WaitCut, WaitMeter},
};
use crate::{
    agent::{
        borrower::Borrower,
        cgroup::{self, LEAST_QUOTA, Resource, Version, first_error},
        meter::CpuMeter,
        node::Node,
        pod::Pod,
        pods::Pods,
        settings::Settings,
    },
    model::{
        fair_share::fill,
        throttle::Throttle,
        units::{Millicores, Share},
    },
};

/// The least budget, as a fraction of the shared CPUs. Without any a pod could not even exit.
const FLOOR: Share = Share::clamped(0.05);
/// The fraction of capacity by which the budget may rise in a tick.
const RISE: Share = Share::clamped(0.1);
/// A pod that uses this much of its quota is held back by it.
const NEARLY_ALL: Share = Share::clamped(0.8);
const STALLED: Share = Share::clamped(0.2);
/// For this long after a container starts, its pod's quota doesn't hide its CPU limit from it.
const START_GRACE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct CpuControl {
    pub budget: Millicores,
    node: CpuMeter,
    waits: WaitMeter,
    cut: WaitCut,
    /// How long another pod waits, while the budget is cut for that.
    cut_for: Option<Share>,
    /// Whether kubelet has been seen to pin a CPU. It has the runtime update every other container
    /// each time that it pins or frees one.
    kubelet_pins: bool,
}

impl Control for CpuControl {
    fn sample(&mut self, node: &Node, pods: &mut Pods, settings: &Settings) {
        let pinned = |pod: &Pod| {
            pod.containers
                .iter()
                .map(|it| it.pinned)
                .sum::<Millicores>()
        };
        let all_pinned: Millicores = pods.iter().map(pinned).sum();
        if all_pinned > Millicores::ZERO && !self.kubelet_pins {
            self.kubelet_pins = true;
            pods.borrowers_mut().for_each(|pod| pod.cpu.applied = None);
        }
        let floor = FLOOR.of(node.cpus - all_pinned);
        // It starts at the floor, since a restart must not raise anybody's quota.
        self.budget = self.budget.max(floor);
        let (mut used_by_be, mut pinned_idle) = (Millicores::ZERO, Millicores::ZERO);
        for pod in pods
            .iter_mut()
            .filter(|it| it.is_borrower() || pinned(it).0 > 0)
        {
            if let Some(cgroup) = &pod.cgroup
                && let Some(used) = pod.cpu_meter.read(cgroup)
            {
                let (quota, saturated) = (pod.cpu.limit.unwrap_or_default(), self.budget == floor);
                pod.cpu.used = used;
                pod.hungry = is_hungry(used, quota, cgroup.stall(Resource::Cpu), saturated);
            }
            if pod.spec.is_be {
                used_by_be += pod.cpu.used;
            } else {
                pinned_idle += (pinned(pod) - pod.cpu.used).max(Millicores::ZERO);
            }
        }
        let Some(used) = self.node.read(&node.layout.root) else {
            return;
        };
        let others = (used - used_by_be).max(Millicores::ZERO) + pinned_idle;
        self.budget = next_budget(
            self.budget,
            node.cpus,
            floor,
            others,
            settings.limits.cpu_target,
        );
        if settings.cpu_wait_control && (used_by_be > floor || self.cut_for.is_some()) {
            let wait = self.waits.read(pods);
            let most = self.cut.next(wait, used_by_be, floor);
            self.budget = self.budget.min(most.unwrap_or(self.budget));
            self.cut_for = most.map(|_| wait);
        } else {
            (self.waits, self.cut_for) = Default::default();
        }
    }

    fn decide(&mut self, pods: &mut Pods, _: &Settings) {
        let quotas = divide(self.budget, &pods.borrowers());
        for (pod, quota) in pods.borrowers_mut().zip(quotas) {
            let quota = quota.max(least_while_starting(pod).unwrap_or_default());
            if pod
                .cpu
                .set(quota, pod.spec.amounts.cpu_limit, Millicores::ZERO)
            {
                debug!(pod.spec.namespace, pod.spec.name, cpu = %quota, "granted");
            }
        }
    }

    fn apply(&mut self, pod: &mut Pod) -> cgroup::Result<()> {
        let (Some(cgroup), Some(quota)) = (&pod.cgroup, pod.cpu.pending()) else {
            return Ok(());
        };
        let is_new = pod.cpu.applied.is_none();
        let limit_containers = || {
            first_error(pod.running().map(|(container, amounts, presumed)| {
                let limit = match container.version {
                    Version::V1 => amounts.cpu_limit.map(|limit| limit.min(quota)),
                    Version::V2 => amounts.cpu_limit.filter(|_| is_new),
                };
                match limit {
                    Some(limit) if presumed || self.kubelet_pins => {
                        container.limit_cpu_beside_runtime(limit)
                    }
                    Some(limit) => container.limit_cpu(limit),
                    // It may have been taken for another container.
                    None if is_new => container.lift_cpu_limit(),
                    None => Ok(()),
                }
            }))
        };
        // v1 refuses a child's quota above its parent's, so children fall before it and rise after.
        let early = limit_containers();
        let mut outcome =
            (cgroup.limit_cpu(quota)).and_then(|()| early.or_else(|_| limit_containers()));
        if is_new {
            // runc reads back the weight that it wrote, and fails the start if it finds another.
            let weights = (pod.running().filter(|(_, _, presumed)| !presumed))
                .map(|(it, amounts, _)| it.weigh(amounts.requests.cpu));
            outcome = first_error(
                [outcome, cgroup.restore_weight()]
                    .into_iter()
                    .chain(weights),
            );
        }
        pod.cpu.applied = outcome.is_ok().then_some(quota);
        outcome
    }

    fn throttles(&self) -> Vec<Throttle> {
        Vec::from_iter(self.cut_for.map(|wait| {
            let (budget, percent) = (self.budget, wait.get() * 100.0);
            let message = format!("BE pods may use {budget}, since another pod waits for a CPU {percent:.0}% of the time.");
            Throttle::new("cpu", "", "NeighboursWait", message)
        }))
    }
}

/// The quota that a pod needs for a new container to read its own limit. v1 allows a container no
/// more than its pod has, and runtimes size their thread pools by what they read at their start.
fn least_while_starting(pod: &Pod) -> Option<Millicores> {
    let is_v1 = pod.cgroup.as_ref()?.version == Version::V1;
    let is_starting = is_v1 && pod.last_start?.elapsed() < START_GRACE;
    let limits = pod
        .running()
        .filter_map(|(_, amounts, _)| amounts.cpu_limit);
    let most = limits.max().filter(|_| is_starting)?;
    Some(most.min(pod.spec.amounts.cpu_limit.unwrap_or(most)))
}

/// The budget for the next tick. It falls at once, rises gradually, and never reaches zero.
fn next_budget(
    budget: Millicores,
    capacity: Millicores,
    floor: Millicores,
    others: Millicores,
    target: Share,
) -> Millicores {
    (target.of(capacity) - others)
        .min(budget + RISE.of(capacity))
        .max(floor)
}

/// Whether a pod would use more CPU. On a saturated node it doesn't get even its quota: PSI shows
/// that it waits, and without PSI, that it runs at all has to do.
fn is_hungry(used: Millicores, quota: Millicores, stall: Option<Share>, saturated: bool) -> bool {
    let waits = stall.map_or(saturated && used > Millicores::ZERO, |stall| {
        stall >= STALLED
    });
    waits || used >= NEARLY_ALL.of(quota)
}

/// Each pod's quota: by weight of request, first what pods can use, then up to their limits.
fn divide(budget: Millicores, pods: &[Borrower]) -> Vec<Millicores> {
    let mut quotas = vec![LEAST_QUOTA; pods.len()];
    let weight =
        |pod: &Borrower| u32::try_from(pod.cpu.request.max(LEAST_QUOTA).0).unwrap_or(u32::MAX);
    let mut spare = budget - quotas.iter().copied().sum();
    for by_demand in [true, false] {
        spare = fill(&mut quotas, spare, |index| {
            let pod = &pods[index];
            let modest = by_demand && !pod.hungry;
            let wanted = if modest {
                pod.cpu.used + pod.cpu.used
            } else {
                budget
            };
            (weight(pod), pod.cpu.at_most_limit(wanted))
        });
    }
    quotas
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{agent::borrower::Claim, model::testing::seeded};

    fn pod(request: i64, limit: Option<i64>, used: i64, hungry: bool) -> Borrower<'static> {
        Borrower {
            cpu: Claim {
                request: Millicores(request),
                limit: limit.map(Millicores),
                used: Millicores(used),
            },
            hungry,
            ..Borrower::default()
        }
    }

    #[test]
    fn the_budget_falls_at_once_rises_gradually_and_never_ends() {
        for (before, others, after) in [
            (7000, 6000, 2000),
            (2000, 0, 3000),
            (7500, 0, 8000),
            (7000, 9900, 500),
        ] {
            let target = Share::clamped(0.8);
            let budget = next_budget(
                Millicores(before),
                Millicores(10_000),
                Millicores(500),
                Millicores(others),
                target,
            );
            assert_eq!(budget, Millicores(after), "from {before} beside {others}");
        }
    }

    #[test]
    fn hunger_shows_in_the_quota_or_in_waiting() {
        for (used, stall, saturated, hungry) in [
            (90, None, false, true),
            (10, None, false, false),
            (10, None, true, true),
            (0, None, true, false),
            (10, Some(0.0), true, false),
            (10, Some(0.9), false, true),
        ] {
            let stall = stall.map(Share::clamped);
            assert_eq!(
                is_hungry(Millicores(used), Millicores(100), stall, saturated),
                hungry
            );
        }
    }

    #[test]
    fn the_budget_goes_to_those_that_can_use_it() {
        for (pods, quotas) in [
            (
                [pod(100, None, 0, true), pod(300, None, 0, true)],
                [260, 760],
            ),
            (
                [pod(100, None, 0, true), pod(900, None, 50, false)],
                [920, 100],
            ),
            (
                [pod(100, None, 0, true), pod(200, Some(200), 0, true)],
                [820, 200],
            ),
            (
                [pod(100, Some(300), 0, false), pod(1, Some(1), 0, true)],
                [300, 10],
            ),
        ] {
            assert_eq!(divide(Millicores(1020), &pods), quotas.map(Millicores));
        }
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn quotas_stay_within_the_budget_and_the_limits(
            budget in 0..64_000_i64,
            pods in prop::collection::vec((amount(), prop::option::of(amount()), 0..4000_i64, any::<bool>()), 0..20),
        ) {
            let pods: Vec<_> = pods.into_iter().map(|(request, limit, used, hungry)| pod(request, limit, used, hungry)).collect();
            let quotas = divide(Millicores(budget), &pods);
            let least = LEAST_QUOTA.0 * pods.len() as i64;
            prop_assert!(quotas.iter().map(|quota| quota.0).sum::<i64>() <= budget.max(least));
            for (pod, quota) in pods.iter().zip(quotas) {
                prop_assert_eq!(quota, pod.cpu.at_most_limit(quota).max(LEAST_QUOTA));
            }
        }
    }

    fn amount() -> impl Strategy<Value = i64> {
        prop_oneof![9 => 0..8000_i64, 1 => Just(i64::MAX)]
    }
}
