//! What gates cost and what fair shares gain, with a real API server and scheduler.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use headroom::internals::{Resources, Room, Round, Team, Waiting};
use serde_json::{Value, json};
use support::{
    ControlPlane, Operator, eventually,
    objects::{NODES, colocation_node, merged, pod},
    usage::{Reporter, minutes_ago, report},
};

const NODE_COUNT: usize = 200;
const TEAMS: usize = 50;
const PODS: usize = 5000;
/// One-core pods on a node of 10 cores.
const FITTING: usize = 9 * NODE_COUNT;
/// A tenth of the running pods end in each turn.
const TURN: usize = FITTING / 10;

#[tokio::main]
async fn main() {
    let [small, large] = [PODS, 10 * PODS].map(decision_time);
    let growth = large.div_duration_f64(small);
    println!(
        "One decision: {small:.1?} for {PODS} waiting pods, and {growth:.1}x that for ten times as many"
    );

    support::set_patience(Duration::from_mins(10));
    let without = fill("--scheduling-gates=false").await.0;
    println!("Without gates, the {FITTING} pods that fit are bound after {without:.1?}");
    let (with, operator, plane) = fill("--fair-share").await;
    println!(
        "With gates, after {with:.1?}: {:.2}x",
        with.div_duration_f64(without)
    );
    turn_over(&plane, &operator).await;
}

/// The fastest of nine decisions on a cluster with room for a few more pods.
fn decision_time(waiting: usize) -> Duration {
    let cores =
        |count: usize| Resources::new(count.to_string().parse().unwrap(), "1".parse().unwrap());
    let time = |_| {
        let room = Room {
            offer: Resources::new(cores(9).cpu, "1Ti".parse().unwrap()),
            held: cores(8),
            ..Room::default()
        };
        let pod = |index| Waiting {
            request: cores(1 + index % 7),
            team: index % TEAMS,
            quotas: Vec::new(),
            node_set: 0,
        };
        let round = Round {
            rooms: vec![room; NODE_COUNT],
            quotas: Vec::new(),
            teams: vec![
                Team {
                    weight: 1.0,
                    held: cores(32)
                };
                TEAMS
            ],
            node_sets: vec![(0..NODE_COUNT).collect()],
            waiting: (0..waiting).map(pod).collect(),
            fair_share: true,
        };
        let started = Instant::now();
        assert_eq!(round.decide(usize::MAX).len(), waiting);
        started.elapsed()
    };
    (0..9).map(time).min().unwrap()
}

/// Submits the pods, team after team. Returns the time until all that fit are bound.
async fn fill(flag: &str) -> (Duration, Operator, ControlPlane) {
    let mut plane = ControlPlane::start().await;
    plane.install(&["colocation", "webhook"]);
    plane.start_scheduler();
    let api = &plane.api;
    for team in 0..TEAMS {
        api.create_namespace(&format!("team-{team}")).await;
    }
    let names: Vec<_> = (0..NODE_COUNT).map(|node| format!("node-{node}")).collect();
    for name in &names {
        api.create(NODES, &colocation_node(name, "10", "100Gi"))
            .await;
    }
    let flags = [
        "--controllers=colocation,webhook",
        "--usage-report-auth=none",
        "--be-resource-recommend-period=1s",
        flag,
    ];
    let operator = Operator::start_with_webhook(&plane, &flags).await;
    let reporter = Reporter::plain(&operator);
    for name in &names {
        let usage = report(name, minutes_ago(0), &[]);
        reporter.send(&json!([usage])).await;
    }
    for name in &names {
        api.expect_offer(name, (9000, 90 << 30), "Measured").await;
    }

    let started = Instant::now();
    let submit = async |index: usize| {
        let plain = pod(
            &format!("job-{index}"),
            "",
            json!({"cpu": "1", "memory": "1Gi"}),
        );
        let level = json!({"metadata": {"annotations": {"openfuyao.com/qos-level": "BE"}}});
        let pods = format!("/api/v1/namespaces/team-{}/pods", index * TEAMS / PODS);
        api.create(&pods, &merged(plain, level)).await;
    };
    let bound = async {
        is_full(&operator).await;
        started.elapsed()
    };
    let ((), elapsed) = tokio::join!(stream::iter(0..PODS).for_each_concurrent(8, submit), bound);
    (elapsed, operator, plane)
}

/// Asks the operator's metrics, as lists of pods would load the API server.
async fn is_full(operator: &Operator) {
    eventually("a full cluster", async || {
        let held = operator
            .metrics()
            .await
            .sum("headroom_cluster_cpu_cores", &[("term", "be_requests")]);
        (held >= FITTING as f64).then_some(())
    })
    .await;
}

/// Ends pods at random until the shares are fair, or as many as fit have ended.
async fn turn_over(plane: &ControlPlane, operator: &Operator) {
    let mut random = fastrand::Rng::with_seed(1);
    for turn in 0..=10 {
        let mut pods = plane.api.list("/api/v1/pods").await;
        let is_bound = |pod: &Value| pod["spec"]["nodeName"].is_string();
        let held: Vec<_> = (pods
            .chunk_by(|one, next| one["metadata"]["namespace"] == next["metadata"]["namespace"]))
        .filter(|team| !team.iter().all(is_bound))
        .map(|team| team.iter().filter(|pod| is_bound(pod)).count() as f64)
        .collect();
        let squares: f64 = held.iter().map(|it| it * it).sum();
        let index = held.iter().sum::<f64>().powi(2) / (held.len() as f64 * squares).max(1.0);
        println!(
            "After {} pods have ended, Jain's index over the {} waiting namespaces is {index:.3}",
            turn * TURN,
            held.len()
        );
        if index >= 0.95 {
            return;
        }
        pods.retain(is_bound);
        let end = async |pod: Value| {
            let [namespace, name] =
                ["namespace", "name"].map(|it| pod["metadata"][it].as_str().unwrap());
            plane
                .api
                .delete(&format!("/api/v1/namespaces/{namespace}/pods/{name}"))
                .await;
        };
        stream::iter(random.choose_multiple(pods, TURN))
            .for_each_concurrent(8, end)
            .await;
        operator.passes(1).await;
        is_full(operator).await;
    }
}
