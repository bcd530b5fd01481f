//! No offer reaches past what the agent allows.

use proptest::prelude::*;

use super::*;
use crate::model::{
    limits::Limits, testing::seeded, tuning::OfferPolicy, units::Share, usage::AgentHealth,
};

fn limits(cpu_target: f64, memory_watermark: f64) -> Limits {
    Limits {
        cpu_target: Share::clamped(cpu_target),
        memory_watermark: Share::clamped(memory_watermark),
    }
}

/// `agent` is what an agent of ours says of its limits, if there is one.
fn report(scene: &mut Scene, at: u64, system: Option<i64>, agent: Option<Option<Limits>>) {
    let usage = Usage {
        at: minute(at),
        system: system.map(|amount| resources(amount, amount)),
        agent: agent.map(|limits| AgentHealth {
            enforcing: true,
            limits,
            ..AgentHealth::default()
        }),
        ..Usage::default()
    };
    scene.0.record("node", &usage).unwrap();
}

#[test]
fn the_room_is_the_lesser_of_what_the_overhead_and_the_limits_leave() {
    // Kubelet reserves 1000 of 11,000.
    for (system, agent, room) in [
        (0, None, (9000, 9000)),
        (1500, None, (8500, 8500)),
        (0, Some(None), (9000, 9000)),
        (1500, Some(None), (8400, 8400)),
        (0, Some(Some(limits(0.5, 0.5))), (5500, 5000)),
        (800, Some(Some(limits(0.5, 0.5))), (4700, 4700)),
        (0, Some(Some(limits(1.0, 1.0))), (9000, 9000)),
    ] {
        let mut scene = Scene::with([]);
        scene.facts().capacity = resources(11_000, 11_000);
        report(&mut scene, 0, Some(system), agent);
        let room = resources(room.0, room.1);
        assert_eq!(scene.decide(0).offer, Some(room), "{system} {agent:?}");
        report(&mut scene, 1, None, agent.map(|_| None));
        assert_eq!(
            scene.decide(1).offer,
            Some(room),
            "what a report leaves out is kept"
        );
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    /// The agent's rules are written out here, apart from the model.
    #[test]
    fn a_job_that_takes_the_whole_offer_stays_within_the_agents_limits(
        percents in [30..=100i64, 30..=100i64],
        overhead in 0.0..0.3,
        reserved in 0..3000i64,
        system in 0..4000i64,
        hls in 0..6000i64,
        policy in prop::sample::select(&OfferPolicy::ALL[..]),
    ) {
        let mut scene = Scene::with([Pod { class: Class::Hls, ..pod("hls", hls, hls) }]);
        let capacity = resources(10_000 + reserved, 10_000 + reserved);
        scene.facts().capacity = capacity;
        let [cpu, memory] = percents.map(|percent| percent as f64 / 100.0);
        report(&mut scene, 0, Some(system), Some(Some(limits(cpu, memory))));
        let tuning = Tuning { policy, overhead: Share::clamped(overhead), ..Tuning::DEFAULT };
        let offer = scene.decide_under(&tuning, minute(0)).unwrap().offer.unwrap();

        let pods = offer + resources(hls, hls);
        let node = pods + resources(system, system);
        let is_within = |used: i64, share: f64, size: i64| used as f64 <= share * size as f64 + 1.0;
        prop_assert!(offer.cpu.0 == 0 || is_within(node.cpu.0, cpu, capacity.cpu.0));
        prop_assert!(offer.memory.0 == 0 || is_within(node.memory.0, memory, capacity.memory.0));
        prop_assert!(offer.memory.0 == 0 || is_within(pods.memory.0, memory, 10_000 << 20));
    }
}
