//! The admission webhook, called by a real API server.

mod certificates;
mod later;
mod operation;
mod pods;
mod profiles;
mod workloads;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use support::{
    ControlPlane, Operator, eventually, http_client,
    objects::{self, PODS, merged},
};

const LEVEL: &str = "openfuyao.com/qos-level";
const RECORD: &str = "openfuyao.com/extender-resource-cfg";
const BE_CPU: &str = "kubernetes.io/be-cpu";
const BE_MEMORY: &str = "kubernetes.io/be-memory";
const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1";
const ONLY_WEBHOOK: &str = "--controllers=webhook";

async fn start(flags: &[&str]) -> (ControlPlane, Operator) {
    let plane = ControlPlane::start().await;
    plane.install(&["webhook"]);
    let operator = Operator::start_with_webhook(&plane, &[&[ONLY_WEBHOOK], flags].concat()).await;
    (plane, operator)
}

/// A pod that asks for 500m and 256Mi.
fn ordinary(name: &str) -> Value {
    objects::pod(name, "", json!({"cpu": "500m", "memory": "256Mi"}))
}

fn at_level(level: &str, pod: Value) -> Value {
    merged(pod, json!({"metadata": {"annotations": {LEVEL: level}}}))
}

/// The pod as it would be stored in the `default` namespace, or the refusal.
async fn admit(plane: &ControlPlane, pod: &Value) -> Result<Value, String> {
    let dry_run = format!("{PODS}?dryRun=All");
    plane.api.try_create(&dry_run, pod).await
}

/// `kind` is `mutating` or `validating`.
fn configuration(kind: &str) -> String {
    format!("{CONFIGURATIONS}/{kind}webhookconfigurations/colocation-manager-webhook")
}

/// The authorities that the API server trusts. A replica can be ready before they are registered.
pub async fn ca_bundle(plane: &ControlPlane) -> String {
    let encoded = eventually("a caBundle", async || {
        let stored = plane.api.get(&configuration("mutating")).await;
        (stored["webhooks"][0]["clientConfig"]["caBundle"].as_str()).map(String::from)
    })
    .await;
    String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

pub fn review(operation: &str, namespace: &str, pod: &Value) -> Value {
    json!({"request": {
        "uid": "1",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "operation": operation,
        "namespace": namespace,
        "object": pod,
        "oldObject": (operation == "UPDATE").then_some(pod),
    }})
}

/// Sends `review` straight to a replica, on a new connection that trusts only `ca_bundle`.
async fn call(
    operator: &Operator,
    ca_bundle: &str,
    review: &Value,
) -> reqwest::Result<reqwest::Response> {
    let url = format!("https://127.0.0.1:{}/mutate", operator.webhook_port);
    http_client(ca_bundle).post(url).json(review).send().await
}
