//! The CPU that BE pods may use together, and each one's part of it.
//!
//! ```text
//! budget = target × capacity − what everything but BE pods uses
//! ```

use tracing::debug;

use super::Control;
use crate::{
    agent::{
        borrower::Borrower,
        cgroup::{self, LEAST_QUOTA, Resource, first_error},
        meter::CpuMeter,
        node::Node,
        pod::Pod,
        pods::Pods,
        settings::Settings,
    },
    model::{
        fair_share::fill,
        units::{Millicores, Share},
    },
};

/// The least budget, as a fraction of capacity. Without any CPU a pod could not even exit.
const FLOOR: Share = Share::clamped(0.05);
/// The fraction of capacity by which the budget may rise in a tick.
const RISE: Share = Share::clamped(0.1);
/// A pod that uses this much of its quota is held back by it.
const NEARLY_ALL: Share = Share::clamped(0.8);
const STALLED: Share = Share::clamped(0.2);

#[derive(Default)]
pub struct CpuControl {
    pub budget: Millicores,
    node: CpuMeter,
}

impl Control for CpuControl {
    fn sample(&mut self, node: &Node, pods: &mut Pods, settings: &Settings) {
        let (capacity, mut used_by_be) = (node.capacity.cpu, Millicores::ZERO);
        // It starts at the floor, since a restart must not raise anybody's quota.
        self.budget = self.budget.max(FLOOR.of(capacity));
        let saturated = self.budget == FLOOR.of(capacity);
        for pod in pods.borrowers_mut() {
            if let Some(cgroup) = &pod.cgroup
                && let Some(used) = pod.cpu_meter.read(cgroup)
            {
                let quota = pod.cpu.limit.unwrap_or_default();
                pod.cpu.used = used;
                pod.hungry = is_hungry(used, quota, cgroup.stall(Resource::Cpu), saturated);
            }
            used_by_be += pod.cpu.used;
        }
        if let Some(used) = self.node.read(&node.layout.root) {
            let others = (used - used_by_be).max(Millicores::ZERO);
            self.budget = next_budget(self.budget, capacity, others, settings.limits.cpu_target);
        }
    }

    fn decide(&mut self, pods: &mut Pods, _: &Settings) {
        let quotas = divide(self.budget, &pods.borrowers());
        for (pod, quota) in pods.borrowers_mut().zip(quotas) {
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
        let limit_containers = || {
            first_error(pod.running().filter_map(|(container, amounts)| {
                Some(container.limit_cpu(amounts.cpu_limit?.min(quota)))
            }))
        };
        // v1 refuses a child's quota above its parent's, so children fall before it and rise after.
        let early = limit_containers();
        let mut outcome =
            (cgroup.limit_cpu(quota)).and_then(|()| early.or_else(|_| limit_containers()));
        if pod.cpu.applied.is_none() && pod.has_children {
            let own = cgroup.make_idle_or_weigh(pod.spec.amounts.requests.cpu);
            let weights = pod
                .running()
                .map(|(it, amounts)| it.weigh(amounts.requests.cpu));
            outcome = first_error([outcome, own].into_iter().chain(weights));
        }
        pod.cpu.applied = outcome.is_ok().then_some(quota);
        outcome
    }
}

/// The budget for the next tick. It falls at once, rises gradually, and never reaches zero.
fn next_budget(
    budget: Millicores,
    capacity: Millicores,
    others: Millicores,
    target: Share,
) -> Millicores {
    (target.of(capacity) - others)
        .min(budget + RISE.of(capacity))
        .max(FLOOR.of(capacity))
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
