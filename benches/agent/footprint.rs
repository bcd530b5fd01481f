//! The agent's own memory and CPU with 100 pods, half of them BE.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Bench;
use support::objects::{be_pod, merged, pod};

const PODS: usize = 100;
const CONTAINERS: [&str; 2] = ["app", "proxy"];
/// One report, six reconciles and two scrapes.
const HALF_WINDOW: Duration = Duration::from_secs(30);

pub async fn measure(bench: &Bench) {
    let (directory, mut processes) = (bench.plane.directory(), Vec::new());
    for index in 0..PODS {
        let name = format!("pod-{index}");
        let (class, pod) = match index % 2 {
            0 => ("besteffort", be_pod(&name, "", 10, 16 << 20)),
            _ => ("burstable", pod(&name, "", json!({"cpu": "10m"}))),
        };
        let uid = bench
            .site
            .run_pod(&bench.plane, &with_containers(pod))
            .await;
        let group = bench.cgroups.pod(class, &uid);
        group.child("sandbox");
        for container in CONTAINERS {
            let workload = [
                "churn",
                &format!("{}/{name}-{container}", directory.display()),
            ];
            processes.push(
                group
                    .child(container)
                    .run(&workload, &directory.join("churn.log")),
            );
        }
    }

    let agent = bench.start_agent().await;
    let (start, before) = (Instant::now(), agent.process.cpu_seconds());
    for _ in 0..2 {
        tokio::time::sleep(HALF_WINDOW).await;
        let metrics = agent.metrics().await;
        assert_eq!(
            metrics.sum("headroom_agent_be_pods", &[]),
            (PODS / 2) as f64
        );
        assert_eq!(metrics.sum("headroom_agent_enforcing", &[]), 1.0);
    }
    let percent = (agent.process.cpu_seconds() - before) / start.elapsed().as_secs_f64() * 100.0;
    println!(
        "\nWith {PODS} pods of {} containers the agent takes {percent:.2}% of a core, and a peak RSS of {:.1} MiB, of which {:.1} MiB is not the mapped binary.",
        CONTAINERS.len(),
        agent.process.mebibytes("VmHWM"),
        agent.process.mebibytes("RssAnon"),
    );
}

fn with_containers(mut pod: Value) -> Value {
    let template = pod["spec"]["containers"][0].take();
    let named = |name| merged(template.clone(), json!({"name": name}));
    pod["spec"]["containers"] = CONTAINERS.map(named).to_vec().into();
    pod
}
