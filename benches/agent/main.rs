//! The released agent on real cgroups, with a real API server and operator but no kubelet.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a panic is how a benchmark fails"
)]

mod cache;
mod cgroups;
mod disk;
mod footprint;
mod latency;
mod postgresql;
mod workloads;

use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;

use crate::cgroups::Subtree;
use support::{
    ControlPlane, Operator,
    agent::{Agent, Site},
    objects::NODES,
};

struct Bench {
    operator: Operator,
    site: Site,
    plane: ControlPlane,
    cgroups: Subtree,
}

impl Bench {
    async fn start() -> Self {
        assert!(
            rustix::process::geteuid().is_root(),
            "making cgroups needs root"
        );
        let plane = ControlPlane::start().await;
        plane.install(&["colocation", "agent"]);
        let operator = Operator::start(&plane, &["--controllers=colocation"]).await;
        let site = Site::create(&plane, "node").await;
        site.mount_ca(&plane).await;
        // So that only the cgroups bound the pods' memory.
        let memory = json!({"memory": "1Pi"});
        let status = json!({"status": {"capacity": memory, "allocatable": memory}});
        plane
            .api
            .patch(&format!("{NODES}/node/status"), &status)
            .await;
        Self {
            operator,
            site,
            plane,
            cgroups: Subtree::create(),
        }
    }

    /// Waits until its CPU budget has risen from the floor, which would hold BE pods back too.
    async fn start_generous_agent(&self) -> Agent {
        let agent = self.start_agent().await;
        (agent.shows("headroom_agent_be_cpu_budget_cores", &[], |cores| {
            cores > 1.0
        }))
        .await;
        agent
    }

    /// With the default settings.
    async fn start_agent(&self) -> Agent {
        let mount = self.cgroups.mount();
        let mut agent = self
            .site
            .spawn_agent(&self.plane, mount, self.operator.report_port, &[])
            .await;
        agent.answers(200, "ok").await;
        agent
    }
}

fn main() {
    let arguments: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve", port, steps] => workloads::serve(port.parse().unwrap(), steps.parse().unwrap()),
        ["compute", steps] => workloads::compute(steps.parse().unwrap()),
        ["churn", file] => workloads::churn(file),
        ["write", mode, file] => workloads::write(file, mode == "sync"),
        ["read", file] => workloads::read(file),
        [] => measure(&["disk", "cache", "latency", "footprint"]),
        ref parts => measure(parts),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn measure(parts: &[&str]) {
    let measured = async {
        let bench = Bench::start().await;
        for part in parts {
            match *part {
                "disk" => disk::measure(&bench).await,
                "cache" => cache::measure(&bench).await,
                "latency" => latency::measure(&bench).await,
                "footprint" => footprint::measure(&bench).await,
                _ => panic!("expected `disk`, `cache`, `latency`, `footprint` or nothing"),
            }
        }
    };
    // On Ctrl-C everything is dropped, which removes the cgroups.
    tokio::select! {
        () = measured => {}
        _ = tokio::signal::ctrl_c() => {}
    }
}

/// How often the cases take turns: `ROUNDS`, or else `default`.
fn rounds(default: u64) -> u64 {
    std::env::var("ROUNDS").map_or(default, |rounds| rounds.parse().unwrap())
}

/// A directory on a real disk, which the system's temporary one may not be.
fn scratch() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

fn percentile(latencies: &mut [Duration], percent: usize) -> Duration {
    *latencies
        .select_nth_unstable(latencies.len() * percent / 100)
        .1
}
