//! Cuts the CPU budget below the target while other pods wait for a CPU. It needs PSI.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::{
    agent::{pod::Pod, pods::Pods},
    model::units::{Millicores, Share},
};

/// The share of its time that a pod may wait, beyond what it waits whatever BE pods do.
const TOLERATED: f64 = 0.1;
/// The fraction of their CPU that BE pods keep for each tick in which a pod waits longer.
const CUT: Share = Share::clamped(0.5);
/// After this many ticks at the floor, waiting that goes on isn't the fault of BE pods.
const PATIENCE: u32 = 3;
/// How much of that blameless waiting is still assumed a tick later.
const MEMORY: f64 = 0.995;

/// Measures how long the pods that aren't BE wait.
#[derive(Default)]
pub struct WaitMeter(HashMap<String, Reading>);

struct Reading {
    at: Instant,
    waited: Duration,
    /// Read only while the pod waits.
    throttled_periods: Option<u64>,
}

impl WaitMeter {
    /// The largest share of the time since the last call in which a pod could run and had no CPU.
    /// A pod that met its own CPU limit is left out, since PSI counts that as waiting too.
    pub fn read(&mut self, pods: &Pods) -> Share {
        let (earlier, mut longest) = (std::mem::take(&mut self.0), 0.0_f64);
        for pod in pods.iter().filter(|pod| !pod.spec.is_be) {
            let Some(waited) = pod.cgroup.as_ref().and_then(|it| it.cpu_wait()) else {
                continue;
            };
            let (at, before) = (Instant::now(), earlier.get(&pod.spec.uid));
            let share = before.map_or(0.0, |it| {
                waited
                    .saturating_sub(it.waited)
                    .div_duration_f64(at - it.at)
            });
            let throttled_periods = (share >= TOLERATED / 2.0).then(|| throttled_periods(pod));
            if throttled_periods.is_some()
                && throttled_periods == before.and_then(|it| it.throttled_periods)
            {
                longest = longest.max(share);
            }
            self.0.insert(
                pod.spec.uid.clone(),
                Reading {
                    at,
                    waited,
                    throttled_periods,
                },
            );
        }
        Share::clamped(longest)
    }
}

fn throttled_periods(pod: &Pod) -> u64 {
    let cgroups = pod.running().map(|(cgroup, ..)| cgroup).chain(&pod.cgroup);
    cgroups.filter_map(|it| it.throttled_periods()).sum()
}

/// Decides when waiting is the fault of BE pods.
#[derive(Default)]
pub struct WaitCut {
    /// The waiting that went on with BE pods at the floor.
    blameless: f64,
    ticks_at_floor: u32,
}

impl WaitCut {
    /// The most that BE pods may use in the next tick, if they are to be cut.
    pub fn next(&mut self, wait: Share, used: Millicores, floor: Millicores) -> Option<Millicores> {
        self.blameless *= MEMORY;
        // A quota lets a little more through than it says.
        let is_at_floor = used <= floor + CUT.of(floor);
        let waits = wait.get() > self.blameless * 1.5 + TOLERATED;
        self.ticks_at_floor = if waits && is_at_floor {
            self.ticks_at_floor + 1
        } else {
            0
        };
        if self.ticks_at_floor > PATIENCE {
            self.blameless = wait.get();
            return None;
        }
        waits.then(|| CUT.of(used).max(floor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What BE pods that want 4 cores use in each second, if `wait` follows from that.
    fn used(seconds: usize, wait: impl Fn(i64) -> f64) -> Vec<i64> {
        let (mut cut, mut used) = (WaitCut::default(), 4000);
        let second = |_| {
            let next = cut.next(
                Share::clamped(wait(used)),
                Millicores(used),
                Millicores(400),
            );
            used = next.map_or((used + 800).min(4000), |it| it.0);
            used
        };
        (0..seconds).map(second).collect()
    }

    #[test]
    fn be_pods_are_cut_only_while_that_helps() {
        assert_eq!(used(30, |_| 0.05), [4000; 30]);
        let harmful = used(30, |used| if used > 1500 { 0.3 } else { 0.0 });
        assert!(
            harmful.iter().all(|used| (400..=2300).contains(used)),
            "{harmful:?}"
        );
        let blameless = used(60, |_| 0.3);
        assert_eq!(blameless[..4], [2000, 1000, 500, 400]);
        assert_eq!(blameless[12..], [4000; 48]);
    }
}
