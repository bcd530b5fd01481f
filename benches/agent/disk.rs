//! PostgreSQL's latency beside BE pods that write flat out, and their speed once it rests.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, Instant},
};

use serde_json::json;
use tokio::time::sleep;

use crate::{Bench, percentile, postgresql::Postgresql, rounds, scratch};
use support::objects::{be_pod, pod};

/// The time that the agent has to react.
const SETTLE: Duration = Duration::from_secs(5);
const WINDOW: Duration = Duration::from_secs(10);
/// Without the agent the figures are plain at once, and the disk is spared.
const SHORT_WINDOW: Duration = Duration::from_secs(2);
const LONGEST_RELEASE: Duration = Duration::from_secs(20);

/// One round's figures for one case.
struct Figures {
    p99: Duration,
    /// MiB a second to the disk, PostgreSQL's included.
    written: f64,
    /// From the database's last transaction until BE pods have a third of the disk's speed.
    release: Option<Duration>,
}

struct Scene<'a> {
    bench: &'a Bench,
    database: Postgresql,
    directory: &'a Path,
    writer: String,
}

pub async fn measure(bench: &Bench) {
    let (site, plane, directory) = (&bench.site, &bench.plane, scratch());
    let uid = site
        .run_pod(plane, &pod("database", "", json!({"cpu": "1"})))
        .await;
    let cgroup = bench.cgroups.pod("burstable", &uid).child("app");
    // Less than the writers' files, so that the kernel can't keep all that they write.
    bench.cgroups.kubepods().limit_memory(Some(1536));
    let scene = Scene {
        bench,
        database: Postgresql::start(&cgroup, directory.path()).await,
        directory: directory.path(),
        writer: site
            .run_pod(plane, &be_pod("writer", "", 500, 64 << 20))
            .await,
    };
    let mut cases = [
        "Alone",
        "Writers, no agent",
        "Writers and the agent",
        "Writers that never sync, and the agent",
    ]
    .map(|name| (name, Vec::new()));
    // The cases don't take turns: a virtual disk stays slow for a while after heavy writes, which
    // would flatter every ratio.
    rustix::fs::sync();
    for _ in 0..rounds(3) {
        (cases[0].1).push(scene.load(Duration::from_secs(1), WINDOW).await);
    }
    let unlimited = scene.beside_writers("sync", None).await;
    for (case, mode, rounds) in [(2, "sync", rounds(3)), (3, "buffer", 1)] {
        for _ in 0..rounds {
            (cases[case].1).push(scene.beside_writers(mode, Some(unlimited.written)).await);
        }
    }
    cases[1].1.push(unlimited);
    scene.database.stop().await;
    bench.cgroups.kubepods().limit_memory(None);
    print(&cases);
}

impl Scene<'_> {
    /// With the agent if the disk's `speed` is given.
    async fn beside_writers(&self, mode: &str, speed: Option<f64>) -> Figures {
        let pod = self.bench.cgroups.pod("besteffort", &self.writer);
        let container = pod.weigh(2).child("app");
        let agent = match speed {
            Some(_) => Some(self.bench.start_generous_agent().await),
            None => None,
        };
        let file = |index| self.directory.join(format!("written-{index}"));
        let start = |index| {
            let workload = ["write", mode, &file(index).display().to_string()];
            container.run(&workload, &self.directory.join("writers.log"))
        };
        let writers = [0, 1, 2, 3].map(start);
        let mut figures = match speed {
            Some(_) => self.load(SETTLE, WINDOW).await,
            None => {
                sleep(Duration::from_secs(1)).await;
                self.load(Duration::ZERO, SHORT_WINDOW).await
            }
        };
        if let Some(speed) = speed {
            let rest = Instant::now();
            while self.written(Duration::from_secs(1)).await < speed / 3.0
                && rest.elapsed() < LONGEST_RELEASE
            {}
            figures.release = Some(rest.elapsed());
        }
        drop((writers, agent));
        rustix::fs::sync();
        // So that no limit is left for the next case.
        pod.remove();
        figures
    }

    async fn load(&self, skip: Duration, span: Duration) -> Figures {
        let written = async {
            sleep(skip).await;
            self.written(span).await
        };
        let (mut latencies, written) = tokio::join!(self.database.load(skip, span), written);
        Figures {
            p99: percentile(&mut latencies, 99),
            written,
            release: None,
        }
    }

    /// The MiB a second that reach the device during `span`.
    async fn written(&self, span: Duration) -> f64 {
        let device = fs::metadata(self.directory).unwrap().dev();
        let (major, minor) = (rustix::fs::major(device), rustix::fs::minor(device));
        let mebibytes = || {
            let stat = fs::read_to_string(format!("/sys/dev/block/{major}:{minor}/stat"));
            let stat = stat.expect("cargo's target directory must be on a block device");
            stat.split_whitespace()
                .nth(6)
                .unwrap()
                .parse::<f64>()
                .unwrap()
                / 2048.0
        };
        let (start, before) = (Instant::now(), mebibytes());
        sleep(span).await;
        (mebibytes() - before) / start.elapsed().as_secs_f64()
    }
}

fn print(cases: &[(&str, Vec<Figures>)]) {
    let median = |rounds: &[Figures], figure: fn(&Figures) -> f64| {
        let mut values: Vec<_> = rounds.iter().map(figure).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let p99 = |figures: &Figures| figures.p99.as_secs_f64() * 1e3;
    let written = |figures: &Figures| figures.written;
    let alone = &cases[0].1;
    println!("\nPostgreSQL under `pgbench -N -c4 -R200`. Medians of the rounds.\n");
    println!(
        "| Case | p99, ms | p99 ÷ alone | BE writes, MiB/s | At rest, a third of the speed after | p99 by round |"
    );
    println!("|---|---|---|---|---|---|");
    for (name, rounds) in cases {
        let release = rounds.iter().filter_map(|it| it.release).max();
        println!(
            "| {name} | {:.1} | {:.2} | {:.1} | {} | {:.1?} |",
            median(rounds, p99),
            median(rounds, p99) / median(alone, p99),
            median(rounds, written) - median(alone, written),
            release.map_or(String::new(), |it| format!("at most {it:.0?}")),
            rounds.iter().map(p99).collect::<Vec<_>>(),
        );
    }
}
