//! The one rule for offers, over random sequences of events: losing information raises none.

use std::time::Duration;

use proptest::prelude::*;

use super::*;
use crate::model::{
    histogram::Histogram,
    history::History,
    node::Handover,
    state::Saved,
    testing::{START, seeded},
    time::DAY,
    timeline::{Clocks, Timeline},
    tuning::OfferPolicy,
};

const PODS: [&str; 3] = ["a", "b", "c"];
const REQUEST: i64 = 2000;
/// What the limits leave of the node.
const CEILING: i64 = 9000;

#[derive(Clone, Copy, Debug)]
enum Event {
    /// A minute later, a report of every pod that runs, and of the system last.
    Report([i64; 4]),
    /// A minute later, a report that leaves out the system, and every pod that the operator knows.
    PartialReport,
    /// Minutes without a report.
    Gap(u64),
    SaveCheckpoints,
    /// `kill -9`, and a start from each pod's checkpoint as it is found.
    Restart([Found; 3]),
    /// The Pod goes, but its container runs on.
    ForceDelete(usize),
    /// The wall clock is this many minutes off from now on, with or without the node's.
    StepClock(i64, bool),
    /// Whether the watches are current from now on.
    Watch(bool),
}

#[derive(Clone, Copy, Debug)]
enum Found {
    Whole,
    Missing,
    Weightless,
}

fn event() -> impl Strategy<Value = Event> {
    let found = || {
        prop::sample::select(
            &[
                Found::Whole,
                Found::Whole,
                Found::Missing,
                Found::Weightless,
            ][..],
        )
    };
    let used = || prop_oneof![3 => 0..500i64, 1 => 0..8000i64];
    prop_oneof![
        8 => [used(), used(), used(), used()].prop_map(Event::Report),
        3 => Just(Event::PartialReport),
        3 => prop::sample::select(&[1, 9, 16, 45, 3000, 43_200][..]).prop_map(Event::Gap),
        2 => Just(Event::SaveCheckpoints),
        2 => [found(), found(), found()].prop_map(Event::Restart),
        1 => (0..PODS.len()).prop_map(Event::ForceDelete),
        2 => (prop::sample::select(&[0, -60, 12_960][..]), any::<bool>()).prop_map(|(by, both)| Event::StepClock(by, both)),
        1 => any::<bool>().prop_map(Event::Watch),
    ]
}

/// An operator with one node, beside the truth about that node. Each decision is published.
struct World {
    scene: Scene,
    tuning: Tuning,
    timeline: Timeline,
    checkpoints: [Option<History>; 3],
    decision: Decision,
    is_current: bool,
    /// True time, and how far the operator's and the node's clocks are off, in minutes.
    uptime: u64,
    errors: [i64; 2],
    /// The true time of the last report or restart.
    last_sign: u64,
    /// What each pod used at the last whole report, and since when that has been known unbroken.
    used: [i64; 4],
    known_since: [Option<u64>; 3],
    last_whole_report: u64,
    deleted: [bool; 3],
}

fn running(name: &str) -> Pod {
    let mut pod = pod(name, REQUEST, 0);
    pod.containers[0].is_running = Some(true);
    pod
}

impl World {
    fn new(policy: OfferPolicy) -> Self {
        let mut scene = Scene::with(PODS.map(running));
        let mut world = Self {
            decision: scene.decide(0),
            scene,
            tuning: Tuning {
                policy,
                min_change: Resources::ZERO,
                ..Tuning::DEFAULT
            },
            timeline: Timeline::new(Clocks {
                wall: START,
                uptime: Duration::ZERO,
            }),
            checkpoints: Default::default(),
            is_current: true,
            uptime: 0,
            errors: [0; 2],
            last_sign: 0,
            used: [0; 4],
            known_since: [None; 3],
            last_whole_report: 0,
            deleted: [false; 3],
        };
        world.apply(Event::Report([0; 4]));
        world
    }

    fn wall(&self, error: i64) -> Moment {
        Moment::from_unix_millis(minute(self.uptime).unix_millis() + error * 60_000)
    }

    fn clocks(&self) -> Clocks {
        Clocks {
            wall: self.wall(self.errors[0]),
            uptime: Duration::from_mins(self.uptime),
        }
    }

    fn offer(&self) -> i64 {
        self.decision.offer.unwrap().cpu.0
    }

    fn report(&mut self, used: Option<[i64; 4]>) {
        self.uptime += 1;
        let (stamp, clocks) = (self.wall(self.errors[1]), self.clocks());
        let at = self.timeline.shift_for(stamp, clocks).apply(stamp);
        let listed = (0..PODS.len()).filter(|index| used.is_some() || self.deleted[*index]);
        let containers = listed.map(|index| ContainerUsage {
            pod: PODS[index],
            container: "app",
            used: resources(used.unwrap_or(self.used)[index], 0),
        });
        let system = used.map(|used| resources(used[3], 0));
        let usage = Usage {
            at,
            containers: containers.collect(),
            system,
            agent: None,
        };
        // Ingest refuses a report from the future.
        if at > self.timeline.now(clocks) + Duration::from_secs(30)
            || self.scene.0.record("node", &usage).is_err()
        {
            return;
        }
        self.scene.0.calibrate("node", &self.tuning);
        self.last_sign = self.uptime;
        if let Some(used) = used {
            let is_broken = self.uptime - self.last_whole_report > 2 * DAY.as_secs() / 60;
            for since in &mut self.known_since {
                *since = since.filter(|_| !is_broken).or(Some(self.uptime));
            }
            (self.used, self.last_whole_report) = (used, self.uptime);
        }
    }

    fn restart(&mut self, found: [Found; 3]) {
        let handover = Handover {
            offer: self.decision.offer.unwrap(),
            reason: self.decision.reason,
            protection: self.scene.node().protection,
            last_report: self.scene.node().newest_report(),
            limits: None,
            system_excess: self.decision.breakdown.system_excess,
        };
        let left = (0..PODS.len()).filter(|index| !self.deleted[*index]);
        self.scene = Scene::with(left.map(|index| running(PODS[index])));
        self.scene.publish(handover.offer);
        for (index, found) in found.into_iter().enumerate() {
            let history = self.checkpoints[index]
                .clone()
                .and_then(|history| match found {
                    Found::Whole => history.checked(),
                    Found::Missing => None,
                    Found::Weightless => History {
                        cpu: Histogram::default(),
                        ..history
                    }
                    .checked(),
                });
            if !matches!(found, Found::Whole) {
                (self.checkpoints[index], self.known_since[index]) = (None, None);
            }
            if let Some(history) = history {
                let saved = Saved {
                    container: "app".into(),
                    pod_uid: None,
                    history,
                };
                self.scene.0.restore(PODS[index], saved);
            }
        }
        let now = self.timeline.now(self.clocks());
        self.scene.node().begin_term(Some(handover), now);
        self.last_sign = self.uptime;
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Report(used) => self.report(Some(used)),
            Event::PartialReport => self.report(None),
            Event::Gap(minutes) => self.uptime += minutes,
            Event::SaveCheckpoints => {
                let history = |name| {
                    self.scene.0.pod(name)?.1.containers[0]
                        .history
                        .as_deref()
                        .cloned()
                };
                self.checkpoints = PODS.map(history);
            }
            Event::Restart(found) => self.restart(found),
            Event::ForceDelete(index) => {
                self.scene.0.remove_pod(PODS[index]);
                self.deleted[index] = true;
            }
            Event::StepClock(by, both) => self.errors = [by, by * i64::from(both)],
            Event::Watch(is_current) => self.is_current = is_current,
        }
        self.scene.0.forget_expired();
        let now = self.timeline.now(self.clocks());
        self.decision = self.scene.decide_under(&self.tuning, now).unwrap();
        let node = self.scene.node();
        if !self.is_current {
            self.decision = self.decision.behind_the_cluster(node.offer());
        }
        node.offer.publish(self.decision.offer);
    }

    /// What the last whole report leaves, if a pod that is not known for long holds its request.
    fn true_room(&self) -> i64 {
        let is_cold =
            |index: usize| self.known_since[index].is_none_or(|since| self.uptime - since < 14);
        let cold = (0..PODS.len()).filter(|index| !self.deleted[*index] && is_cold(*index));
        let pods = self.used[..3]
            .iter()
            .sum::<i64>()
            .max(REQUEST * cold.count() as i64);
        CEILING - pods - self.used[3]
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn losing_information_never_raises_an_offer(
        policy in prop::sample::select(&OfferPolicy::ALL[..]),
        events in prop::collection::vec(event(), 1..60),
    ) {
        let mut world = World::new(policy);
        for event in events {
            let before = world.offer();
            world.apply(event);
            let is_loss = matches!(event, Event::Gap(_) | Event::Restart(_) | Event::StepClock(..));
            let most = if is_loss || !world.is_current { before } else { before.max(world.true_room()) };
            prop_assert!(world.offer() <= most, "{event:?} raised {before} to {:?}", world.decision);
            let is_silent = world.uptime - world.last_sign > 11;
            prop_assert!(!is_silent || world.offer() == 0, "after {event:?}, a silent node has room");
        }
    }
}
