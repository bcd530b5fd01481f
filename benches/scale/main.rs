//! headroom and a Go baseline on one loaded API server. `docs/figures.md` describes the method.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a panic is how a benchmark fails"
)]

mod agents;
mod population;

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use agents::{Agents, Latencies};
use population::PODS_PER_NODE;
use support::{ControlPlane, Operator, Process, eventually};

const MINUTE: Duration = Duration::from_mins(1);
/// Long enough for every token to be reviewed again, and for four passes.
const STEADY_MINUTES: u32 = 2;
const PASS: &str = "headroom_recommender_pass_duration_seconds";

#[tokio::main]
async fn main() {
    let setting =
        |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (nodes, replacements) = (setting("NODES", 1000), setting("REPLACEMENTS", 0));
    support::set_patience(Duration::from_mins(20));
    let step = progress();

    step(&format!(
        "loading {nodes} nodes, and {} pods with a checkpoint each",
        nodes * PODS_PER_NODE
    ));
    let mut plane = ControlPlane::start().await;
    plane.install(&["colocation", "webhook", "agent", "npu"]);
    plane
        .kubectl(
            &["create", "-f", support::source("crds").to_str().unwrap()],
            "",
        )
        .unwrap();
    plane.kill_api_server();
    population::create(&plane, nodes).await;
    step("starting the API server");
    plane.start_api_server().await;

    if replacements > 0 {
        churn(&plane, nodes, replacements).await;
    } else {
        compare(&mut plane, nodes, step).await;
    }
}

fn progress() -> impl Fn(&str) {
    let start = Instant::now();
    move |step| eprintln!("{:>5} s  {step}", start.elapsed().as_secs())
}

async fn compare(plane: &mut ControlPlane, nodes: usize, step: impl Fn(&str)) {
    step("syncing the baseline");
    let baseline = start_baseline(plane, "baseline").await;
    let baseline_sync = baseline.cpu_seconds();
    step("syncing headroom");
    // Saves are under way throughout, as they always are in a cluster of any size.
    let operator = Operator::start(plane, &["--save-checkpoint-period=30s"]).await;
    let our_sync = operator.process.cpu_seconds();
    let agents = Agents::new(plane, &operator, nodes).await;
    step("publishing the first offers");
    settle(&operator, &agents, nodes).await;

    step("steady usage");
    let (before, cpu_before, started) = (
        operator.metrics().await,
        operator.process.cpu_seconds(),
        Instant::now(),
    );
    let (mut reports, mut admissions) = (Latencies::new(), Latencies::new());
    let mut sizes = Vec::new();
    for _ in 0..STEADY_MINUTES {
        let (reported, admitted, observed) = tokio::join!(
            agents.report(MINUTE),
            agents.admit(MINUTE),
            observe(&operator, &baseline)
        );
        reports.extend(reported);
        admissions.extend(admitted);
        sizes.extend(observed);
    }
    let seconds = started.elapsed().as_secs_f64();
    let cores = (operator.process.cpu_seconds() - cpu_before) / seconds;
    let steady =
        [0, 1].map(|side| sizes.iter().map(|both| both[side]).sum::<f64>() / sizes.len() as f64);
    let after = operator.metrics().await;
    let grown = |name: &str| after.sum(name, &[]) - before.sum(name, &[]);
    let writes = |resource| after.writes(Some(resource)) - before.writes(Some(resource));
    let pass = grown(&format!("{PASS}_sum")) / grown(&format!("{PASS}_count"));

    step("a minute without reports");
    let cpu_before = operator.process.cpu_seconds();
    tokio::join!(agents.admit(MINUTE), observe(&operator, &baseline));
    let cores_besides = (operator.process.cpu_seconds() - cpu_before) / MINUTE.as_secs_f64();

    println!("\n| {nodes} nodes | headroom | Baseline | Ratio |\n|---|---|---|---|");
    row("Steady RSS, MiB", steady);
    row(
        "CPU to sync, with checkpoints, s",
        [our_sync, baseline_sync],
    );
    println!(
        "| One pass, ms | {:.1} | 30000 (its period) | {:.4} |",
        pass * 1e3,
        pass / 30.0
    );
    println!("| CPU under steady usage, cores | {cores:.4} | | |");
    println!("| Of which ingest | {:.4} | | |", cores - cores_besides);
    println!(
        "| Reports | {} | | |\n| Admissions | {} | | |",
        summary(reports),
        summary(admissions)
    );
    println!(
        "| Node writes | {} | | |\n| NodeHeadroom writes | {} | | |",
        writes("nodes/status"),
        writes("nodeheadrooms")
    );
    let checkpoint_writes = writes("containercheckpoints") + writes("containercheckpoints/status");
    row(
        "Checkpoint writes a second, against the budget",
        [checkpoint_writes / seconds, 20.0],
    );

    step("forcing a relist");
    force_relist(plane, nodes, &operator, &baseline).await;
    row(
        "Peak RSS, MiB",
        [&operator.process, &baseline].map(|process| process.mebibytes("VmHWM")),
    );
    row(
        "RSS after the relist, MiB",
        [&operator.process, &baseline].map(|process| process.mebibytes("VmRSS")),
    );

    step("syncing pods and nodes alone");
    drop((operator, baseline));
    row(
        "CPU to sync pods and nodes, s",
        sync_alone(plane, nodes).await,
    );
}

fn row(figure: &str, [ours, theirs]: [f64; 2]) {
    let ratio = ours / theirs;
    println!("| {figure} | {ours:.2} | {theirs:.2} | {ratio:.3} |");
}

/// The median CPU seconds of each side's start, as one start varies twofold.
async fn sync_alone(plane: &ControlPlane, nodes: usize) -> [f64; 2] {
    let mut starts = [Vec::new(), Vec::new()];
    for round in 0..if nodes > 1000 { 1 } else { 3 } {
        let operator = Operator::start(plane, &["--use-checkpoint=false"]).await;
        starts[0].push(operator.process.cpu_seconds());
        drop(operator);
        let baseline = start_baseline(plane, &format!("baseline-{round}")).await;
        starts[1].push(baseline.cpu_seconds());
    }
    starts.map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        seconds[seconds.len() / 2]
    })
}

/// Both processes' RSS each second for a minute, in which headroom is scraped twice.
async fn observe(operator: &Operator, baseline: &Process) -> Vec<[f64; 2]> {
    let (mut seconds, mut sizes) = (tokio::time::interval(Duration::from_secs(1)), Vec::new());
    for second in 0..MINUTE.as_secs() {
        seconds.tick().await;
        if second % 30 == 15 {
            operator.metrics().await;
        }
        sizes.push([&operator.process, baseline].map(|process| process.mebibytes("VmRSS")));
    }
    sizes
}

/// It only caches pods and nodes, so it is a floor for an operator that caches whole pods.
async fn start_baseline(plane: &ControlPlane, name: &str) -> Process {
    let mut command = support::tool("kube-controller-manager");
    command.args([
        "--kubeconfig=admin.kubeconfig",
        "--leader-elect=false",
        "--secure-port=0",
        "--v=2",
    ]);
    let baseline = plane
        .spawn(
            name,
            command.arg("--controllers=pod-garbage-collector-controller"),
        )
        .quiet();
    eventually("the baseline to sync", async || {
        (pod_lists(&baseline) > 0).then_some(())
    })
    .await;
    baseline
}

fn pod_lists(baseline: &Process) -> usize {
    baseline
        .log()
        .lines()
        .filter(|line| line.contains("Caches populated") && line.contains("*v1.Pod\""))
        .count()
}

/// Until every node has an offer, and its NodeHeadroom has been written too.
async fn settle(operator: &Operator, agents: &Agents, nodes: usize) {
    eventually("the first offers", async || {
        agents.report(MINUTE / 2).await;
        let metrics = operator.metrics().await;
        let is_offer = |line: &&str| {
            line.starts_with("headroom_node_cpu_cores")
                && line.contains("\"offer\"")
                && !line.ends_with(" 0")
        };
        let is_explained = metrics.writes(Some("nodeheadrooms")) as usize >= nodes;
        (metrics.0.lines().filter(is_offer).count() == nodes && is_explained).then_some(())
    })
    .await;
    agents.report(MINUTE / 2).await;
}

/// A restarted API server can't resume a watch from before the last change.
async fn force_relist(
    plane: &mut ControlPlane,
    nodes: usize,
    operator: &Operator,
    baseline: &Process,
) {
    let lists = async || operator.metrics().await.sum("headroom_lists_total", &[]);
    let (ours, theirs) = (lists().await, pod_lists(baseline));
    plane.kill_api_server();
    population::replace(plane, nodes, 0..1).await;
    plane.start_api_server().await;
    eventually("both to relist", async || {
        // A scrape of thousands of nodes is work, which would slow the relist.
        tokio::time::sleep(Duration::from_secs(3)).await;
        (lists().await >= 2.0 * ours && pod_lists(baseline) > theirs).then_some(())
    })
    .await;
}

/// Replaces each node's pods over and over. Every pod is reported on, so each leaves a history.
async fn churn(plane: &ControlPlane, nodes: usize, replacements: usize) {
    let flags = [
        "--save-checkpoint-period=10s",
        "--checkpoint-gc-interval=10s",
        "--be-resource-recommend-period=5s",
    ];
    let operator = Operator::start(plane, &flags).await;
    let agents = Agents::new(plane, &operator, nodes).await;
    let batch = nodes * 10;
    println!("| Replacements | RSS, MiB |\n|---|---|");
    for done in (0..=replacements).step_by(batch) {
        let newest = population::Pod(done + nodes * PODS_PER_NODE - 1).key();
        let path = format!(
            "/api/v1/namespaces/{}?resourceVersion=0",
            newest.replace('/', "/pods/")
        );
        eventually("the API server to catch up", async || {
            plane.api.get(&path).await.is_object().then_some(())
        })
        .await;
        agents.oldest_pod.store(done, Ordering::Relaxed);
        agents.report(Duration::from_millis(200)).await;
        if done % (replacements / 10) == 0 {
            println!("| {done} | {:.1} |", operator.process.mebibytes("VmRSS"));
        }
        population::replace(plane, nodes, done..done + batch).await;
    }
}

fn summary(latencies: Latencies) -> String {
    let mut answered: Vec<_> = latencies.iter().flatten().collect();
    answered.sort();
    let at =
        |share: f64| answered[((answered.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e3;
    format!(
        "median {:.1} ms, p99 {:.1} ms, slowest {:.1} ms, {} refused",
        at(0.5),
        at(0.99),
        at(1.0),
        latencies.len() - answered.len()
    )
}
