//! Nodes whose pods use varying amounts, each with a stand-in for the agent.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::{
    ControlPlane, Operator, binary,
    objects::{NODES, PODS, colocation_node, pod},
    tool,
    usage::{Amounts, GI, Reporter, agent_token, minutes_ago, report},
};

pub const NODE_NAMES: [&str; 3] = ["node-a", "node-b", "node-c"];

/// Each pod's name, node, requests, and usual millicores and GiB.
const SERVICES: [(&str, &str, [&str; 2], Amounts); 5] = [
    ("checkout", "node-a", ["8", "32Gi"], (1500, 9)),
    ("search", "node-a", ["7", "24Gi"], (900, 6)),
    ("database", "node-b", ["12", "56Gi"], (6000, 40)),
    ("api", "node-c", ["8", "24Gi"], (4200, 12)),
    ("cache", "node-c", ["6", "32Gi"], (2500, 22)),
];

pub struct Simulation {
    surging: Arc<AtomicBool>,
    agents: JoinSet<()>,
}

impl Simulation {
    pub async fn create(plane: &ControlPlane) -> Self {
        for name in NODE_NAMES {
            plane
                .api
                .create(NODES, &colocation_node(name, "16", "64Gi"))
                .await;
        }
        for (name, node, [cpu, memory], _) in SERVICES {
            plane
                .api
                .create(
                    PODS,
                    &pod(name, node, json!({"cpu": cpu, "memory": memory})),
                )
                .await;
        }
        Self {
            surging: Arc::default(),
            agents: JoinSet::new(),
        }
    }

    /// Each node sends its last two hours, and then a report every second.
    pub async fn start_reporting(&mut self, plane: &ControlPlane, operator: &Operator) {
        for node in NODE_NAMES {
            let agent =
                Reporter::over_tls(plane, operator, Some(&agent_token(&plane.api, node).await))
                    .await;
            agent
                .send(&(0..120).rev().map(|age| usage(node, age, false)).collect())
                .await;
            let surging = self.surging.clone();
            self.agents.spawn(async move {
                let mut seconds = tokio::time::interval(Duration::from_secs(1));
                loop {
                    seconds.tick().await;
                    agent
                        .try_send(&json!([usage(node, 0, surging.load(Ordering::Relaxed))]))
                        .await;
                }
            });
        }
    }

    /// While it lasts, `checkout` uses all of the CPU that it requested.
    pub fn surge(&self, surging: bool) {
        self.surging.store(surging, Ordering::Relaxed);
    }
}

/// Shell lines that point `kubectl` and `headroom` at the cluster, and `$METRICS` at the operator.
pub fn exports(plane: &ControlPlane, operator: &Operator) -> String {
    let programs = [PathBuf::from(tool("kubectl").get_program()), binary()];
    let [kubectl, headroom] = programs.each_ref().map(|it| it.parent().unwrap().display());
    format!(
        "export KUBECONFIG='{}'\nexport PATH='{kubectl}':'{headroom}':\"$PATH\"\nexport METRICS=http://127.0.0.1:{}/metrics\n",
        plane.admin_kubeconfig().display(),
        operator.metrics_port
    )
}

fn usage(node: &str, age: u64, surging: bool) -> Value {
    let used =
        SERVICES
            .iter()
            .filter(|service| service.1 == node)
            .map(|&(name, _, _, (cpu, memory))| {
                let cpu = if surging && name == "checkout" {
                    8000
                } else {
                    cpu * fastrand::i64(70..=120) / 100
                };
                (name, (cpu, memory * GI * fastrand::i64(95..=100) / 100))
            });
    report(node, minutes_ago(age), &used.collect::<Vec<_>>())
}
