//! One member, from one version of its kubeconfig: connect, take the Lease, run, and start over.

use std::{
    future::poll_fn,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::FutureExt;
use k8s_openapi::api::{coordination::v1::Lease, core::v1::Secret};
use kube::Api;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::{
    Hub, kubeconfig, kubeconfig_in,
    report::{Phase, Report},
};
use crate::runtime::{
    backoff::Backoff,
    cluster::{Cluster, ClusterOptions},
    describe,
    metrics::Metrics,
    requests::explain,
    tasks::every,
    upstream::connect_in_place_of,
    watch::key_of,
};

const RESTART: Backoff = Backoff {
    first: Duration::from_secs(1),
    slowest: Duration::from_secs(60),
};
/// How often what we already know of a member is looked at, at no cost to it.
const GLANCE_PERIOD: Duration = Duration::from_millis(50);
/// Looks at the member's API server in each lease duration.
const PROBES_PER_LEASE: u32 = 3;

pub struct Member<'a> {
    pub hub: &'a Hub,
    pub secret: Arc<Secret>,
    pub report: &'a Report,
    pub stop: CancellationToken,
}

impl Member<'_> {
    /// Returns once it has been told to stop, and all its tasks have ended.
    pub async fn run(&self) {
        tokio::select! {
            () = self.report.publish(&self.hub.cluster, &self.secret) => {}
            () = self.keep_running() => {}
        }
    }

    async fn keep_running(&self) {
        let config = match kubeconfig::load(kubeconfig_in(&self.secret)).await {
            Ok(config) => config,
            Err(refusal) => {
                self.report.set(Phase::Refused, refusal.to_string());
                return self.stop.cancelled().await;
            }
        };
        self.report.set(Phase::Starting, "connecting");
        let mut failures = 0;
        loop {
            let started = Instant::now();
            let Err(error) = self.attempt(config.clone()).await else {
                return;
            };
            self.report.set(Phase::Failing, describe(&*error));
            if started.elapsed() > RESTART.slowest {
                failures = 0;
            }
            if self
                .stop
                .run_until_cancelled(RESTART.wait(&mut failures))
                .await
                .is_none()
            {
                return;
            }
        }
    }

    /// `Ok` if it was told to stop.
    async fn attempt(&self, config: kube::Config) -> anyhow::Result<()> {
        let settings = &self.hub.settings;
        let options = ClusterOptions {
            election: Some(settings.election.clone()),
            ..ClusterOptions::clone(&self.hub.cluster.options)
        };
        let metrics = metrics(&self.hub.cluster, &self.secret)?;
        let connecting = connect_in_place_of(settings.rival, config, options, metrics);
        let Some(cluster) = self
            .stop
            .run_until_cancelled(connecting)
            .await
            .transpose()?
        else {
            return Ok(());
        };
        let outcome = tokio::select! {
            Err(error) = self.launch(&cluster) => Err(error),
            () = self.observe(&cluster) => Ok(()),
            () = cluster.failed() => Ok(()),
            () = self.stop.cancelled() => Ok(()),
        };
        let stopped = cluster.shut_down().await;
        outcome?;
        Ok(stopped?)
    }

    /// Not before the Lease is ours, since starting writes CRDs.
    async fn launch(&self, cluster: &Cluster) -> anyhow::Result<()> {
        let _unready = cluster.readiness.hold("starting its controllers");
        cluster.leadership.while_leading(async || {}).await;
        let mut launch = (self.hub.settings.launch)(cluster.clone());
        // Building and comparing schemas is long work. Done by a whole fleet at once on the
        // runtime's own threads, it would hold up the webhook and the renewal of every Lease.
        let aside = poll_fn(|context| {
            block_in_place(|| {
                let _alone = self.hub.launching.lock();
                launch.poll_unpin(context)
            })
        });
        (AssertUnwindSafe(aside).catch_unwind().await)
            .unwrap_or_else(|_| Err(anyhow::anyhow!("a controller panicked while starting")))
    }

    /// An outage stops no controller: their caches and histories wait for the member's return.
    async fn observe(&self, cluster: &Cluster) {
        let election = &self.hub.settings.election;
        let leases = Api::<Lease>::default_namespaced(cluster.unlimited_client());
        let state = || (cluster.leadership.is_leader(), cluster.readiness.reasons());
        let started = Instant::now();
        let mut own_name = None;
        loop {
            let was_leading = cluster.leadership.is_leader();
            let lease = leases.get_opt(&election.lease_name).await;
            let seen = state();
            let holder = lease
                .map(|lease| lease?.spec?.holder_identity.filter(|name| !name.is_empty()))
                .map_err(|error| explain(&error));
            if was_leading
                && seen.0
                && let Ok(name) = &holder
            {
                own_name.clone_from(name);
            }
            let holder = holder.map(|name| name.filter(|name| Some(name) != own_name.as_ref()));
            let overdue = started.elapsed() > election.lease_duration;
            let (phase, message) = judge(holder, seen.0, &seen.1, overdue);
            self.report.set(phase, message);

            let changed = async {
                let mut glances = every(GLANCE_PERIOD);
                while state() == seen {
                    glances.tick().await;
                }
            };
            let period = election.lease_duration / PROBES_PER_LEASE;
            let _ = tokio::time::timeout(period, changed).await;
        }
    }
}

/// A new registry with the member's `cluster` label.
pub fn metrics(hub: &Cluster, secret: &Secret) -> prometheus::Result<Metrics> {
    hub.metrics.member(&key_of(secret))
}

/// `holder` is who else has the Lease, or why the member would not say. `overdue` is whether there has
/// been time enough to take a free one.
fn judge(
    holder: Result<Option<String>, String>,
    leading: bool,
    unready: &[Arc<str>],
    overdue: bool,
) -> (Phase, String) {
    match (holder, leading) {
        (Err(error), _) => (Phase::Failing, format!("its API server: {error}")),
        (_, true) if unready.is_empty() => (Phase::Running, "holding its Lease".into()),
        (_, true) => (Phase::Starting, unready.join(", ")),
        (Ok(Some(holder)), false) => (Phase::Standby, format!("its Lease is held by {holder}")),
        (Ok(None), false) if overdue => (
            Phase::Failing,
            "its Lease cannot be taken or renewed: are the operator's namespace and RBAC there?"
                .into(),
        ),
        (Ok(None), false) => (Phase::Starting, "taking its Lease".into()),
    }
}
