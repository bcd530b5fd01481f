//! From usage to offers.

mod checkpoints;
mod fail_closed;
mod kubelet;
mod losses;
mod offers;
mod reports;
mod steering;
mod stored;

use serde_json::{Value, json};

use support::{
    objects::{NODES, PODS, colocation_node, pod},
    usage::{Amounts, GI},
    *,
};

/// Nodes have 10 cores and 100 GiB; this is what a tenth of overhead leaves of them.
pub const EMPTY: Amounts = (9000, 90 * GI);

pub const POLICIES: &str = "/apis/colocation.openfuyao.com/v1alpha1/colocationpolicies";

pub fn policy(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "colocation.openfuyao.com/v1alpha1", "kind": "ColocationPolicy", "metadata": {"name": name}, "spec": spec})
}

/// A control plane with the colocation feature's RBAC and these colocation nodes.
pub async fn cluster(nodes: &[&str]) -> ControlPlane {
    let plane = ControlPlane::start().await;
    plane.install(&["colocation"]);
    for name in nodes {
        plane
            .api
            .create(NODES, &colocation_node(name, "10", "100Gi"))
            .await;
    }
    plane
}

/// Takes plain reports, and decides five times a second.
pub const QUICK: [&str; 3] = [
    "--controllers=colocation",
    "--usage-report-auth=none",
    "--be-resource-recommend-period=200ms",
];

pub async fn operator(plane: &ControlPlane, flags: &[&str]) -> Operator {
    Operator::start(plane, &[&QUICK, flags].concat()).await
}

/// The API server holds up each creation for two seconds while a CRD is under five seconds old.
pub async fn checkpoint_crd_to_settle(plane: &ControlPlane) {
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/containercheckpoints.colocation.openfuyao.com";
    let created = plane.api.get(path).await["metadata"]["creationTimestamp"].take();
    let created: jiff::Timestamp = serde_json::from_value(created).unwrap();
    eventually("the CRD to settle", async || {
        (jiff::Timestamp::now().duration_since(created).as_secs() > 6).then_some(())
    })
    .await;
}

/// Requests 4 cores and 40 GiB.
pub async fn add_web_pod(plane: &ControlPlane, name: &str, node: &str) {
    plane
        .api
        .create(
            PODS,
            &pod(name, node, json!({"cpu": "4", "memory": "40Gi"})),
        )
        .await;
}

/// The estimate for steady usage, by the closed formula for a bucket's upper edge.
pub fn estimate((cpu, memory): Amounts) -> Amounts {
    let edge = |value: i64, first: f64| {
        let bucket = (0.05 * value as f64 / first + 1.0).log(1.05).floor();
        (first * (1.05f64.powf(bucket + 1.0) - 1.0) / 0.05) as i64
    };
    (edge(cpu, 10.0), edge(memory, 1e7))
}

/// The offer of a node on which these amounts are charged.
pub fn left_by(charges: &[Amounts]) -> Amounts {
    charges
        .iter()
        .fold(EMPTY, |left, charge| (left.0 - charge.0, left.1 - charge.1))
}

pub fn node_status(be_cpu: i64, be_memory: i64) -> Value {
    let amounts = json!({"kubernetes.io/be-cpu": be_cpu.to_string(), "kubernetes.io/be-memory": be_memory.to_string()});
    json!({"status": {"capacity": amounts, "allocatable": amounts}})
}
