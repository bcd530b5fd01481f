//! Sharing among namespaces, with the real scheduler and quota controller.

mod fallback;
mod quotas;
mod shares;

use serde_json::{Value, json};

use crate::colocation::{QUICK, cluster};
use support::{
    objects::{NODES, colocation_node, merged, pod},
    usage::{GI, Reporter, minutes_ago, report},
    *,
};

const GATE: &str = "colocation.openfuyao.com/room";

struct Scene {
    operator: Operator,
    plane: ControlPlane,
    flags: Vec<&'static str>,
}

impl Scene {
    /// Empty nodes that offer these cores, and the namespaces `a` and `b`.
    async fn start(nodes: &[(&str, i64)], flags: &[&'static str]) -> Self {
        let mut plane = cluster(&[]).await;
        plane.install(&["webhook"]);
        plane.start_scheduler();
        plane.start_controllers("resourcequota,clusterrole-aggregation");
        let own = [
            "--controllers=colocation,webhook",
            "--overhead=0",
            "--cpu-target=1",
        ];
        let flags = [&QUICK, &own, flags].concat();
        let operator = Operator::start_with_webhook(&plane, &flags).await;
        let scene = Self {
            operator,
            plane,
            flags,
        };
        for namespace in ["a", "b"] {
            scene.plane.api.create_namespace(namespace).await;
        }
        for (name, cores) in nodes {
            scene.add_node(name, *cores).await;
        }
        scene
    }

    async fn add_node(&self, name: &str, cores: i64) {
        let node = colocation_node(name, &cores.to_string(), "100Gi");
        self.plane.api.create(NODES, &node).await;
        self.plane
            .api
            .expect_offer(name, (0, 0), "NeverReported")
            .await;
        self.report(name, 0).await;
        self.offers(name, 1000 * cores).await;
    }

    /// Reports that a pod which we don't know uses these cores.
    async fn report(&self, node: &str, cores: i64) {
        let usage = report(node, minutes_ago(0), &[("unknown", (1000 * cores, 0))]);
        Reporter::plain(&self.operator).send(&json!([usage])).await;
    }

    async fn offers(&self, node: &str, millicores: i64) {
        let offered = async || Some(self.plane.api.offer(node).await?.0);
        eventually_equals("an offer", Some(millicores), offered).await;
    }

    /// `key` is `namespace/name`.
    async fn try_submit(&self, key: &str, cores: i64, patch: Value) -> Result<Value, String> {
        let (namespace, name) = key.split_once('/').unwrap();
        let plain = pod(
            name,
            "",
            json!({"cpu": cores.to_string(), "memory": GI.to_string()}),
        );
        let level = json!({"metadata": {"annotations": {"openfuyao.com/qos-level": "BE"}}});
        let pod = merged(merged(plain, level), patch);
        self.plane.api.try_create(&pods(namespace), &pod).await
    }

    async fn submit(&self, key: &str, cores: i64) {
        self.try_submit(key, cores, json!({})).await.unwrap();
    }

    /// Creates one-core pods, all at once.
    async fn burst(&self, prefix: &str, count: usize, patch: &Value) -> Vec<Value> {
        let submit = async |index| {
            let key = format!("{prefix}-{index}");
            self.try_submit(&key, 1, patch.clone()).await.unwrap()
        };
        futures::future::join_all((0..count).map(submit)).await
    }

    /// The names of the pods that are past the gate, once each is bound.
    async fn running(&self, namespace: &str) -> Vec<String> {
        let bound = async || {
            let pods = self.plane.api.list(&pods(namespace)).await;
            let released = pods
                .iter()
                .filter(|pod| pod["spec"]["schedulingGates"].is_null());
            let name = |pod: &Value| {
                pod["spec"]["nodeName"]
                    .as_str()
                    .and(pod["metadata"]["name"].as_str())
                    .map(String::from)
            };
            released.map(name).collect()
        };
        eventually("bindings", bound).await
    }

    async fn runs(&self, namespace: &str, count: usize) {
        let running = async || self.running(namespace).await.len();
        eventually_equals(&format!("the pods of {namespace}"), count, running).await;
    }

    /// Waits until the pod has been told that it waits for this reason.
    async fn waits(&self, key: &str, reason: &str) {
        eventually_equals(key, Some(reason.to_owned()), async || {
            let pod = self.plane.api.get(&path(key)).await;
            let note = pod["metadata"]["annotations"]["colocation.openfuyao.com/waiting"].as_str();
            Some(note?.split_once(':')?.0.to_owned())
        })
        .await;
    }

    async fn finish(&self, key: &str) {
        let done = json!({"status": {"phase": "Succeeded"}});
        self.plane
            .api
            .patch(&format!("{}/status", path(key)), &done)
            .await;
        self.plane.api.delete(&path(key)).await;
    }

    async fn quota(&self, namespace: &str, millicores: &str) -> String {
        let quotas = format!("/api/v1/namespaces/{namespace}/resourcequotas");
        let hard = json!({"requests.kubernetes.io/be-cpu": millicores, "pods": "99"});
        let quota = json!({"metadata": {"name": "batch"}, "spec": {"hard": hard}});
        self.plane.api.create(&quotas, &quota).await;
        let path = format!("{quotas}/batch");
        eventually("both controllers", async || {
            let status = self.plane.api.get(&path).await["status"].take();
            (status["used"].as_object()?.len() == 2).then_some(())
        })
        .await;
        path
    }

    fn explain(&self, kubeconfig: &std::path::Path, arguments: &str) -> String {
        let line = format!("explain --kubeconfig={} {arguments}", kubeconfig.display());
        printed(headroom(&Vec::from_iter(line.split(' ')))).unwrap()
    }
}

fn pods(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/pods")
}

fn path(key: &str) -> String {
    let (namespace, name) = key.split_once('/').unwrap();
    format!("{}/{name}", pods(namespace))
}
