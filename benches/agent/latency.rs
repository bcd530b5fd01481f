//! A server's latency alone, beside BE pods without the agent, and with it.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{Bench, cgroups::Group, percentile, rounds, workloads};
use support::{
    eventually, free_port,
    objects::{be_pod, pod},
};

const WINDOW: Duration = Duration::from_secs(4);
/// Lets the agent raise its budget from the floor.
const RAMP: Duration = Duration::from_secs(7);
const CONNECTIONS_PER_CPU: u64 = 2;
const REQUESTS_PER_CONNECTION_SECOND: f64 = 100.0;

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Alone,
    WithoutAgent,
    WithAgent,
}

/// Who decides where the server's threads run.
#[derive(Clone, Copy)]
enum Placement {
    Kernel,
    Pinned,
}

const PLACEMENTS: [Placement; 2] = [Placement::Kernel, Placement::Pinned];
const CASES: [Case; 3] = [Case::Alone, Case::WithoutAgent, Case::WithAgent];

#[derive(Default)]
struct Totals {
    latencies: Vec<Duration>,
    p99_by_round: Vec<Duration>,
    server_cpu: Duration,
    be_cpu: Duration,
    node_cpu: Duration,
    be_work: u64,
    elapsed: Duration,
}

struct Scene<'a> {
    bench: &'a Bench,
    server: Group,
    port: u16,
    be_uids: Vec<String>,
    cpus: u64,
    steps: String,
}

pub async fn measure(bench: &Bench) {
    let (site, plane, port) = (&bench.site, &bench.plane, free_port());
    let uid = site
        .run_pod(plane, &pod("server", "", json!({"cpu": "1"})))
        .await;
    // The clients and the agent rank as the server does. Outside, they would rank below BE pods.
    bench.cgroups.class("burstable").child("clients").join();
    let server = bench.cgroups.pod("burstable", &uid).child("app");
    let steps = workloads::calibrate().to_string();
    let _serving = server.run(
        &["serve", &port.to_string(), &steps],
        &plane.directory().join("server.log"),
    );
    eventually("the server", async || {
        TcpStream::connect(("127.0.0.1", port)).ok()
    })
    .await;
    let mut be_uids = Vec::new();
    for name in ["first", "second"] {
        be_uids.push(site.run_pod(plane, &be_pod(name, "", 500, 64 << 20)).await);
    }
    let cpus = thread::available_parallelism().unwrap().get() as u64;
    let scene = Scene {
        bench,
        server,
        port,
        be_uids,
        cpus,
        steps,
    };

    let mut tables = PLACEMENTS.map(|_| CASES.map(|_| Totals::default()));
    for round in 0..rounds(10) {
        for (row, case) in CASES.into_iter().enumerate() {
            let totals = tables.each_mut().map(|table| &mut table[row]);
            scene.run(case, round, totals).await;
        }
    }
    for (placement, table) in PLACEMENTS.into_iter().zip(&mut tables) {
        print(placement, table, cpus);
    }
}

impl Scene<'_> {
    async fn run(&self, case: Case, round: u64, totals: [&mut Totals; 2]) {
        let log = self.bench.plane.directory().join("work.log");
        fs::write(&log, "").unwrap();
        let pods: Vec<_> = (self.be_uids.iter())
            .map(|uid| self.bench.cgroups.pod("besteffort", uid))
            .collect();
        let busy = pods.iter().filter(|_| case != Case::Alone);
        let computing: Vec<_> = busy
            .map(|pod| {
                pod.weigh(2)
                    .child("app")
                    .weigh(2)
                    .run(&["compute", &self.steps], &log)
            })
            .collect();
        let agent = if case == Case::WithAgent {
            Some(self.bench.start_agent().await)
        } else {
            None
        };
        let ramp = if agent.is_some() { RAMP } else { WINDOW / 20 };
        self.load(Placement::Kernel, round, ramp).await;

        let be = self.bench.cgroups.class("besteffort");
        let counters = || {
            (
                self.server.cpu_time(),
                be.cpu_time(),
                fs::metadata(&log).unwrap().len() * 10,
                self.bench.cgroups.root.cpu_time(),
            )
        };
        for (placement, totals) in PLACEMENTS.into_iter().zip(totals) {
            let (start, before) = (Instant::now(), counters());
            let mut latencies = self.load(placement, round, WINDOW).await;
            let after = counters();
            totals.elapsed += start.elapsed();
            totals.server_cpu += after.0 - before.0;
            totals.be_cpu += after.1 - before.1;
            totals.be_work += after.2 - before.2;
            totals.node_cpu += after.3 - before.3;
            totals.p99_by_round.push(percentile(&mut latencies, 99));
            totals.latencies.extend(latencies);
        }

        drop((agent, computing));
        // So that no limit is left for the next case.
        pods.iter().for_each(Group::remove);
    }

    /// The cases of one round get the same Poisson arrivals.
    async fn load(&self, placement: Placement, round: u64, span: Duration) -> Vec<Duration> {
        let port = self.port;
        let clients = (0..self.cpus * CONNECTIONS_PER_CPU).map(|client| {
            let cpu = match placement {
                Placement::Kernel => 0,
                Placement::Pinned => u8::try_from(client % self.cpus + 1).unwrap(),
            };
            tokio::task::spawn_blocking(move || call(port, cpu, round << 32 | client, span))
        });
        futures::future::try_join_all(clients)
            .await
            .unwrap()
            .concat()
    }
}

/// A request that has to wait for the one before it is timed from when it was due.
fn call(port: u16, cpu: u8, seed: u64, span: Duration) -> Vec<Duration> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
    server.set_nodelay(true).unwrap();
    server.write_all(&[cpu]).unwrap();
    let (mut random, start) = (fastrand::Rng::with_seed(seed), Instant::now());
    let (mut due, mut latencies) = (start, Vec::new());
    while due < start + span {
        let asked = due
            .checked_duration_since(Instant::now())
            .map_or(due, |early| {
                thread::sleep(early);
                Instant::now()
            });
        server.write_all(&[0]).unwrap();
        server.read_exact(&mut [0]).unwrap();
        latencies.push(asked.elapsed());
        due += Duration::from_secs_f64(-(1.0 - random.f64()).ln() / REQUESTS_PER_CONNECTION_SECOND);
    }
    latencies
}

fn print(placement: Placement, cases: &mut [Totals; 3], cpus: u64) {
    let milliseconds = |duration: Duration| duration.as_secs_f64() * 1e3;
    let alone = &mut cases[0];
    let baseline = percentile(&mut alone.latencies, 99);
    let idle = cpus as f64 - alone.server_cpu.div_duration_f64(alone.elapsed);
    let threads = match placement {
        Placement::Kernel => "The kernel places the server's threads",
        Placement::Pinned => "The server pins its threads",
    };
    println!("\n{threads}. Alone, it leaves {idle:.2} of {cpus} cores idle.\n");
    println!(
        "| Case | p50, ms | p99, ms | p99 ÷ alone | BE share of idle CPU | BE work a second | Node busy | p99 by round |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for (case, totals) in CASES.iter().zip(cases) {
        let name = match case {
            Case::Alone => "Alone",
            Case::WithoutAgent => "BE pods, no agent",
            Case::WithAgent => "BE pods and the agent",
        };
        let [p50, p99] = [50, 99].map(|percent| percentile(&mut totals.latencies, percent));
        println!(
            "| {name} | {:.2} | {:.2} | {:.2} | {:.0}% | {:.0} | {:.0}% | {:.2?} |",
            milliseconds(p50),
            milliseconds(p99),
            p99.div_duration_f64(baseline),
            totals.be_cpu.div_duration_f64(totals.elapsed) / idle * 100.0,
            totals.be_work as f64 / totals.elapsed.as_secs_f64(),
            totals.node_cpu.div_duration_f64(totals.elapsed) / cpus as f64 * 100.0,
            totals
                .p99_by_round
                .iter()
                .copied()
                .map(milliseconds)
                .collect::<Vec<_>>(),
        );
    }
}
