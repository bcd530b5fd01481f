//! The agent's line to the operator: reports and eviction requests out, guidance back.

mod client;
mod outbox;

use std::{sync::Arc, time::Duration};

pub use client::Endpoint;
use http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tracing::{info, warn};

use self::{
    client::{Client, Unsent},
    outbox::Outbox,
};
use super::{eviction::Answer, metrics::AgentMetrics};
use crate::{
    api::report::{EVICTION_PATH, EvictionCause, EvictionRequest, Guidance, Report, USAGE_PATH},
    runtime::{backoff::Backoff, describe, tasks::Tasks},
};

const RETRY: Backoff = Backoff {
    first: Duration::from_millis(500),
    slowest: Duration::from_secs(15),
};
/// More than the pods of any node.
const MAX_EVICTIONS: usize = 1024;
/// How often the operator is told of a kill before it is too late to matter: about a minute's worth.
const KILL_ATTEMPTS: u32 = 8;

/// None of its methods waits for the network.
pub struct Uplink {
    shared: Arc<Shared>,
    evictions: mpsc::Sender<EvictionRequest>,
    kills: mpsc::Sender<EvictionRequest>,
    answers: mpsc::Receiver<(String, Answer)>,
}

struct Shared {
    outbox: Mutex<Outbox>,
    reported: Notify,
    guidance: Mutex<Option<Guidance>>,
    metrics: AgentMetrics,
}

impl Uplink {
    pub fn start(
        endpoint: Endpoint,
        capacity: usize,
        metrics: AgentMetrics,
        tasks: &Tasks,
    ) -> Self {
        let shared = Arc::new(Shared {
            outbox: Mutex::new(Outbox::new(capacity)),
            reported: Notify::new(),
            guidance: Mutex::default(),
            metrics,
        });
        let (evictions, requests) = mpsc::channel(MAX_EVICTIONS);
        let (answered, answers) = mpsc::channel(MAX_EVICTIONS);
        let (kills, to_tell) = mpsc::channel(MAX_EVICTIONS);
        let [for_reports, for_evictions, for_kills] =
            [(); 3].map(|()| Client::new(endpoint.clone()));
        tasks.spawn("kills", send_kills(for_kills, to_tell));
        tasks.spawn("reports", shared.clone().send_reports(for_reports));
        let sending = (shared.clone()).send_evictions(for_evictions, requests, answered);
        tasks.spawn("evictions", sending);
        Self {
            shared,
            evictions,
            kills,
            answers,
        }
    }

    /// The operator's latest, which stands while it is away.
    pub fn guidance(&self) -> Option<Guidance> {
        self.shared.guidance.lock().clone()
    }

    pub fn report(&self, report: &Report) {
        match serde_json::to_vec(report) {
            Ok(json) => self
                .shared
                .change_outbox("dropped", |outbox| outbox.push(json.into())),
            Err(error) => warn!(%error, "cannot encode a report"),
        }
        self.shared.reported.notify_one();
    }

    pub fn evict(&self, request: EvictionRequest) {
        // News of a kill races the pod's end, so it never waits behind an eviction.
        let is_kill = request.cause == EvictionCause::MemoryCeiling;
        let queue = if is_kill {
            &self.kills
        } else {
            &self.evictions
        };
        if queue.try_send(request).is_err() {
            warn!("too many evictions wait for the operator");
        }
    }

    /// A pod's UID, and what came of the request to evict it.
    pub async fn next_answer(&mut self) -> (String, Answer) {
        match self.answers.recv().await {
            Some(answer) => answer,
            None => std::future::pending().await,
        }
    }
}

impl Shared {
    /// `change` returns how many reports left, which are counted under `result`.
    fn change_outbox(&self, result: &str, change: impl FnOnce(&mut Outbox) -> u64) {
        let mut outbox = self.outbox.lock();
        self.metrics
            .reports
            .with_label_values(&[result])
            .inc_by(change(&mut outbox));
        self.metrics.reports_buffered.set(outbox.waiting() as f64);
    }

    /// The first batch is empty, and only fetches the guidance.
    async fn send_reports(self: Arc<Self>, mut client: Client) {
        let mut failures = 0;
        loop {
            let batch = self.outbox.lock().batch();
            let (status, reply) = match client.post(USAGE_PATH, batch.body).await {
                Ok(answer) => answer,
                Err(error) => {
                    warn!(
                        error = describe(&error),
                        "cannot report, and will try again"
                    );
                    RETRY.wait(&mut failures).await;
                    continue;
                }
            };
            failures = 0;
            let accepted = status.is_success() && reply.code == 0;
            if !accepted {
                warn!(%status, reason = reply.msg, "the operator refused a report");
            }
            let result = if accepted { "sent" } else { "refused" };
            self.change_outbox(result, |outbox| outbox.remove_until(batch.end));
            if let Some(guidance) = reply.guidance {
                self.metrics.show_offer(guidance.offer);
                *self.guidance.lock() = Some(guidance);
            }
            while self.outbox.lock().waiting() == 0 {
                self.reported.notified().await;
            }
        }
    }

    async fn send_evictions(
        self: Arc<Self>,
        mut client: Client,
        mut requests: mpsc::Receiver<EvictionRequest>,
        answers: mpsc::Sender<(String, Answer)>,
    ) {
        let mut round = Vec::new();
        while requests.recv_many(&mut round, MAX_EVICTIONS).await > 0 {
            let mut reachable = true;
            for request in round.drain(..) {
                // Behind one timeout after another, a request would outlive its reason.
                let answer = if reachable {
                    ask(&mut client, &request).await
                } else {
                    Answer::Failed
                };
                reachable = answer != Answer::Failed;
                let result = match answer {
                    Answer::Evicted => "evicted",
                    Answer::Refused => "refused",
                    Answer::Failed => "failed",
                };
                let labels = [request.cause.as_str(), result];
                self.metrics
                    .eviction_requests
                    .with_label_values(&labels)
                    .inc();
                // Nobody listens once the agent is stopping.
                let _ = answers.send((request.uid, answer)).await;
            }
        }
    }
}

async fn send_kills(mut client: Client, mut kills: mpsc::Receiver<EvictionRequest>) {
    while let Some(kill) = kills.recv().await {
        let (body, mut failures) = (serde_json::to_vec(&kill).unwrap_or_default(), 0);
        for _ in 0..KILL_ATTEMPTS {
            let Err(error) = client.post(EVICTION_PATH, body.clone()).await else {
                break;
            };
            warn!(
                kill.namespace,
                kill.pod,
                error = describe(&error),
                "cannot report a kill"
            );
            RETRY.wait(&mut failures).await;
        }
    }
}

/// Whether the operator tried to evict the pod, and failed or ran out of time.
fn concerns_the_pod(error: &Unsent) -> bool {
    match error {
        Unsent::NotNow(status, _) => {
            status.is_server_error() && *status != StatusCode::SERVICE_UNAVAILABLE
        }
        Unsent::Transfer(error) => error.is_timeout() && !error.is_connect(),
        Unsent::File(..) | Unsent::Body(_) => false,
    }
}

async fn ask(client: &mut Client, request: &EvictionRequest) -> Answer {
    let (namespace, pod, message) = (&request.namespace, &request.pod, &request.message);
    let body = serde_json::to_vec(request).unwrap_or_default();
    match client.post(EVICTION_PATH, body).await {
        Ok((status, _)) if status.is_success() => {
            info!(namespace, pod, reason = message, "evicted");
            Answer::Evicted
        }
        Ok((status, reply)) => {
            warn!(namespace, pod, %status, reason = reply.msg, "an eviction was refused");
            Answer::Refused
        }
        Err(error) => {
            warn!(
                namespace,
                pod,
                error = describe(&error),
                "an eviction failed"
            );
            if concerns_the_pod(&error) {
                Answer::Refused
            } else {
                Answer::Failed
            }
        }
    }
}
