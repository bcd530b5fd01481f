//! What pods are charged. A steady 1000m is estimated at 1016m, the upper edge of its bucket.

use std::collections::BTreeSet;

use super::*;
use crate::model::{
    history::History,
    pod::Container,
    state::{NotRecorded, Saved},
    tuning::OfferPolicy,
};

fn replica(key: &str, millicores: i64) -> Pod {
    Pod {
        workload: Some("web".into()),
        ..pod(key, millicores, 0)
    }
}

#[test]
fn a_container_is_charged_its_request_until_it_is_warm() {
    let mut scene = Scene::with([pod("a", 4000, 0)]);
    assert_eq!(scene.demand(), 4000);
    for (at, demand) in [(0, 4000), (14, 4000), (15, 1016)] {
        scene.report(at, &[("a", 1000)]);
        assert_eq!(scene.demand(), demand, "minute {at}");
    }
}

#[test]
fn what_only_the_pod_requests_is_charged_until_every_container_is_warm() {
    let containers = [
        Container::new("app", resources(2000, 0)),
        Container::new("silent", resources(500, 0)),
    ];
    let mut scene = Scene::with([Pod {
        containers: containers.into(),
        ..pod("a", 3000, 0)
    }]);
    assert_eq!(scene.demand(), 3000);
    (0..=15).for_each(|at| scene.report(at, &[("a", 1000)]));
    assert_eq!(scene.demand(), 1016 + 500 + 500);
}

#[test]
fn a_surge_counts_at_once_and_missing_data_does_not_end_it() {
    let mut scene = Scene::with([pod("a", 100, 0), be_pod("batch", 1, 1)]);
    (0..30).for_each(|at| scene.report(at, &[("a", 1000), ("batch", 5000)]));
    assert_eq!(scene.demand(), 1016);
    scene.report(30, &[("a", 6000)]);
    scene.report(31, &[]);
    assert_eq!(scene.demand(), 6000);
}

#[test]
fn an_unknown_pod_counts_but_one_that_just_left_does_not() {
    let mut scene = Scene::with([be_pod("batch", 1, 1)]);
    scene.report(0, &[("batch", 5000)]);
    scene.0.remove_pod("batch");
    scene.report(1, &[("batch", 5000), ("stranger", 700)]);
    assert_eq!(scene.demand(), 700);
    scene.report(2, &[("batch", 5000)]);
    assert_eq!(
        scene.demand(),
        5000,
        "it runs on, and holds no room any more"
    );
}

#[test]
fn a_pod_that_is_deleted_by_force_counts_until_it_is_no_longer_reported() {
    for (is_running, until_the_next_report) in [(Some(true), 2000), (Some(false), 0)] {
        let mut web = pod("web", 100, 0);
        web.containers[0].is_running = is_running;
        let mut scene = Scene::with([web]);
        scene.report(0, &[("web", 2000)]);
        scene.0.remove_pod("web");
        assert_eq!(scene.demand(), until_the_next_report);
        scene.report(1, &[("web", 2000)]);
        assert_eq!(scene.demand(), 2000);
        scene.report(2, &[]);
        assert_eq!(scene.demand(), 0);
    }
}

#[test]
fn no_inherited_history_outweighs_a_pods_own_peak() {
    let (quiet, peak) = (resources(100, 1 << 10), resources(8000, 100 << 10));
    for earlier_runs in [1, 24, 200] {
        let mut history = History::default();
        for run in 0..=earlier_runs {
            history = History::inherited(&[&history]);
            let used = if run == earlier_runs { peak } else { quiet };
            (0..20).for_each(|at| history.record(minute(30 * run + at), used));
        }
        history.record(minute(30 * earlier_runs + 20), resources(100, 2 << 10));
        let estimate = history.estimate(Tuning::DEFAULT.percentiles);
        assert!(!peak.any_above(estimate), "{earlier_runs}: {estimate:?}");
    }
}

#[test]
fn a_container_warms_up_again_after_a_gap_of_over_a_day() {
    let mut history = History::default();
    (0..30).for_each(|at| history.record(minute(at), resources(1000, 0)));
    let saved = Saved {
        container: "app".into(),
        pod_uid: None,
        history,
    };
    for (days, demand) in [(1, 1016), (2, 4000), (7, 4000), (30, 4000)] {
        for used in [&[("a", 10)][..], &[]] {
            let mut scene = Scene::with([pod("a", 4000, 0)]);
            scene.0.restore("a", saved.clone());
            scene.report(days * 1440, used);
            // As the checkpoint's watch does at each list.
            scene.0.restore("a", saved.clone());
            assert_eq!(scene.demand(), demand, "{days} days, {used:?}");
        }
    }
}

#[test]
fn an_hls_pod_is_charged_its_requests_and_any_usage_beyond_them() {
    let mut scene = Scene::with([Pod {
        class: Class::Hls,
        ..pod("a", 2000, 0)
    }]);
    for (at, used, room) in [(0, 100, 7000), (1, 2500, 6500)] {
        scene.report(at, &[("a", used)]);
        assert_eq!(scene.decide(at).breakdown.room().cpu.0, room);
    }
}

#[test]
fn a_new_replica_inherits_history_but_warms_up_if_it_asks_for_more() {
    for sibling_has_left in [false, true] {
        let mut scene = Scene::with([replica("old", 100)]);
        (0..30).for_each(|at| scene.report(at, &[("old", 1000)]));
        if sibling_has_left {
            scene.0.remove_pod("old");
        }
        scene.0.put_pod("node", replica("small", 100));
        scene.0.put_pod("node", replica("large", 3000));
        scene.0.put_pod("node", pod("unrelated", 100, 0));
        scene.0.remove_pod("old");
        assert_eq!(scene.demand(), 1016 + 3000 + 100);
    }
}

#[test]
fn a_rollout_keeps_the_offer_of_a_workload_that_was_watched_long_enough_and_lately() {
    for policy in OfferPolicy::ALL {
        for (watched, gap, is_known) in [
            (30, 0, true),
            (30, 1440, true),
            (10, 0, false),
            (30, 3 * 1440, false),
        ] {
            let mut scene = Scene::with([replica("old", 4000)]);
            (0..watched).for_each(|at| scene.report(at, &[("old", 1000)]));
            scene.0.remove_pod("old");
            scene.report(watched + gap, &[]);
            scene.0.put_pod("node", replica("new", 4000));
            let decision = scene.decide_under(
                &Tuning {
                    policy,
                    ..Tuning::DEFAULT
                },
                minute(watched + gap),
            );
            let demand = decision.unwrap().breakdown.demand().cpu.0;
            assert_eq!(
                demand,
                if is_known { 1016 } else { 4000 },
                "{watched} {gap}"
            );
        }
    }
}

#[test]
fn history_survives_an_edit_but_not_a_new_pod_of_the_same_name() {
    let mut scene = Scene::with([pod("a", 4000, 0)]);
    (0..30).for_each(|at| scene.report(at, &[("a", 1000)]));
    scene.0.put_pod("node", pod("a", 5000, 0));
    assert_eq!(scene.demand(), 1016);
    scene.0.put_pod(
        "node",
        Pod {
            uid: "another".into(),
            ..pod("a", 5000, 0)
        },
    );
    assert_eq!(scene.demand(), 5000);
}

#[test]
fn a_checkpoint_is_loaded_whichever_comes_first() {
    let mut history = History::default();
    (0..30).for_each(|at| history.record(minute(at), resources(1000, 0)));
    for (uid, demand) in [
        (None, 1016),
        (Some("uid of a"), 1016),
        (Some("an earlier pod"), 4000),
    ] {
        let saved = Saved {
            container: "app".into(),
            pod_uid: uid.map(Into::into),
            history: history.clone(),
        };
        let mut pod_first = Scene::with([pod("a", 4000, 0)]);
        pod_first.0.restore("a", saved.clone());
        let mut checkpoint_first = Scene::with([]);
        checkpoint_first.0.restore("a", saved);
        checkpoint_first.0.put_pod("node", pod("a", 4000, 0));
        assert_eq!(
            (pod_first.demand(), checkpoint_first.demand()),
            (demand, demand),
            "{uid:?}"
        );
    }
}

#[test]
fn only_newer_reports_of_colocation_nodes_are_recorded() {
    let mut scene = Scene::with([]);
    scene.report(5, &[]);
    let usage = Usage {
        at: minute(5),
        ..Usage::default()
    };
    assert_eq!(scene.0.record("node", &usage), Err(NotRecorded::Duplicate));
    assert_eq!(
        scene.0.record("other", &usage),
        Err(NotRecorded::UnknownNode)
    );
    scene.facts().colocation = false;
    assert_eq!(
        scene.0.record("node", &usage),
        Err(NotRecorded::UnlabelledNode)
    );
}

#[test]
fn a_percentile_that_tips_to_and_fro_changes_no_offer_but_one_that_moves_does() {
    let mut scene = Scene::with([pod("a", 0, 0)]);
    let (mut offers, mut demands) = (BTreeSet::new(), BTreeSet::new());
    for at in 0..1000 {
        // A tenth of the samples are a bucket higher.
        let millicores = if at % 10 == 0 { 5200 } else { 4900 };
        scene.report(at, &[("a", millicores)]);
        let decision = scene.decide(at);
        scene.publish(decision.offer.unwrap());
        if at >= 500 {
            offers.insert(decision.offer.unwrap().cpu);
            demands.insert(decision.breakdown.demand().cpu);
        }
    }
    assert_eq!((offers.len(), demands.len()), (1, 2));

    for at in 1000..1500 {
        scene.report(at, &[("a", 5500)]);
    }
    let decision = scene.decide(1500);
    assert_eq!(decision.offer.unwrap().cpu, decision.breakdown.room().cpu);
}

#[test]
fn sums_remembered_at_a_report_give_way_to_any_change() {
    let mut scene = Scene::with([pod("a", 2000, 0)]);
    let report = |scene: &mut Scene, at, millicores| {
        scene.report(at, &[("a", millicores)]);
        scene.0.calibrate("node", &Tuning::DEFAULT);
    };
    report(&mut scene, 0, 1000);
    let warm = Tuning {
        warm_up: std::time::Duration::ZERO,
        ..Tuning::DEFAULT
    };
    assert_eq!(scene.node().sums(&warm).demand().cpu.0, 1016);
    scene.0.put_pod("node", pod("b", 500, 0));
    assert_eq!(scene.demand(), 2500);
    report(&mut scene, 1, 1000);
    scene.0.put_pod("node", pod("a", 3000, 0));
    assert_eq!(scene.demand(), 3500);
    report(&mut scene, 2, 1000);
    scene.0.remove_pod("b");
    assert_eq!(scene.demand(), 3000);
    report(&mut scene, 3, 1000);
    scene.report(4, &[("a", 9000)]);
    assert!(scene.demand() >= 9000);
}
