//! The built binary, run as the ServiceAccount that `deploy/` gives it.

use std::{
    path::PathBuf,
    process::{Command, Output},
};

use serde_json::json;

use super::{ControlPlane, Process, eventually, free_port, http_client, objects};

pub fn binary() -> PathBuf {
    // Cargo tells tests and benchmarks where it is. An example is one directory below it.
    std::env::var_os("CARGO_BIN_EXE_headroom").map_or_else(
        || {
            std::env::current_exe()
                .unwrap()
                .parent()
                .unwrap()
                .with_file_name("headroom")
        },
        PathBuf::from,
    )
}

/// Runs a command that ends by itself.
pub fn headroom(arguments: &[&str]) -> Output {
    Command::new(binary()).args(arguments).output().unwrap()
}

/// Its standard output if it succeeded, and its standard error if not.
pub fn printed(output: Output) -> Result<String, String> {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() {
        Ok(text(output.stdout))
    } else {
        Err(text(output.stderr))
    }
}

pub struct Operator {
    pub process: Process,
    pub metrics_port: u16,
    pub probe_port: u16,
    pub report_port: u16,
    pub webhook_port: u16,
    http: reqwest::Client,
}

impl Operator {
    /// Starts a replica and waits until it is ready.
    pub async fn start(plane: &ControlPlane, flags: &[&str]) -> Self {
        let mut operator = Self::spawn(plane, flags).await;
        operator.ready().await;
        operator
    }

    /// Starts a replica with `--webhook-url` pointing at it, and waits until the API server calls
    /// it. Needs `deploy/webhook` installed, and this replica to become the leader.
    pub async fn start_with_webhook(plane: &ControlPlane, flags: &[&str]) -> Self {
        let port = free_port();
        let url = format!("--webhook-url=https://127.0.0.1:{port}");
        let mut operator = Self::spawn_on(plane, port, &[&[url.as_str()], flags].concat()).await;
        operator.ready().await;
        webhook_answers(plane).await;
        operator
    }

    /// `flags` override the loopback ports and the kubeconfig that are set here.
    pub async fn spawn(plane: &ControlPlane, flags: &[&str]) -> Self {
        Self::spawn_on(plane, free_port(), flags).await
    }

    /// Like [`Self::spawn`], with the webhook on a port that the caller has chosen.
    pub async fn spawn_on(plane: &ControlPlane, webhook_port: u16, flags: &[&str]) -> Self {
        let [metrics_port, probe_port, report_port] = [(); 3].map(|()| free_port());
        let mut command = Command::new(&plane.release.binary);
        command
            .args(["run", "--kubeconfig"])
            .arg(plane.kubeconfig_of("headroom").await)
            .arg(format!("--metrics-bind-address=127.0.0.1:{metrics_port}"))
            .arg(format!("--health-probe-addr=127.0.0.1:{probe_port}"))
            .arg(format!("--usage-report-addr=127.0.0.1:{report_port}"))
            .arg("--webhook-bind-address=127.0.0.1")
            .arg(format!("--webhookPort={webhook_port}"))
            .args(flags);
        let process = plane.spawn(&format!("headroom-{probe_port}"), &mut command);
        Self {
            process,
            metrics_port,
            probe_port,
            report_port,
            webhook_port,
            http: http_client(""),
        }
    }

    pub async fn ready(&mut self) {
        eventually("the operator to be ready", async || {
            self.process.assert_running();
            self.probe("/readyz")
                .await
                .filter(|(status, _)| *status == 200)
        })
        .await;
    }

    /// The status and body; `None` if nothing answers.
    pub async fn probe(&self, path: &str) -> Option<(u16, String)> {
        let response = self
            .http
            .get(format!("http://127.0.0.1:{}{path}", self.probe_port))
            .send()
            .await
            .ok()?;
        Some((response.status().as_u16(), response.text().await.ok()?))
    }

    pub async fn metrics(&self) -> Metrics {
        let response = self
            .http
            .get(format!("http://127.0.0.1:{}/metrics", self.metrics_port))
            .send()
            .await
            .unwrap();
        Metrics(response.error_for_status().unwrap().text().await.unwrap())
    }

    pub async fn is_leader(&self) -> bool {
        self.metrics().await.sum("headroom_leader", &[]) == 1.0
    }

    pub async fn leading(&self) {
        eventually("the operator to lead", async || {
            self.is_leader().await.then_some(())
        })
        .await;
    }
}

/// Waits until a BE pod gets through both webhook configurations, converted.
async fn webhook_answers(plane: &ControlPlane) {
    let pod = objects::merged(
        objects::pod("webhook-probe", "", json!({})),
        json!({"metadata": {"annotations": {"openfuyao.com/qos-level": "BE"}}}),
    );
    let dry_run = format!("{}?dryRun=All", objects::PODS);
    eventually("the API server to call the webhook", async || {
        let admitted = plane.api.try_create(&dry_run, &pod).await.ok()?;
        (admitted["spec"]["priorityClassName"] == "priority-be").then_some(())
    })
    .await;
}

/// A scrape, as text.
pub struct Metrics(pub String);

impl Metrics {
    /// The sum of the series of `name` that have all these labels; 0 if there is none.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let has = |series: &str, (key, value): &(&str, &str)| {
            ["{", ","]
                .iter()
                .any(|before| series.contains(&format!("{before}{key}=\"{value}\"")))
        };
        (self.0.lines().filter_map(|line| line.rsplit_once(' ')))
            .filter(|(series, _)| {
                series.split('{').next() == Some(name)
                    && labels.iter().all(|label| has(series, label))
            })
            .fold(0.0, |sum, (_, value)| sum + value.parse::<f64>().unwrap())
    }

    /// Requests that could change something, on one resource (such as `nodes/status`) or, with
    /// `None`, on all but the Lease.
    pub fn writes(&self, resource: Option<&str>) -> f64 {
        let writes = |labels: &[(&str, &str)]| {
            let name = "headroom_api_requests_total";
            self.sum(name, labels) - self.sum(name, &[labels, &[("method", "GET")]].concat())
        };
        match resource {
            Some(resource) => writes(&[("resource", resource)]),
            None => writes(&[]) - writes(&[("resource", "leases")]),
        }
    }
}
