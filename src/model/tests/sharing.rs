//! Quotas, fair shares and placement.

use fastrand::Rng;

use crate::model::{
    reason::Reason,
    sharing::{Quota, Room, Round, Team, Verdict, Wait, Waiting},
    testing::resources,
    units::Resources,
};

fn cores(count: i64) -> Resources {
    resources(1000 * count, count)
}

/// Rooms are offers and what is held; teams are weights and what is held; pods are teams and cores.
fn round(rooms: &[(i64, i64)], teams: &[(f64, i64)], pods: &[(usize, i64)]) -> Round {
    let room = |&(offer, held)| Room {
        offer: cores(offer),
        held: cores(held),
        ..Room::default()
    };
    let team = |&(weight, held)| Team {
        weight,
        held: cores(held),
    };
    let pod = |&(team, request)| Waiting {
        request: cores(request),
        team,
        quotas: Vec::new(),
        node_set: 0,
    };
    Round {
        rooms: rooms.iter().map(room).collect(),
        quotas: Vec::new(),
        teams: teams.iter().map(team).collect(),
        node_sets: vec![(0..rooms.len()).collect()],
        waiting: pods.iter().map(pod).collect(),
        fair_share: false,
    }
}

fn fair(round: Round) -> Round {
    Round {
        fair_share: true,
        ..round
    }
}

/// In the order of the pods.
fn verdicts(round: Round) -> Vec<Verdict> {
    let mut verdicts = round.decide(usize::MAX);
    verdicts.sort_by_key(|(index, _)| *index);
    verdicts.into_iter().map(|(_, verdict)| verdict).collect()
}

#[test]
fn pods_spread_in_proportion_to_the_offers() {
    let placed = verdicts(round(
        &[(12, 0), (25, 0), (7, 0)],
        &[(1.0, 0)],
        &[(0, 1); 21],
    ));
    let on = |room| placed.iter().filter(|it| **it == Ok(room)).count();
    assert_eq!([0, 1, 2].map(on), [6, 12, 3]);
}

#[test]
fn a_quota_is_taken_in_order_and_what_can_never_fit_holds_up_nothing() {
    let pods = [(0, 7), (0, 5), (0, 2), (0, 4), (0, 1), (1, 1)];
    let mut round = round(&[(4, 0), (4, 0)], &[(1.0, 1), (1.0, 0)], &pods);
    round.quotas = vec![Quota {
        hard: cores(6),
        used: cores(1),
    }];
    round.waiting[..5]
        .iter_mut()
        .for_each(|pod| pod.quotas = vec![0]);
    let full = Err(Wait::QuotaFull(0));
    let never = [Err(Wait::LargerThanQuota(0)), Err(Wait::TooLarge)];
    assert_eq!(
        verdicts(round),
        [never[0], never[1], Ok(0), full, full, Ok(1)]
    );
}

#[test]
fn a_pod_that_fits_no_offer_is_told_why() {
    let room = |warming, closed| Room {
        offer: cores(2),
        warming: cores(warming),
        closed,
        ..Room::default()
    };
    for (rooms, wait) in [
        (vec![], Wait::NoNode),
        (vec![room(1, None)], Wait::TooLarge),
        (vec![room(2, None)], Wait::WarmUp),
        (
            vec![room(0, None), room(9, Some(Reason::Pressure))],
            Wait::Closed(Reason::Pressure),
        ),
    ] {
        let base = round(&vec![(0, 0); rooms.len()], &[(1.0, 0)], &[(0, 4)]);
        assert_eq!(verdicts(Round { rooms, ..base }), [Err(wait)]);
    }
}

#[test]
fn room_goes_by_age_or_else_to_the_team_furthest_below_its_share() {
    let pods: Vec<_> = (0..24).map(|index| (index / 12, 1)).collect();
    let released = |round| {
        let verdicts = verdicts(round);
        [&verdicts[..12], &verdicts[12..]].map(|it| it.iter().flatten().count())
    };
    for (held, teams, by_age, by_share) in [
        (0, [(1.0, 0), (1.0, 0)], [12, 0], [6, 6]),
        (0, [(1.0, 0), (3.0, 0)], [12, 0], [3, 9]),
        (8, [(1.0, 8), (1.0, 0)], [4, 0], [0, 4]),
    ] {
        let round = || round(&[(12, held)], &teams, &pods);
        assert_eq!(
            [released(round()), released(fair(round()))],
            [by_age, by_share]
        );
    }
    let alone = fair(round(&[(12, 0)], &[(0.1, 0), (9.0, 0)], &pods[..12]));
    assert!(verdicts(alone).iter().all(Result::is_ok));
}

#[test]
fn a_share_is_that_of_the_dominant_resource() {
    let mut round = fair(round(&[(10, 9)], &[(1.0, 1), (1.0, 4)], &[(0, 1), (1, 1)]));
    round.teams[0].held.memory = cores(5).memory;
    assert_eq!(verdicts(round), [Err(Wait::NoRoom), Ok(0)]);
}

#[test]
fn small_pods_do_not_starve_a_team_with_large_ones_unless_those_never_fit() {
    for (large, expected) in [
        (3, [Err(Wait::FairShare), Err(Wait::NoRoom)]),
        (9, [Ok(0), Err(Wait::TooLarge)]),
    ] {
        let round = round(&[(8, 7)], &[(1.0, 7), (1.0, 0)], &[(0, 1), (1, large)]);
        assert_eq!(verdicts(fair(round)), expected);
    }
}

#[test]
fn no_round_exceeds_an_offer_or_a_quota_or_leaves_room_that_a_pod_could_have() {
    for seed in 0..500 {
        let mut random = Rng::with_seed(seed);
        let rooms: Vec<_> = (0..4)
            .map(|_| (random.i64(0..12), random.i64(0..8)))
            .collect();
        let pods: Vec<_> = (0..20)
            .map(|_| (random.usize(..3), random.i64(1..7)))
            .collect();
        let mut round = round(&rooms, &[(1.0, 0), (2.0, 3), (0.5, 1)], &pods);
        let (hard, is_fair) = (random.i64(0..10), random.bool());
        round.fair_share = is_fair;
        round.quotas = vec![Quota {
            hard: cores(hard),
            used: cores(0),
        }];
        (round.waiting.iter_mut().filter(|pod| pod.team == 0)).for_each(|pod| pod.quotas = vec![0]);

        let mut free: Vec<_> = rooms.iter().map(|(offer, held)| offer - held).collect();
        let (verdicts, mut used) = (verdicts(round), 0);
        assert_eq!(verdicts.len(), pods.len());
        for (&(team, request), verdict) in pods.iter().zip(&verdicts) {
            if let Ok(room) = verdict {
                free[*room] -= request;
                used += request * i64::from(team == 0);
                assert!(free[*room] >= 0 && used <= hard, "seed {seed}");
            }
        }
        for (&(team, request), verdict) in pods.iter().zip(&verdicts) {
            let would_fit = team != 0 && free.iter().any(|free| *free >= request);
            assert!(is_fair || verdict.is_ok() || !would_fit, "seed {seed}");
        }
    }
}
