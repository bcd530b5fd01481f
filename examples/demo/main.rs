//! `make demo`: the operator on a real control plane, with simulated nodes.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a panic is how the demo fails"
)]

mod colocation;
mod npu;
mod sharing;

use support::{ControlPlane, Operator};
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main]
async fn main() {
    let mut terminate = signal(SignalKind::terminate()).unwrap();
    // Whichever ends first drops the demo, which stops its processes and removes its files.
    tokio::select! {
        () = demo() => {}
        _ = tokio::signal::ctrl_c() => {}
        _ = terminate.recv() => {}
    }
    println!("\nStopped everything and cleaned up.");
}

async fn demo() {
    println!("Starting etcd, kube-apiserver, kube-scheduler and headroom on loopback.");
    let mut plane = ControlPlane::start().await;
    plane.start_scheduler();
    plane.start_controllers("job");
    plane.install(&["colocation", "webhook", "npu"]);
    let flags = ["--be-resource-recommend-period=1s", "--fair-share"];
    let operator = Operator::start_with_webhook(&plane, &flags).await;

    let _simulation = colocation::show(&plane, &operator).await;
    sharing::show(&plane).await;
    npu::show(&mut plane).await;

    if std::env::var("KEEP").is_ok_and(|keep| !matches!(keep.as_str(), "" | "0")) {
        println!("\nThe cluster stays up until Ctrl-C. For docs/tutorial.md, in another terminal:");
        print!("{}", support::simulation::exports(&plane, &operator));
        std::future::pending::<()>().await;
    }
}
