//! The handle on one cluster from which every feature starts.

use std::sync::Arc;

use kube::{Api, Client};
use prometheus::{IntCounterVec, core::Collector};
use tokio::sync::Semaphore;

pub use super::election::{Election, is_held};
use super::{
    client::{self, Gate, Rate},
    clock::Clock,
    election::Elector,
    events::Events,
    leadership::{Leadership, Role},
    metrics::Metrics,
    probes::Readiness,
    snapshot::Snapshot,
    tasks::{TaskFailure, Tasks},
};

#[derive(Clone, Debug)]
pub struct ClusterOptions {
    /// Holds the Lease, checkpoints and certificates.
    pub namespace: String,
    pub rate: Rate,
    /// `None` makes this replica the leader without asking.
    pub election: Option<Election>,
    pub dry_run: bool,
    pub manage_crds: bool,
}

#[derive(Clone)]
pub struct Cluster {
    pub options: Arc<ClusterOptions>,
    /// For a direct connection to something else that trusts the same credentials.
    pub config: Arc<kube::Config>,
    /// Rate-limited. It refuses to write unless this replica leads.
    pub client: Client,
    /// Like `client` and within its rate, but it goes ahead of the requests that wait there.
    pub urgent_client: Client,
    pub clock: Clock,
    pub leadership: Leadership,
    pub metrics: Metrics,
    pub events: Events,
    pub readiness: Readiness,
    pub tasks: Tasks,
    pub(super) lists: IntCounterVec,
    gate: Gate,
    /// Outlives `tasks`, so that their last writes still happen under the Lease.
    election: Tasks,
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("cannot build an API client")]
    Client(#[from] kube::Error),
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
}

impl Cluster {
    /// Starts to contend for the Lease. End it with [`Self::shut_down`].
    pub fn connect(
        config: kube::Config,
        options: ClusterOptions,
        metrics: Metrics,
    ) -> Result<Self, ConnectError> {
        let leadership = Leadership::new(match options.election {
            Some(_) => Role::Standby { leader: None },
            None => Role::Leader {
                term: 0,
                until: None,
            },
        });
        let gate = Gate {
            transport: client::transport(config.clone())?,
            limiter: Some(Arc::new(options.rate.limiter())),
            line: Some(Arc::new(Semaphore::new(1))),
            fence: Some(leadership.clone()),
            requests: metrics.counters(
                "headroom_api_requests_total",
                "Requests to the API server.",
                &["method", "resource", "code"],
            )?,
        };
        metrics.register(leader_gauge(leadership.clone())?)?;

        let identity = identity();
        let client = gate.clone().into_client(&options.namespace);
        let urgent_client = Gate {
            line: None,
            ..gate.clone()
        }
        .into_client(&options.namespace);
        let tasks = Tasks::default();
        let events = Events::start(client.clone(), &identity, options.dry_run, &tasks);
        let election = Tasks::default();
        if let Some(settings) = options.election.clone() {
            // A backlog of other requests must never delay a renewal.
            let unqueued = Gate {
                limiter: None,
                fence: None,
                ..gate.clone()
            };
            let leases = Api::default_namespaced(unqueued.into_client(&options.namespace));
            let elector = Elector::new(leases, settings, identity, leadership.clone());
            election.spawn_graceful("election", elector.run(election.clone()));
        }
        Ok(Self {
            options: Arc::new(options),
            config: Arc::new(config),
            client,
            urgent_client,
            clock: Clock::default(),
            leadership,
            lists: metrics.counters(
                "headroom_lists_total",
                "Complete lists that a cache has taken in.",
                &["resource"],
            )?,
            metrics,
            events,
            readiness: Readiness::default(),
            tasks,
            gate,
            election,
        })
    }

    /// A client that a standby may write with too, for the few requests that every replica makes.
    /// It has a rate limit of its own.
    pub fn unfenced_client(&self) -> Client {
        let limiter = Some(Arc::new(self.options.rate.limiter()));
        Gate {
            limiter,
            line: None,
            fence: None,
            ..self.gate.clone()
        }
        .into_client(&self.options.namespace)
    }

    /// A client that bypasses the rate limit, for reads whose caller bounds them by itself.
    pub fn unlimited_client(&self) -> Client {
        Gate {
            limiter: None,
            ..self.gate.clone()
        }
        .into_client(&self.options.namespace)
    }

    /// Runs `work` as a supervised task, anew for each term as leader.
    pub fn spawn_while_leading<F>(
        &self,
        name: &'static str,
        work: impl FnMut() -> F + Send + 'static,
    ) where
        F: Future<Output = ()> + Send,
    {
        let leadership = self.leadership.clone();
        self.tasks
            .spawn(name, async move { leadership.while_leading(work).await });
    }

    /// Resolves when a task has died. [`Self::shut_down`] then says which.
    pub async fn failed(&self) {
        tokio::select! {
            () = self.tasks.stopping() => {}
            () = self.election.stopping() => {}
        }
    }

    /// Ends every task, then releases the Lease.
    pub async fn shut_down(&self) -> Result<(), TaskFailure> {
        let work = self.tasks.stop().await;
        work.and(self.election.stop().await)
    }
}

fn leader_gauge(leadership: Leadership) -> prometheus::Result<impl Collector> {
    Snapshot::gauges(
        "headroom_leader",
        "1 while this replica holds the Lease.",
        &[],
        move |gauges| {
            gauges.add(&[], f64::from(u8::from(leadership.is_leader())));
        },
    )
}

/// Unique to this process, so that a restarted container never inherits its own Lease.
fn identity() -> String {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "headroom".into());
    format!("{host}_{:016x}", fastrand::u64(..))
}
