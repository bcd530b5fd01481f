//! The built agent, with the ServiceAccount and the token that `deploy/` gives it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use super::{
    ControlPlane, Metrics, NAMESPACE, Process, eventually, free_port, http_client,
    objects::{NODES, PODS, colocation_node, pod},
};

/// A node as the API server and the agent's volume show it.
pub struct Site {
    pub node: String,
    pub volume: PathBuf,
}

pub struct Agent {
    pub process: Process,
    metrics_port: u16,
    probe_port: u16,
    http: reqwest::Client,
}

impl Site {
    pub async fn create(plane: &ControlPlane, node: &str) -> Self {
        plane
            .api
            .create(NODES, &colocation_node(node, "8", "1Gi"))
            .await;
        let mut own_pod = pod(&format!("agent-{node}"), node, json!({}));
        own_pod["spec"]["serviceAccountName"] = "headroom-agent".into();
        let own_pod = plane
            .api
            .create(&format!("/api/v1/namespaces/{NAMESPACE}/pods"), &own_pod)
            .await;
        let bound = json!({"apiVersion": "v1", "kind": "Pod", "name": own_pod["metadata"]["name"]});
        let request = json!({"audiences": ["colocation.openfuyao.com"], "boundObjectRef": bound});
        let volume = plane.directory().join(node);
        fs::create_dir(&volume).unwrap();
        fs::write(
            volume.join("token"),
            plane.api.token(NAMESPACE, "headroom-agent", request).await,
        )
        .unwrap();
        Self {
            node: node.into(),
            volume,
        }
    }

    /// As kubelet would, once the operator has made the ConfigMap.
    pub async fn mount_ca(&self, plane: &ControlPlane) {
        let path = format!("/api/v1/namespaces/{NAMESPACE}/configmaps/headroom-ca");
        let bundle = eventually("the operator's CA", async || {
            plane.api.get(&path).await["data"]["ca.crt"]
                .as_str()
                .map(String::from)
        });
        fs::write(self.volume.join("ca.crt"), bundle.await).unwrap();
    }

    /// Creates a running pod, and returns its UID. Each container's id is its name.
    pub async fn run_pod(&self, plane: &ControlPlane, pod: &Value) -> String {
        let mut pod = pod.clone();
        pod["spec"]["nodeName"] = self.node.as_str().into();
        let created = plane.api.create(PODS, &pod).await;
        let statuses = |list: &str| {
            let status = |container: &Value| {
                let name = container["name"].as_str().unwrap();
                json!({"name": name, "containerID": format!("runtime://{name}"), "ready": true})
            };
            pod["spec"][list]
                .as_array()
                .into_iter()
                .flatten()
                .map(status)
                .collect::<Vec<_>>()
        };
        let status = json!({
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": "True"}],
            "initContainerStatuses": statuses("initContainers"),
            "containerStatuses": statuses("containers"),
        });
        let path = format!(
            "{PODS}/{}/status",
            pod["metadata"]["name"].as_str().unwrap()
        );
        plane.api.patch(&path, &json!({"status": status})).await;
        created["metadata"]["uid"].as_str().unwrap().into()
    }

    pub async fn spawn_agent(
        &self,
        plane: &ControlPlane,
        cgroups: &Path,
        report_port: u16,
        flags: &[&str],
    ) -> Agent {
        let [metrics_port, probe_port] = [(); 2].map(|()| free_port());
        let mut command = Command::new(&plane.release.binary);
        command
            .args(["agent", "--node", &self.node, "--kubeconfig"])
            .arg(plane.kubeconfig_of("headroom-agent").await)
            .arg("--cgroup-root")
            .arg(cgroups)
            .arg("--ca-file")
            .arg(self.volume.join("ca.crt"))
            .arg("--token-file")
            .arg(self.volume.join("token"))
            .arg(format!("--usage-report-addr=127.0.0.1:{report_port}"))
            .arg(format!("--metrics-bind-address=127.0.0.1:{metrics_port}"))
            .arg(format!("--health-probe-addr=127.0.0.1:{probe_port}"))
            .args(flags);
        let process = plane.spawn(&format!("agent-{probe_port}"), &mut command);
        Agent {
            process,
            metrics_port,
            probe_port,
            http: http_client(""),
        }
    }
}

impl Agent {
    /// Waits until `/readyz` answers with this status and these words.
    pub async fn answers(&mut self, status: u16, words: &str) {
        eventually(&format!("/readyz to say {words:?}"), async || {
            self.process.assert_running();
            let answer = self.get(self.probe_port, "readyz").await;
            answer.filter(|answer| answer.0 == status && answer.1.contains(words))
        })
        .await;
    }

    pub async fn metrics(&self) -> Metrics {
        let scrape = async || self.get(self.metrics_port, "metrics").await;
        Metrics(eventually("the agent's metrics", scrape).await.1)
    }

    /// Waits until the sum of a metric's matching series is `wanted`.
    pub async fn shows(&self, name: &str, labels: &[(&str, &str)], wanted: impl Fn(f64) -> bool) {
        eventually(&format!("{name} {labels:?}"), async || {
            wanted(self.metrics().await.sum(name, labels)).then_some(())
        })
        .await;
    }

    async fn get(&self, port: u16, path: &str) -> Option<(u16, String)> {
        let response = self
            .http
            .get(format!("http://127.0.0.1:{port}/{path}"))
            .send()
            .await
            .ok()?;
        Some((response.status().as_u16(), response.text().await.ok()?))
    }
}
