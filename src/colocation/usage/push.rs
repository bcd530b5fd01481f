//! The server that agents send usage reports and eviction requests to.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Json, Router,
    body::HttpBody,
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::post,
};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, SemaphorePermit};
use tracing::{debug, warn};

use super::{
    auth::{AgentPod, Authenticator},
    forward::Forwarder,
    ingest::Ingest,
    refusal::{Kind, Refusal},
};
use crate::{
    api::report::{EVICTION_PATH, EvictionRequest, MAX_BODY_BYTES, Reply, Report, USAGE_PATH},
    colocation::{
        evictions::{Evictor, NotEvicted},
        offers::Publisher,
    },
    model::state::NodeName,
    runtime::{
        certificates::Certificates,
        cluster::Cluster,
        leadership::Leadership,
        server::{Limits, Server},
        tasks::Tasks,
    },
};

const MAX_CONNECTIONS: usize = 1024;
/// The bodies of all requests under way, together.
const MAX_BUFFERED_BYTES: usize = 8 * MAX_BODY_BYTES;

pub struct PushSettings {
    pub address: SocketAddr,
    /// With it, every request needs a token. Without, the server is plain HTTP and open to all.
    pub tls: Option<ReportTls>,
    pub max_batch: usize,
    pub servers: Tasks,
}

#[derive(Clone)]
pub struct ReportTls {
    pub certificates: Certificates,
    /// A name in the certificate, under which a standby calls the leader.
    pub server_name: String,
}

struct Collector {
    ingest: Ingest,
    publisher: Arc<Publisher>,
    evictor: Arc<Evictor>,
    leadership: Leadership,
    authenticator: Option<Authenticator>,
    forwarder: Forwarder,
    buffer: Semaphore,
    max_batch: usize,
}

enum Received<'a> {
    /// `sender` is the node of the agent's pod, where tokens are in use.
    Here {
        sender: Option<NodeName>,
        body: Bytes,
        _buffered: SemaphorePermit<'a>,
    },
    Forwarded(Response),
}

pub async fn start(
    cluster: &Cluster,
    settings: PushSettings,
    ingest: Ingest,
    publisher: Arc<Publisher>,
    evictor: Arc<Evictor>,
) -> anyhow::Result<()> {
    let limits = Limits {
        connections: MAX_CONNECTIONS,
        ..Limits::default()
    };
    let mut server = Server::bind("usage reports", settings.address)
        .await?
        .limits(limits);
    match &settings.tls {
        Some(tls) => server = server.tls(tls.certificates.server_config()?),
        None => {
            warn!("usage reports need no token: whoever reaches this port can steer the offers")
        }
    }
    let collector = Collector {
        ingest,
        publisher,
        evictor,
        leadership: cluster.leadership.clone(),
        authenticator: settings.tls.is_some().then(|| Authenticator::new(cluster)),
        forwarder: Forwarder::new(settings.tls),
        buffer: Semaphore::new(MAX_BUFFERED_BYTES),
        max_batch: settings.max_batch,
    };
    let routes = Router::new()
        .route(USAGE_PATH, post(usage))
        .route(EVICTION_PATH, post(eviction));
    server.spawn(&settings.servers, routes.with_state(Arc::new(collector)));
    Ok(())
}

async fn usage(State(collector): State<Arc<Collector>>, request: Request) -> Response {
    collector.usage(request).await.unwrap_or_else(|refusal| {
        debug!(cause = refusal.message, "refused a usage report");
        collector
            .ingest
            .reports
            .with_label_values(&[refusal.kind.label()])
            .inc();
        refusal.answer(Reply::default())
    })
}

async fn eviction(State(collector): State<Arc<Collector>>, request: Request) -> Response {
    collector
        .eviction(request)
        .await
        .unwrap_or_else(|refusal| refusal.answer(Reply::default()))
}

impl Collector {
    async fn usage(&self, request: Request) -> Result<Response, Refusal> {
        let (sender, reports) = match self.receive(request).await? {
            Received::Forwarded(answer) => return Ok(answer),
            Received::Here { sender, body, .. } => (sender, parse::<Vec<Report>>(&body)?),
        };
        if reports.len() > self.max_batch {
            return Err(Kind::Oversized
                .because(format!("a batch holds at most {} reports", self.max_batch)));
        }
        let named = reports
            .first()
            .map(|report| NodeName::from(report.node.as_str()));
        let node = named.or_else(|| sender.clone()).unwrap_or_default();
        if reports.iter().any(|report| *report.node != *node) {
            return Err(Kind::Malformed.because("the reports of one batch must be for one node"));
        }
        check_sender(sender.as_deref(), &node)?;
        let (reply, outcome) = self.ingest.accept(&node, reports);
        self.publisher.shrink_at_once(&node);
        Ok(answer(reply, outcome))
    }

    async fn eviction(&self, request: Request) -> Result<Response, Refusal> {
        if self.authenticator.is_none() {
            return Err(Kind::Forbidden.because("evictions need --usage-report-auth=token"));
        }
        let (sender, wanted) = match self.receive(request).await? {
            Received::Forwarded(answer) => return Ok(answer),
            Received::Here { sender, body, .. } => (sender, parse::<EvictionRequest>(&body)?),
        };
        check_sender(sender.as_deref(), &wanted.node)?;
        let outcome = self
            .evictor
            .evict(&wanted)
            .await
            .map_err(|cause| match cause {
                NotEvicted::NotEligible | NotEvicted::DryRun => Kind::NotEvictable.because(cause),
                NotEvicted::Blocked(_) | NotEvicted::Failed(_) => {
                    Kind::EvictionBlocked.because(cause)
                }
            });
        Ok(answer(self.ingest.reply_to(&wanted.node), outcome))
    }

    /// The token is checked before any of the body is read.
    async fn receive(&self, request: Request) -> Result<Received<'_>, Refusal> {
        let (head, body) = request.into_parts();
        let agent = match &self.authenticator {
            Some(authenticator) => Some(authenticator.identify(&head.headers).await?),
            None => None,
        };
        let oversized =
            || Kind::Oversized.because(format!("a body holds at most {MAX_BODY_BYTES} bytes"));
        let size = body.size_hint().exact().unwrap_or(MAX_BODY_BYTES as u64);
        let size = u32::try_from(size)
            .ok()
            .filter(|size| *size as usize <= MAX_BODY_BYTES)
            .ok_or_else(oversized)?;
        let buffered = self
            .buffer
            .acquire_many(size)
            .await
            .map_err(|error| Kind::Unavailable.because(error))?;
        let body = axum::body::to_bytes(body, MAX_BODY_BYTES)
            .await
            .map_err(|_| oversized())?;
        if !self.publisher.is_acting() {
            let leader = self.leadership.leader_address();
            return self
                .forwarder
                .forward(leader, &head, body)
                .await
                .map(Received::Forwarded);
        }
        let sender = agent.map(|agent| self.node_of(&agent)).transpose()?;
        Ok(Received::Here {
            sender,
            body,
            _buffered: buffered,
        })
    }

    /// Kubernetes 1.29 puts no node in a token.
    fn node_of(&self, agent: &AgentPod) -> Result<NodeName, Refusal> {
        let state = self.ingest.state.read();
        let running = state
            .pod(&agent.key)
            .filter(|(_, pod)| pod.uid == agent.uid);
        running
            .map(|(node, _)| node.clone())
            .ok_or_else(|| Kind::Forbidden.because("the token's pod is not on any node"))
    }
}

fn answer(reply: Reply, outcome: Result<(), Refusal>) -> Response {
    match outcome {
        Ok(()) => Json(reply).into_response(),
        Err(refusal) => refusal.answer(reply),
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    serde_json::from_slice(body)
        .map_err(|error| Kind::Malformed.because(format!("the body is not valid: {error}")))
}

fn check_sender(sender: Option<&str>, node: &str) -> Result<(), Refusal> {
    match sender {
        Some(sender) if sender != node => Err(Kind::Forbidden.because(format!(
            "the token is of a pod on {sender:?}, not on {node:?}"
        ))),
        _ => Ok(()),
    }
}
