use super::{stored::BadLearned, *};
use crate::model::{
    decision::Decision,
    node::{Node, NodeFacts},
    pod::Pod,
    qos::Class,
    reason::Reason,
    state::ClusterState,
    testing::{START, pod, resources},
    time::DAY,
    tuning::OfferPolicy,
    usage::{ContainerUsage, Usage},
};

const CALIBRATED: Tuning = Tuning {
    policy: OfferPolicy::Calibrated,
    ..Tuning::WHOLE_NODE
};

/// A node of 10 cores and 100,000 MiB with one pod, `web`, whose every decision is published.
struct Running {
    state: ClusterState,
    tuning: Tuning,
    now: Moment,
    period: Duration,
    writes: u32,
}

impl Running {
    fn new(tuning: Tuning) -> Self {
        let mut state = ClusterState::default();
        let size = resources(10_000, 100_000);
        let facts = NodeFacts {
            colocation: true,
            capacity: size,
            allocatable: size,
            ..NodeFacts::default()
        };
        state.put_node("node", facts);
        state.put_pod("node", pod("web", 4000, 40_000));
        Self {
            state,
            tuning,
            now: START,
            period: FORECAST_PERIOD,
            writes: 0,
        }
    }

    fn node(&mut self) -> &mut Node {
        self.state.node_mut("node").unwrap()
    }

    /// `web` uses this many millicores, and ten times as many MiB.
    fn report(&mut self, millicores: i64) {
        self.now = self.now + self.period;
        let (tuning, at) = (self.tuning, self.now);
        let containers = vec![ContainerUsage {
            pod: "web",
            container: "app",
            used: resources(millicores, 10 * millicores),
        }];
        let usage = Usage {
            at,
            containers,
            ..Usage::default()
        };
        self.state.record("node", &usage).unwrap();
        self.state.calibrate("node", &tuning);
        let (offer, node) = (self.decide(at).offer, self.node());
        let is_new = node.offer.published.amounts() != offer;
        node.offer.publish(offer);
        self.writes += u32::from(is_new);
    }

    fn run(&mut self, span: Duration, mut usage: impl FnMut() -> i64) -> &mut Self {
        (0..span.as_secs() / self.period.as_secs()).for_each(|_| self.report(usage()));
        self
    }

    fn decide(&self, at: Moment) -> Decision {
        let node = self.state.node("node").unwrap();
        node.decide(&self.state.pool, &self.tuning, at).unwrap()
    }

    fn breakdown(&self) -> Breakdown {
        self.decide(self.now).breakdown
    }
}

fn noise(width: i64) -> impl FnMut() -> i64 {
    let mut random = fastrand::Rng::with_seed(1);
    move || 2000 + random.i64(0..width)
}

#[test]
fn the_first_day_offers_no_more_than_the_percentile_policy_and_the_second_does() {
    let mut running = Running::new(CALIBRATED);
    for _ in 0..287 {
        running.report(2000);
        let breakdown = running.breakdown();
        assert!(!breakdown.room().any_above(breakdown.other_room()));
        assert!(breakdown.room().cpu >= Millicores(5000));
    }
    let breakdown = running.run(HORIZON, || 2000).breakdown();
    assert!(breakdown.room().cpu > breakdown.other_room().cpu);
    let breakdown = running.run(SETTLING_TIME - DAY, || 2000).breakdown();
    assert!(breakdown.room().cpu > breakdown.other_room().cpu + Millicores(500));
    assert!(breakdown.room().memory > breakdown.other_room().memory);
}

#[test]
fn a_lower_risk_or_a_wilder_load_gets_a_smaller_offer() {
    let room = |risk, width| {
        let mut tuning = CALIBRATED;
        tuning.risks.cpu = Risk::clamped(risk);
        Running::new(tuning)
            .run(2 * DAY, noise(width))
            .breakdown()
            .room()
            .cpu
    };
    assert!(room(0.001, 500) < room(0.01, 500) && room(0.01, 500) < room(0.2, 500));
    assert!(room(0.01, 3000) < room(0.01, 500) - Millicores(2000));
}

#[test]
fn steady_usage_soon_stops_changing_the_offer() {
    let mut running = Running::new(CALIBRATED);
    running.run(10 * DAY, noise(30)).writes = 0;
    assert_eq!(running.run(2 * DAY, noise(30)).writes, 0);
}

#[test]
fn any_report_period_learns_at_one_pace_in_the_same_memory() {
    for seconds in [15, 60, 240, 300] {
        let mut running = Running::new(CALIBRATED);
        running.period = Duration::from_secs(seconds);
        running.run(6 * HORIZON, noise(500));
        let calibration = running.node().offer.calibration.take().unwrap();
        assert!(
            (59..=61).contains(&calibration.scored_forecasts),
            "{seconds}"
        );
        assert!(calibration.open.capacity() <= 14, "{seconds}");
    }
}

#[test]
fn hls_requests_warm_up_and_staleness_still_count() {
    let mut running = Running::new(CALIBRATED);
    let before = running.run(2 * DAY, || 2000).breakdown().room();
    let hls = Pod {
        class: Class::Hls,
        ..pod("hls", 1000, 0)
    };
    running.state.put_pod("node", hls);
    assert_eq!(
        before.cpu - running.breakdown().room().cpu,
        Millicores(1000)
    );
    let known = running.breakdown();
    running.state.put_pod("node", pod("new", 3000, 0));
    let unknown = running.breakdown();
    assert!((3000..3100).contains(&(unknown.demand().cpu - known.demand().cpu).0));
    let later = running.now + CALIBRATED.stale_after;
    let decision = running.decide(later);
    assert_eq!(
        (decision.reason, decision.offer),
        (Reason::Stale, Some(Resources::ZERO))
    );
}

#[test]
fn a_pod_whose_rises_are_unknown_widens_the_margin() {
    let mut running = Running::new(CALIBRATED);
    let known = running.run(2 * DAY, noise(1500)).breakdown();
    running.state.put_pod("node", pod("new", 3000, 0));
    let margins = [known, running.breakdown()].map(|it| it.margin().cpu);
    assert!(margins[0] < margins[1], "{margins:?}");
}

#[test]
fn a_burst_overruns_the_offers_of_the_hour_before_it() {
    // The estimate is a little over 2000m. A tenth of the node lies beyond it, but past the default limits.
    for (tuning, burst, overrun) in [
        (Tuning::WHOLE_NODE, 2900, 0),
        (Tuning::WHOLE_NODE, 3300, 12),
        (Tuning::DEFAULT, 2001, 0),
        (Tuning::DEFAULT, 2900, 12),
    ] {
        let mut running = Running::new(tuning);
        running.run(3 * HORIZON, || 2000).report(burst);
        let overruns = running.run(2 * HORIZON, || 2000).node().offer.overruns();
        let expected = Overruns {
            checked: 49,
            cpu: overrun,
            memory: overrun,
        };
        assert_eq!(overruns, expected);
    }
}

#[test]
fn a_long_silence_teaches_nothing() {
    let mut running = Running::new(CALIBRATED);
    running.run(HORIZON, || 2000).period = 2 * HORIZON;
    running.report(9000);
    assert_eq!(running.node().offer.scored_forecasts(), 0);
}

#[test]
fn storing_keeps_the_margin_and_settles() {
    let mut running = Running::new(CALIBRATED);
    let sums = running.run(3 * DAY, noise(1500)).node().sums(&CALIBRATED);
    let original = running.node().offer.calibration.take().unwrap();
    let stored = original.store(&running.state.pool).unwrap();
    let pool = Pool::load(&stored).unwrap();
    assert!(stored.state.len() < 500);
    let loaded = Calibration::load(&stored, original.overruns).unwrap();
    assert_eq!(loaded.store(&pool), Some(stored));
    let [before, after] = [&*original, &loaded].map(|calibration| {
        shares(
            calibration.applied_to(sums, &pool, &CALIBRATED).margin(),
            &sums,
        )
    });
    for (before, after) in before.into_iter().zip(after) {
        assert!(
            (after / before - 1.0).abs() < 0.02,
            "{before} became {after}"
        );
    }
}

#[test]
fn a_new_node_starts_from_what_the_cluster_and_its_pods_workload_have_learned() {
    let replica = |name| Pod {
        workload: Some("web".into()),
        ..pod(name, 4000, 40_000)
    };
    let room = |has_pool: bool| {
        let mut running = Running::new(CALIBRATED);
        running.state.remove_pod("web");
        running.state.put_pod("node", replica("web"));
        running.run(3 * DAY, noise(200));
        let stored = running
            .node()
            .offer
            .calibration
            .take()
            .unwrap()
            .store(&running.state.pool)
            .unwrap();
        running.state.pool = Pool::default();
        if has_pool {
            running.state.pool.restore(Pool::load(&stored).unwrap());
        }
        running.state.put_pod(
            "node",
            Pod {
                uid: "another".into(),
                ..replica("web")
            },
        );
        running.report(2100);
        running.breakdown().room().cpu.0
    };
    assert!(
        room(false) < 7000 && (7300..7800).contains(&room(true)),
        "{}",
        room(true)
    );
}

#[test]
fn fuzzed_learned_state_keeps_the_room_within_the_node() {
    let mut running = Running::new(CALIBRATED);
    let sums = running.run(2 * DAY, noise(1500)).node().sums(&CALIBRATED);
    let calibration = running.node().offer.calibration.take().unwrap();
    let sample = serde_json::to_string(&calibration.store(&running.state.pool)).unwrap();
    support::fuzz::fuzz(&sample, 3000, move |input| {
        let Ok(learned) = serde_json::from_slice(input) else {
            return false;
        };
        let Ok(mut loaded) = Calibration::load(&learned, Overruns::default()) else {
            return false;
        };
        let mut pool = Pool::default();
        pool.restore(Pool::load(&learned).unwrap_or_default());
        for step in 0..4 {
            let at = START + LONGEST_GAP * step;
            loaded.update(at, &sums, Resources::ZERO, &mut pool, CALIBRATED.risks);
        }
        let room = loaded.applied_to(sums, &pool, &CALIBRATED).room();
        assert!(
            !(room + sums.measured).any_above(sums.allocatable),
            "{room:?}"
        );
        let saved = loaded.store(&pool).unwrap();
        Calibration::load(&saved, Overruns::default()).unwrap();
        true
    });
}

#[test]
fn a_damaged_pool_is_not_loaded() {
    use base64::{Engine, engine::general_purpose::STANDARD};
    let load = |change: fn(&mut Vec<f32>)| {
        let mut floats = vec![1.0_f32; 71];
        change(&mut floats);
        let bytes: Vec<_> = floats.into_iter().flat_map(f32::to_le_bytes).collect();
        let cluster = Some(STANDARD.encode(bytes).into());
        Pool::load(&Learned {
            version: 1,
            scored_forecasts: 1,
            state: "".into(),
            cluster,
        })
        .is_some()
    };
    assert!(load(|_| {}));
    let changes: [fn(&mut Vec<f32>); 5] = [
        |it| it.truncate(70),
        |it| it.push(1.0),
        |it| it[3] = f32::NAN,
        |it| it[1] = 0.0,
        |it| it[10] = 0.0,
    ];
    assert_eq!(changes.map(load), [false; 5]);
}

#[test]
fn version_1_stays_readable_and_anything_else_is_refused() {
    use base64::{Engine, engine::general_purpose::STANDARD};
    // Evidence 1000, and 128 scored forecasts above the first ten edges of every base.
    let learner = |evidence: f32| {
        let counts = [[181; 10].as_slice(), &[0; 14]].concat().repeat(5);
        [&evidence.to_le_bytes()[..], &[0; 24], &counts, &[0; 24]].concat()
    };
    let load = |version, bytes: Vec<u8>| {
        let learned = Learned {
            version,
            scored_forecasts: 1200,
            state: STANDARD.encode(bytes).into(),
            cluster: None,
        };
        let sums = Running::new(CALIBRATED).breakdown();
        let loaded = Calibration::load(&learned, Overruns::default())?;
        Ok(loaded
            .applied_to(sums, &Pool::default(), &CALIBRATED)
            .margin()
            .cpu)
    };
    assert_eq!(load(1, learner(1000.0).repeat(2)), Ok(Millicores(445)));
    assert_eq!(
        load(2, learner(1000.0).repeat(2)),
        Err(BadLearned::Version(2))
    );
    assert_eq!(load(1, learner(1000.0)), Err(BadLearned::Damaged));
    assert_eq!(
        load(1, learner(f32::NAN).repeat(2)),
        Err(BadLearned::Damaged)
    );
}
