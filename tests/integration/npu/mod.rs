//! The NPU operator, with the real workload controllers, scheduler and garbage collector.
//!
//! Scenarios that share a test share its control plane, and each leaves the cluster as it found it.

mod admission;
mod changes;
mod deletion;
mod first_release;
mod health;
mod ownership;
mod previous_release;
mod rollout;
mod schema;
mod steady;
mod upgrade;
mod upgrade_safety;

use serde_json::{Value, json};

use support::{kubelet::Kubelets, *};

const POLICIES: &str = "/apis/npu.openfuyao.com/v1/npuclusterpolicies";
const POLICY: &str = "/apis/npu.openfuyao.com/v1/npuclusterpolicies/cluster";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const PLUGIN: &str = "/apis/apps/v1/namespaces/kube-system/daemonsets/ascend-device-plugin";
const NODED: &str = "/apis/apps/v1/namespaces/mindx-dl/daemonsets/noded";
const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";
const SCHEDULER: &str = "/apis/apps/v1/namespaces/volcano-system/deployments/volcano-scheduler";
const NFD_LABEL: &str = "feature.node.kubernetes.io/pci-1200_19e5_d802.present";
const SKIP: &str = "npu.openfuyao.com/skip-upgrade";
const STATE: &str = "npu.openfuyao.com/upgrade-state";
/// The components that a node gets by default, sorted.
const ALL: &[&str] = &[
    "device-plugin",
    "driver",
    "mindioacp",
    "mindiotft",
    "noded",
    "npu-exporter",
    "oci-runtime",
];
/// The sections without which no NPU pod runs.
const ESSENTIAL: &[&str] = &["driver", "ociRuntime", "devicePlugin"];
const FLAGS: &[&str] = &["--controllers=npu", "--leader-elect=false"];
const CONTROLLERS: &str =
    "daemonset,deployment,replicaset,garbagecollector,serviceaccount,disruption";

struct Rig {
    operator: Operator,
    kubelets: Kubelets,
    api: Api,
    plane: ControlPlane,
}

impl Rig {
    async fn start() -> Self {
        Self::start_on(Release::this()).await
    }

    async fn start_on(release: Release) -> Self {
        let mut plane = ControlPlane::start().await;
        plane.release = release;
        let operator = Self::install(&plane).await;
        // After the CRD is there, which the garbage collector is slow to discover.
        plane.start_controllers(CONTROLLERS);
        plane.start_scheduler();
        Self {
            operator,
            kubelets: Kubelets::start(&plane).await,
            api: plane.api.clone(),
            plane,
        }
    }

    async fn install(plane: &ControlPlane) -> Operator {
        plane.install(&["npu"]);
        // The operator runs as a process here, so its Deployment would only add pods.
        let deployment = format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments/headroom");
        plane.api.delete(&deployment).await;
        Operator::start(plane, FLAGS).await
    }

    /// Starts a cluster with a control-plane node and these NPU nodes, on which `spec` is Ready.
    async fn ready(spec: Value, nodes: &[&str]) -> Self {
        let rig = Self::start().await;
        rig.kubelets.add_control_plane_node("master").await;
        for node in nodes {
            rig.kubelets.add_npu_node(node, json!({})).await;
        }
        rig.create_policy(spec).await;
        rig.ready_nodes(nodes.len()).await;
        rig
    }

    async fn create_policy(&self, spec: Value) -> Value {
        self.api.create(POLICIES, &policy(spec)).await
    }

    async fn change(&self, spec: Value) {
        self.api.patch(POLICY, &json!({"spec": spec})).await;
    }

    /// Waits for this reason, at the present generation and with `words` in its message.
    async fn reports(&self, reason: &str, words: &str) -> Value {
        let mut status = Value::Null;
        eventually_equals("the policy's status", None, async || {
            let mut policy = self.api.get(POLICY).await;
            status = policy["status"].take();
            let mut conditions = status["conditions"].as_array().into_iter().flatten();
            let verdict = conditions
                .find(|it| it["status"] == "True")
                .unwrap_or(&Value::Null);
            let holds = status["observedGeneration"] == policy["metadata"]["generation"]
                && verdict["reason"] == reason
                && verdict["message"].as_str().unwrap().contains(words);
            (!holds).then(|| format!("wanted {reason} and {words:?}, not {verdict}"))
        })
        .await;
        status
    }

    async fn ready_nodes(&self, count: usize) -> Value {
        eventually_equals("the ready nodes", json!(count), async || {
            self.api.get(POLICY).await["status"]["nodes"]["ready"].take()
        })
        .await;
        self.reports("Reconciled", "").await
    }

    async fn node(&self, name: &str) -> Value {
        self.api.get(&format!("{}/{name}", objects::NODES)).await
    }

    async fn patch_node(&self, name: &str, patch: Value) {
        self.api
            .patch(&format!("{}/{name}", objects::NODES), &patch)
            .await;
    }

    async fn label(&self, node: &str, key: &str, value: Option<&str>) {
        self.patch_node(node, json!({"metadata": {"labels": {key: value}}}))
            .await;
    }

    async fn pods_on(&self, node: &str) -> Vec<Value> {
        self.api
            .list(&format!("/api/v1/pods?fieldSelector=spec.nodeName={node}"))
            .await
    }

    /// The UIDs of a node's pods, which show whether any has been replaced.
    async fn pod_uids(&self, node: &str) -> Vec<Value> {
        self.pods_on(node)
            .await
            .iter()
            .map(|it| it["metadata"]["uid"].clone())
            .collect()
    }

    /// Whether a pod of the default namespace is there, and not being deleted.
    async fn has_pod(&self, name: &str) -> bool {
        let pod = self.api.get(&format!("{}/{name}", objects::PODS)).await;
        pod.is_object() && pod["metadata"]["deletionTimestamp"].is_null()
    }

    /// Also prompts a pass, which would otherwise notice only after some seconds.
    async fn delete_pod(&self, name: &str) {
        self.api.delete(&format!("{}/{name}", objects::PODS)).await;
        self.label("master", "stirred", Some(&fastrand::u32(..).to_string()))
            .await;
    }

    async fn has_event(&self, subject: &str, reason: &str, words: &str) {
        eventually(&format!("the Event {reason} about {subject}"), async || {
            self.api
                .events(subject, reason)
                .await
                .into_iter()
                .find(|it| it.contains(words))
        })
        .await;
    }

    async fn has_metric(&self, name: &str, labels: &[(&str, &str)], value: f64) {
        eventually_equals(name, value, async || {
            self.operator.metrics().await.sum(name, labels)
        })
        .await;
    }

    /// Waits until the node has the pods of exactly these components, sorted by name.
    async fn runs(&self, node: &str, components: &[&str]) {
        eventually_equals(
            &format!("the pods on {node}"),
            components.join(" "),
            async || {
                let pods = self.pods_on(node).await;
                let names = pods.iter().filter_map(|it| {
                    it["metadata"]["labels"]["npu.openfuyao.com/component"].as_str()
                });
                let mut names: Vec<_> = names.collect();
                names.sort_unstable();
                names.join(" ")
            },
        )
        .await;
    }

    async fn shows(&self, path: &str, pointer: &str, expected: Value) {
        eventually_equals(&format!("{pointer} of {path}"), expected, async || {
            self.api
                .get(path)
                .await
                .pointer(pointer)
                .cloned()
                .unwrap_or_default()
        })
        .await;
    }

    async fn reconciles(&self) -> f64 {
        self.operator
            .metrics()
            .await
            .sum("headroom_npu_reconciles_total", &[])
    }

    /// Makes the operator go over everything a few times, by changing a label that means nothing.
    async fn stir(&self, node: &str) {
        for _ in 0..3 {
            let before = self.reconciles().await;
            self.label(node, "stirred", Some(&fastrand::u32(..).to_string()))
                .await;
            eventually("a reconcile", async || {
                (self.reconciles().await > before).then_some(())
            })
            .await;
        }
    }

    /// `kill -9`, and a new process.
    async fn crash(&mut self) {
        self.operator.process.signal(Signal::KILL);
        self.operator.process.exited().await;
        self.operator = Operator::start(&self.plane, FLAGS).await;
    }
}

fn policy(spec: Value) -> Value {
    json!({"apiVersion": "npu.openfuyao.com/v1", "kind": "NPUClusterPolicy", "metadata": {"name": "cluster"}, "spec": spec})
}

/// A spec in which only these sections are managed.
fn only(managed: &[&str]) -> Value {
    let sections = "driver ociRuntime devicePlugin trainer nodeD vccontroller vcscheduler clusterd rscontroller exporter mindiotft mindioacp";
    let managed = |section| (section, json!({"managed": managed.contains(&section)}));
    sections.split(' ').map(managed).collect()
}

fn npu_pod(name: &str, node: &str) -> Value {
    let mut pod = objects::pod(name, node, json!({}));
    pod["spec"]["containers"][0]["resources"] = json!({"limits": {"huawei.com/Ascend910": "1"}});
    pod
}

/// An NPU pod that runs to completion, which an upgrade waits for.
fn npu_job(name: &str, node: &str) -> Value {
    objects::merged(
        npu_pod(name, node),
        json!({"spec": {"restartPolicy": "Never"}}),
    )
}
