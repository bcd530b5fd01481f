//! When an offer departs from the formula. An empty node has room for 9000m and 9000 MiB.

use proptest::prelude::*;

use super::*;
use crate::model::{
    node::Handover,
    reason::{Protection, Reason},
    testing::seeded,
    tuning::Stop,
};

/// Publishes 5000m and 500 MiB, and its BE pod holds 1000m and 1000 MiB.
fn lending() -> Scene {
    let mut scene = Scene::with([be_pod("batch", 1000, 1000)]);
    scene.publish(resources(5000, 500));
    scene
}

fn outcome(scene: &mut Scene, at: u64) -> (Reason, Option<Resources>) {
    let decision = scene.decide(at);
    (decision.reason, decision.offer)
}

const NO_NEW_ROOM: Option<Resources> = Some(resources(1000, 500));
const NOTHING: Option<Resources> = Some(Resources::ZERO);

#[test]
fn an_offer_closes_and_then_goes_as_usage_ages() {
    let mut scene = lending();
    assert_eq!(outcome(&mut scene, 0), (Reason::NeverReported, NO_NEW_ROOM));
    scene.report(0, &[]);
    assert_eq!(
        outcome(&mut scene, 9),
        (Reason::Measured, Some(resources(9000, 9000)))
    );
    assert_eq!(outcome(&mut scene, 10), (Reason::Stale, NO_NEW_ROOM));
    assert_eq!(outcome(&mut scene, 30), (Reason::Withdrawn, NOTHING));
}

#[test]
fn each_doubt_has_its_reason() {
    type Change = fn(&mut Scene);
    let cases: [(Change, _, _); 6] = [
        (
            |scene| scene.facts().stop = Some(Stop::Paused),
            Reason::Paused,
            NO_NEW_ROOM,
        ),
        (
            |scene| scene.facts().stop = Some(Stop::Drain),
            Reason::Draining,
            NOTHING,
        ),
        (
            |scene| scene.facts().colocation = false,
            Reason::Unlabelled,
            NO_NEW_ROOM,
        ),
        (
            |scene| scene.node().protection = Protection::NotEnforcing,
            Reason::NotEnforcing,
            NO_NEW_ROOM,
        ),
        (
            |scene| scene.node().pressure_at = Some(minute(0)),
            Reason::Pressure,
            NO_NEW_ROOM,
        ),
        (
            |scene| {
                scene.0.put_pod(
                    "node",
                    Pod {
                        class: Class::Hls,
                        ..pod("huge", 10_001, 1000)
                    },
                )
            },
            Reason::HlsExceedsAllocatable,
            Some(resources(0, 8000)),
        ),
    ];
    for (change, reason, offer) in cases {
        let mut scene = lending();
        scene.report(0, &[]);
        change(&mut scene);
        assert_eq!(outcome(&mut scene, 1), (reason, offer));
    }
}

#[test]
fn an_evicted_pods_room_is_closed_before_it_leaves() {
    let mut scene = lending();
    scene.report(0, &[]);
    scene.node().pressure_at = Some(minute(0));
    scene.0.pod_mut("batch").unwrap().leaving = true;
    assert_eq!(outcome(&mut scene, 4), (Reason::Pressure, NOTHING));
    assert_eq!(scene.decide(5).reason, Reason::Measured);
}

#[test]
fn an_unlabelled_node_is_closed_before_it_loses_the_resources() {
    let mut scene = lending();
    scene.facts().colocation = false;
    scene.publish(Resources::ZERO);
    assert_eq!(scene.decide(0).offer, NOTHING, "a BE pod still runs");
    scene.0.remove_pod("batch");
    assert_eq!(scene.decide(0).offer, None);
    scene.publish(resources(1, 1));
    assert_eq!(scene.decide(0).offer, NOTHING, "a pod could be binding");
    scene.node().offer.published = Published::default();
    assert_eq!(scene.decide_under(&Tuning::DEFAULT, minute(0)), None);
}

#[test]
fn small_changes_are_skipped_for_each_resource_unless_they_reach_zero_or_are_not_ours() {
    for (hls, published, written, offer) in [
        (0, (8901, 8500), None, (8901, 9000)),
        (0, (8900, 8501), None, (9000, 8501)),
        (0, (9099, 9499), Some((9099, 9499)), (9099, 9499)),
        (0, (9099, 9499), Some((9000, 9499)), (9000, 9499)),
        (9000, (1, 9000), None, (0, 9000)),
    ] {
        let mut scene = Scene::with([Pod {
            class: Class::Hls,
            ..pod("hls", hls, 0)
        }]);
        scene.report(0, &[]);
        scene.publish(resources(published.0, published.1));
        scene.node().offer.written = written.map(|(cpu, memory)| resources(cpu, memory));
        assert_eq!(
            scene.decide(0).offer,
            Some(resources(offer.0, offer.1)),
            "{published:?}"
        );
    }
}

fn handover(reason: Reason) -> Option<Handover> {
    Some(Handover {
        offer: resources(5000, 500),
        reason,
        protection: Protection::Unprotected,
        last_report: Some(minute(0)),
        limits: None,
        system_excess: Resources::ZERO,
    })
}

#[test]
fn a_takeover_holds_an_offer_for_a_while_but_revives_none() {
    for (was, at, expected) in [
        (
            Reason::Measured,
            29,
            (Reason::Resuming, Some(resources(5000, 500))),
        ),
        (Reason::Measured, 30, (Reason::Stale, NO_NEW_ROOM)),
        (Reason::Measured, 50, (Reason::Withdrawn, NOTHING)),
        (Reason::Pressure, 21, (Reason::Pressure, NO_NEW_ROOM)),
        (
            Reason::NeverReported,
            21,
            (Reason::NeverReported, NO_NEW_ROOM),
        ),
        (Reason::Stale, 21, (Reason::Stale, NO_NEW_ROOM)),
        (Reason::Stale, 30, (Reason::Withdrawn, NOTHING)),
    ] {
        let mut scene = lending();
        scene.node().begin_term(handover(was), minute(20));
        assert_eq!(outcome(&mut scene, at), expected, "{was:?} at {at}");
    }
}

#[test]
fn a_report_older_than_the_last_leaders_does_not_reopen_a_node() {
    let mut scene = lending();
    let last_report = Some(minute(2));
    scene.node().begin_term(
        handover(Reason::Measured).map(|handover| Handover {
            last_report,
            ..handover
        }),
        minute(3),
    );
    for (at, reason) in [(1, Reason::Resuming), (2, Reason::Measured)] {
        scene.report(at, &[]);
        assert_eq!(scene.decide(3).reason, reason);
    }
}

#[test]
fn an_offer_rises_only_once_every_running_container_is_reported_again() {
    for takeover in [false, true] {
        for (is_running, reason) in [
            (None, Reason::PartlyReported),
            (Some(true), Reason::PartlyReported),
            (Some(false), Reason::Measured),
        ] {
            let mut web = pod("web", 100, 0);
            web.containers[0].is_running = is_running;
            let mut scene = Scene::with([web]);
            scene.report(0, &[("web", 1000)]);
            scene.publish(Resources::ZERO);
            let at = if takeover { 1 } else { 10 };
            if takeover {
                scene
                    .node()
                    .begin_term(handover(Reason::Measured), minute(1));
            }
            scene.report(at, &[]);
            let (found, offer) = outcome(&mut scene, at);
            assert_eq!(
                (found, offer == NOTHING),
                (reason, reason != Reason::Measured)
            );
            scene.report(at + 1, &[("web", 1000)]);
            assert_eq!(scene.decide(at + 1).reason, Reason::Measured);
        }
    }
}

#[test]
fn a_cache_that_is_behind_lets_an_offer_fall_but_not_rise_or_go() {
    let behind = |scene: &mut Scene| {
        let decision = scene.decide(0).behind_the_cluster(scene.node().offer());
        (decision.reason, decision.offer)
    };
    let mut scene = Scene::with([pod("web", 6000, 0)]);
    scene.publish(resources(5000, 500));
    scene.report(0, &[]);
    assert_eq!(
        behind(&mut scene),
        (Reason::CacheBehind, Some(resources(3000, 500)))
    );
    scene.publish(Resources::ZERO);
    scene.facts().colocation = false;
    assert_eq!(behind(&mut scene), (Reason::Unlabelled, NOTHING));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_offer_rises_without_fresh_usage(
        published in 0..12_000i64,
        held in 0..12_000i64,
        requested in 0..12_000i64,
        took_over in any::<bool>(),
        at in 10..60u64,
    ) {
        let mut scene = Scene::with([be_pod("batch", held, held), pod("web", requested, requested)]);
        scene.publish(resources(published, published));
        scene.report(0, &[("web", 1)]);
        if took_over {
            scene.node().begin_term(handover(Reason::Measured), minute(10));
        }
        prop_assert!(!scene.decide(at).offer.unwrap().any_above(resources(published, published)));
    }
}
