//! The released agent on real cgroups, with a real API server and operator but no kubelet.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a panic is how a benchmark fails"
)]

mod cgroups;
mod footprint;
mod latency;
mod workloads;

use crate::cgroups::Subtree;
use support::{
    ControlPlane, Operator,
    agent::{Agent, Site},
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
        Self {
            operator,
            site,
            plane,
            cgroups: Subtree::create(),
        }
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
        [] => measure(true, true),
        ["latency"] => measure(true, false),
        ["footprint"] => measure(false, true),
        _ => panic!("expected `latency`, `footprint` or nothing"),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn measure(latency: bool, footprint: bool) {
    let measured = async {
        let bench = Bench::start().await;
        if latency {
            latency::measure(&bench).await;
        }
        if footprint {
            footprint::measure(&bench).await;
        }
    };
    // On Ctrl-C everything is dropped, which removes the cgroups.
    tokio::select! {
        () = measured => {}
        _ = tokio::signal::ctrl_c() => {}
    }
}
