//! `headroom run`

use std::{net::SocketAddr, num::NonZeroU32, sync::Arc, time::Duration};

use anyhow::ensure;
use tracing::{info, warn};

use super::{
    colocation,
    connection::ConnectionFlags,
    controllers::Controller,
    diagnostics::DiagnosticsFlags,
    grafana,
    ignored::IgnoredByRun,
    members, npu,
    process::{LogFlags, termination},
    serving::{Serving, ServingFlags},
    sharing::SharingFlags,
    values::{Listen, Switch, dns_label, per_second, period},
    webhook,
};
use crate::{
    api::keys::{DEFAULT_NAMESPACE, DRY_RUN_LEASE, MANAGER},
    colocation::sharing::{Ledger, Rules},
    model::state::SharedState,
    runtime::{
        client::Rate,
        cluster::{Cluster, ClusterOptions, Election},
        heap,
        metrics::Metrics,
        tasks::Tasks,
        upstream::{self, Upstream},
        version,
    },
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// The features to run
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = "colocation,webhook,npu",
        value_name = "LIST"
    )]
    #[arg(action = clap::ArgAction::Set)]
    pub controllers: Vec<Controller>,
    /// Holds the Lease, checkpoints and certificates
    #[arg(long, default_value = DEFAULT_NAMESPACE, value_parser = dns_label, value_name = "NAME")]
    pub namespace: String,
    /// Work out and explain offers, but change no Node, pod, workload or checkpoint. It writes
    /// NodeHeadrooms, two CRDs of ours, a Lease of its own and, for tokens, its certificate. The
    /// webhook, NPU and Grafana controllers don't start
    #[arg(long, switch = false)]
    pub dry_run: bool,
    /// Write although a Deployment has the name of one of openFuyao's operators
    #[arg(long, switch = false)]
    ignore_upstream: bool,
    /// Create and update the CRDs. With false, they must already be there
    #[arg(long, switch = true)]
    manage_crds: bool,
    /// Write only while holding the Lease. Turn it off only for a single replica
    #[arg(long, switch = true)]
    leader_elect: bool,
    /// How long a standby waits for a leader that has died
    #[arg(long, default_value = "15s", value_parser = period, value_name = "DURATION")]
    leader_elect_lease_duration: Duration,
    /// API requests a second
    #[arg(long, visible_alias = "qps", default_value = "200", value_parser = per_second, value_name = "RATE")]
    rest_config_qps: f64,
    /// API requests in a burst
    #[arg(
        long,
        visible_alias = "burst",
        default_value = "400",
        value_name = "COUNT"
    )]
    rest_config_burst: NonZeroU32,
    /// Longest time between two evaluations of what is cached, and before an edit inside Grafana is repaired. It never causes a relist
    #[arg(long, visible_alias = "resync-period", default_value = "120s", value_parser = period, value_name = "DURATION")]
    pub cache_sync_period: Duration,
    /// Serves /metrics; 0 is off
    #[arg(long, default_value = ":8080", value_name = "ADDRESS")]
    metrics_bind_address: Listen,
    #[command(flatten)]
    diagnostics: DiagnosticsFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    serving: ServingFlags,
    #[command(flatten)]
    pub colocation: colocation::ColocationFlags,
    #[command(flatten)]
    webhook: webhook::WebhookFlags,
    #[command(flatten)]
    pub sharing: SharingFlags,
    #[command(flatten)]
    pub npu: npu::NpuFlags,
    #[command(flatten)]
    grafana: grafana::GrafanaFlags,
    #[command(flatten)]
    members: members::MembersFlags,
    #[command(flatten)]
    log: LogFlags,
    #[command(flatten)]
    ignored: IgnoredByRun,
}

impl Flags {
    pub async fn run(self: Box<Self>) -> anyhow::Result<()> {
        self.log.start();
        self.ignored.warn();
        ensure!(
            self.leader_elect_lease_duration >= Duration::from_secs(1),
            "--leader-elect-lease-duration must be at least 1s"
        );
        self.colocation.validate()?;
        let rules = self.sharing_rules();
        ensure!(
            rules.gates || !rules.fair_share || self.dry_run,
            "--fair-share needs scheduling gates: run the webhook and colocation, or pass --scheduling-gates"
        );
        let terminated = termination()?;
        let options = self.cluster_options(
            self.colocation
                .report_address()
                .filter(|_| self.runs(Controller::Colocation)),
        );
        let config = self.connection.config().await?;
        let metrics = Metrics::for_process()?;
        let cluster =
            upstream::connect_in_place_of(self.rival_manager(), config, options, metrics).await?;
        let servers = Tasks::default();
        servers.spawn("heap trimming", heap::trim_periodically());
        let flags = Arc::<Self>::from(self);
        let outcome = tokio::select! {
            Err(error) = flags.start(&cluster, &servers) => Err(error),
            () = cluster.failed() => Ok(Duration::ZERO),
            () = servers.stopping() => Ok(Duration::ZERO),
            () = terminated => Ok(flags.serving.shutdown_delay),
        };
        info!("shutting down");
        let _unready = cluster.readiness.hold("shutting down");
        let lingering = tokio::time::sleep(*outcome.as_ref().unwrap_or(&Duration::ZERO));
        let (stopped, ()) = tokio::join!(cluster.shut_down(), lingering);
        let served = servers.stop().await;
        outcome?;
        Ok(stopped.and(served)?)
    }

    /// Whether a feature is on. A dry run leaves out those that can't work without writing.
    pub fn runs(&self, controller: Controller) -> bool {
        self.controllers.contains(&controller)
            && (!self.dry_run || matches!(controller, Controller::Colocation | Controller::Members))
    }

    /// `upstream`, if a feature of ours would fight it.
    fn rival(&self, upstream: Upstream, features: &[Controller]) -> Option<Upstream> {
        let same_job = features.iter().any(|feature| self.runs(*feature));
        (same_job && !self.dry_run && !self.ignore_upstream).then_some(upstream)
    }

    pub fn rival_manager(&self) -> Option<Upstream> {
        self.rival(
            Upstream::MANAGER,
            &[Controller::Colocation, Controller::Webhook],
        )
    }

    pub fn rival_npu_operator(&self) -> Option<Upstream> {
        self.rival(Upstream::NPU_OPERATOR, &[Controller::Npu])
    }

    fn sharing_rules(&self) -> Rules {
        (self.sharing).rules(self.runs(Controller::Colocation) && self.runs(Controller::Webhook))
    }

    pub fn election(&self, report_address: Option<SocketAddr>) -> Election {
        let lease_name = if self.dry_run { DRY_RUN_LEASE } else { MANAGER }.into();
        Election {
            lease_name,
            lease_duration: self.leader_elect_lease_duration,
            report_address,
        }
    }

    pub fn cluster_options(&self, report_address: Option<SocketAddr>) -> ClusterOptions {
        ClusterOptions {
            namespace: self.namespace.clone(),
            rate: Rate {
                per_second: self.rest_config_qps,
                burst: self.rest_config_burst,
            },
            election: self.leader_elect.then(|| self.election(report_address)),
            dry_run: self.dry_run,
            manage_crds: self.manage_crds,
        }
    }

    async fn start(self: &Arc<Self>, cluster: &Cluster, servers: &Tasks) -> anyhow::Result<()> {
        let _unready = cluster.readiness.hold("starting");
        info!(version = env!("CARGO_PKG_VERSION"), controllers = ?self.controllers, "starting");
        self.diagnostics
            .serve(
                self.metrics_bind_address.0,
                &cluster.metrics,
                &cluster.readiness,
                servers,
            )
            .await?;

        version::warn_if_untested(&cluster.client).await;
        for left_out in self
            .controllers
            .iter()
            .filter(|controller| !self.runs(**controller))
        {
            warn!(controller = ?left_out, "not started in a dry run");
        }
        let mut serving = Serving::new(self.serving.clone(), &self.namespace, servers.clone());
        let state = SharedState::default();
        let ledger = Ledger::new(self.sharing_rules()).watch(cluster);
        let missed_levels = match self.runs(Controller::Webhook) {
            true => Some(
                self.webhook
                    .start(cluster, &state, &ledger, &mut serving)
                    .await?,
            ),
            false => None,
        };
        if self.runs(Controller::Colocation) {
            self.colocation
                .start(
                    cluster,
                    &state,
                    &ledger,
                    missed_levels,
                    &mut serving,
                    self.cache_sync_period,
                )
                .await?;
        } else if missed_levels.is_some() {
            crate::colocation::watch_without_offers(cluster, &state, &ledger, missed_levels);
        }
        if self.runs(Controller::Npu) {
            let server = Some(serving.webhook_server(cluster).await?);
            self.npu
                .start(
                    cluster,
                    server,
                    self.cache_sync_period,
                    self.rival_npu_operator(),
                )
                .await?;
        }
        if self.runs(Controller::Grafana) {
            self.grafana.start(cluster, self.cache_sync_period).await?;
        }
        if self.runs(Controller::Members) {
            self.members.start(cluster, self.clone()).await?;
        }
        Ok(())
    }
}
