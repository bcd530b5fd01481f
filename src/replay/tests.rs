//! The calibrated policy holds its risk on seeded synthetic clusters.

use std::{f64::consts::TAU, time::Duration};

use compact_str::format_compact;
use fastrand::Rng;

use super::{
    engine::Engine,
    rules::{CALIBRATED, PERCENTILE},
    *,
};
use crate::model::{
    testing::{START, resources},
    time::DAY,
};

const PODS_PER_NODE: usize = 4;
/// The most that the rates may be, for CPU and for memory: over all nodes, and on the worst.
const LIMITS: [(f64, f64); 2] = [(0.012, 0.025), (0.002, 0.01)];

/// One place for a pod on a node of 32 cores and 256 GiB.
struct Slot {
    random: Rng,
    /// Names the pod that is in it.
    generation: u32,
    /// Its usual usage: 1 is 2 cores and 16 GiB.
    size: f64,
    drift: f64,
    bursting_until: f64,
}

struct Cluster {
    nodes: usize,
    days: u32,
    period: Duration,
    tuning: Tuning,
}

/// Four weeks, since one surprise spoils an hour of offers, which is 0.15% of them.
const USUAL: Cluster = Cluster {
    nodes: 3,
    days: 28,
    period: Duration::from_mins(5),
    tuning: Tuning::WHOLE_NODE,
};

impl Cluster {
    /// `load` gives a pod's usage as a factor of its usual one, from the day. Memory follows
    /// a third of each swing.
    fn replay(&self, load: impl Fn(&mut Slot, f64) -> f64) -> Outcome {
        let settings = Settings {
            tuning: self.tuning,
            node_size: NodeSize {
                cpu: Some(Millicores(32_000)),
                memory: Some(Bytes::mebibytes(256 << 10)),
            },
            offers: false,
            report: false,
            job: None,
            prices: [None; 2],
        };
        let mut engine = Engine::new(settings, DAY).unwrap();
        let mut seeds = Rng::with_seed(1);
        let slot = |_| Slot {
            random: seeds.fork(),
            generation: 0,
            size: 0.5 + seeds.f64(),
            drift: 0.0,
            bursting_until: 0.0,
        };
        let mut slots: Vec<_> = (0..self.nodes * PODS_PER_NODE).map(slot).collect();
        for step in 0..((DAY * self.days).as_secs() / self.period.as_secs()) as u32 {
            let elapsed = self.period * step;
            for (index, slot) in slots.iter_mut().enumerate() {
                slot.drift = 0.8 * slot.drift + 0.3 * (slot.random.f64() - 0.5);
                let swing = load(slot, elapsed.div_duration_f64(DAY)) * slot.drift.exp() - 1.0;
                let (cpu, memory) = (slot.size * (1.0 + swing), slot.size * (1.0 + swing / 3.0));
                let row = Row {
                    at: START + elapsed,
                    node: format_compact!("{}", index / PODS_PER_NODE),
                    pod: format_compact!("{index}-{}", slot.generation),
                    used: resources((2000.0 * cpu) as i64, (16_384.0 * memory) as i64),
                    request: resources(4000, 32_768),
                    ..Row::default()
                };
                engine.push(row).unwrap();
            }
        }
        engine.finish().unwrap()
    }
}

/// Offering little would hold any risk, so it must also stay near the oracle.
fn assert_holds(outcome: &Outcome, least_of_oracle: f64) {
    for (resource, (most, most_on_a_node)) in LIMITS.into_iter().enumerate() {
        let figures = outcome.figures(CALIBRATED, resource);
        let oracle = outcome.figures(outcome.rules.len(), resource);
        assert!(
            figures.overrun <= most
                && figures.worst_node_overrun <= most_on_a_node
                && figures.offered >= least_of_oracle * oracle.offered,
            "{}",
            outcome.text()
        );
    }
}

#[test]
fn the_risk_holds_through_a_level_shift() {
    let outcome = USUAL.replay(|_, day| if day < 6.3 { 1.0 } else { 1.8 });
    assert_holds(&outcome, 0.8);
}

#[test]
fn the_risk_is_that_of_meeting_the_agents_limits() {
    let cluster = Cluster {
        days: 10,
        tuning: Tuning::DEFAULT,
        ..USUAL
    };
    let outcome = cluster.replay(|_, _| 1.0);
    assert_holds(&outcome, 0.8);
    let whole = Cluster { days: 10, ..USUAL }.replay(|_, _| 1.0);
    for resource in [0, 1] {
        let [within, past] = [&outcome, &whole].map(|it| it.figures(CALIBRATED, resource).offered);
        assert!((past - within - 0.1).abs() < 0.005, "{within} and {past}");
    }
}

#[test]
fn the_risk_holds_through_a_daily_cycle_with_more_offered_than_by_percentile() {
    let outcome = USUAL.replay(|_, day| 1.0 + 0.7 * (TAU * day).sin());
    assert_holds(&outcome, 0.85);
    let offered = |rule| outcome.figures(rule, 0).offered;
    assert!(offered(CALIBRATED) > offered(PERCENTILE) + 0.1);
}

#[test]
fn the_risk_holds_through_rare_bursts() {
    let outcome = USUAL.replay(|slot, day| {
        // Each pod about twice a week, for a quarter of an hour.
        if slot.random.f64() < 0.001 {
            slot.bursting_until = day + 0.01;
        }
        if day < slot.bursting_until { 3.0 } else { 1.0 }
    });
    assert_holds(&outcome, 0.7);
}

#[test]
fn the_risk_holds_through_pod_churn() {
    let outcome = USUAL.replay(|slot, _| {
        // A pod lives for about eight hours, and its successor has another size.
        if slot.random.f64() < 0.01 {
            slot.generation += 1;
            slot.size = 0.5 + slot.random.f64();
        }
        1.0
    });
    assert_holds(&outcome, 0.85);
}

#[test]
fn the_risk_holds_with_reports_every_15_seconds() {
    let cluster = Cluster {
        nodes: 1,
        days: 4,
        period: Duration::from_secs(15),
        ..USUAL
    };
    assert_holds(
        &cluster.replay(|_, day| 1.0 + 0.3 * (TAU * day).sin()),
        0.85,
    );
}
