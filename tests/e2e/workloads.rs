//! Busybox pods, as a user would write them.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use support::objects::{PODS, merged};

pub const MIB: i64 = 1 << 20;
pub const BE: Option<&str> = Some("BE");
pub const REST: &str = "exec sleep 1d";
pub const SPIN: &str = "while :; do :; done";

/// Fills a buffer at once, and blocks on writing it out.
pub fn hold(mebibytes: u32) -> String {
    format!("mkfifo /dev/pipe; exec dd if=/dev/zero bs={mebibytes}M count=1 1<>/dev/pipe")
}

/// Fills a buffer at once, and exits.
pub fn burst(mebibytes: u32) -> String {
    format!("exec dd if=/dev/zero of=/dev/null bs={mebibytes}M count=1")
}

pub fn small() -> Value {
    json!({"requests": {"cpu": "10m", "memory": "16Mi"}})
}

pub fn container(name: &str, script: &str, resources: Value) -> Value {
    json!({"name": name, "image": "busybox:e2e", "command": ["sh", "-c", script], "resources": resources})
}

pub fn pod(name: &str, level: Option<&str>, script: &str, resources: Value) -> Value {
    let annotations = level.map(|level| json!({"openfuyao.com/qos-level": level}));
    json!({
        "metadata": {"name": name, "labels": {"name": name}, "annotations": annotations},
        "spec": {
            "containers": [container("app", script, resources)],
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
        },
    })
}

pub fn with_spec(pod: Value, spec: Value) -> Value {
    merged(pod, json!({"spec": spec}))
}

impl Cluster {
    pub async fn create(&self, pod: &Value) {
        self.plane.api.create(PODS, pod).await;
    }

    pub async fn create_job(&self, pod: &Value) {
        let job = json!({"metadata": {"name": pod["metadata"]["name"]}, "spec": {"backoffLimit": 0, "template": pod}});
        self.plane
            .api
            .create("/apis/batch/v1/namespaces/default/jobs", &job)
            .await;
    }
}
