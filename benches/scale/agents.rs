//! Every node's agent: a report over a new TLS connection, with its own token.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use serde_json::{Map, json};

use crate::population::{PODS_PER_NODE, Pod, node_name};
use support::{ControlPlane, NAMESPACE, Operator, http_client, usage::minutes_ago};

pub struct Agents {
    http: reqwest::Client,
    report_url: String,
    webhook_url: String,
    tokens: Vec<String>,
    /// The pods before this one have been replaced.
    pub oldest_pod: AtomicUsize,
}

/// How long requests took; `None` for one that was refused.
pub type Latencies = Vec<Option<Duration>>;

impl Agents {
    pub async fn new(plane: &ControlPlane, operator: &Operator, nodes: usize) -> Self {
        let token = async |node| {
            let pod = json!({"apiVersion": "v1", "kind": "Pod", "name": format!("agent-{node}")});
            plane
                .api
                .token(
                    NAMESPACE,
                    "headroom-agent",
                    json!({"audiences": ["colocation.openfuyao.com"], "boundObjectRef": pod}),
                )
                .await
        };
        let authority = plane
            .api
            .get(&format!(
                "/api/v1/namespaces/{NAMESPACE}/configmaps/headroom-ca"
            ))
            .await;
        Self {
            http: http_client(authority["data"]["ca.crt"].as_str().unwrap()),
            report_url: format!(
                "https://127.0.0.1:{}/v1/metrics/usage",
                operator.report_port
            ),
            webhook_url: format!("https://127.0.0.1:{}/mutate", operator.webhook_port),
            tokens: stream::iter(0..nodes)
                .map(token)
                .buffered(4)
                .collect()
                .await,
            oldest_pod: AtomicUsize::new(0),
        }
    }

    /// Each node reports once, spread evenly over `period`.
    pub async fn report(&self, period: Duration) -> Latencies {
        paced(self.tokens.len(), period, |node| self.report_of(node)).await
    }

    /// Twenty admission requests a second.
    pub async fn admit(&self, period: Duration) -> Latencies {
        let pod = json!({"metadata": {"annotations": {"openfuyao.com/qos-level": "BE"}}, "spec": {"containers": [{"name": "app"}]}});
        let review = json!({"request": {"uid": "1", "kind": {"kind": "Pod"}, "namespace": "ns0", "operation": "CREATE", "object": pod}});
        paced(20 * period.as_secs() as usize, period, |_| {
            self.http.post(&self.webhook_url).json(&review)
        })
        .await
    }

    fn report_of(&self, node: usize) -> reqwest::RequestBuilder {
        let (nodes, oldest) = (self.tokens.len(), self.oldest_pod.load(Ordering::Relaxed));
        let usage = |pod| {
            let used = json!({"cpu": format!("{}m", Pod(pod).millicores()), "memory": format!("{}Mi", fastrand::u32(500..600))});
            (Pod(pod).key(), json!({"app": used}))
        };
        let containers: Map<_, _> = (oldest + node..)
            .step_by(nodes)
            .take(PODS_PER_NODE)
            .map(usage)
            .collect();
        let report = json!({"node": node_name(node), "timestamp": minutes_ago(0), "containers": containers, "agent": {"enforcing": true}});
        self.http
            .post(&self.report_url)
            .bearer_auth(&self.tokens[node])
            .header("connection", "close")
            .json(&[report])
    }
}

async fn paced(
    count: usize,
    period: Duration,
    request: impl Fn(usize) -> reqwest::RequestBuilder,
) -> Latencies {
    let start = tokio::time::Instant::now();
    let send = async |index: usize| {
        tokio::time::sleep_until(start + period.mul_f64((index + 1) as f64 / count as f64)).await;
        let (request, sent) = (request(index), Instant::now());
        request
            .send()
            .await
            .and_then(reqwest::Response::error_for_status)
            .ok()
            .map(|_| sent.elapsed())
    };
    stream::iter(0..count)
        .map(send)
        .buffer_unordered(64)
        .collect()
        .await
}
