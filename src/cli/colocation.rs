//! Colocation: its flags and wiring.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};

use super::{
    serving::Serving,
    tuning::TuningFlags,
    values::{Listen, Switch, per_second, period},
};
pub use crate::colocation::crds;
use crate::{
    colocation::{
        self, CheckpointSettings, KubeletAccess, PushSettings, ReportTls, ScrapeSettings, Settings,
        UsageSource,
        sharing::{Ledger, Rules},
    },
    model::state::SharedState,
    runtime::cluster::Cluster,
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Usage")]
pub struct ColocationFlags {
    /// Where usage comes from
    #[arg(long, value_enum, default_value = "push")]
    usage_source: Source,
    /// Where agents send usage reports
    #[arg(long, default_value = ":8091", value_name = "ADDRESS")]
    usage_report_addr: Listen,
    /// How agents prove which node they are on
    #[arg(long, value_enum, default_value = "token")]
    usage_report_auth: Auth,
    /// Where other replicas reach this one [default: the address of --usage-report-addr]
    #[arg(long, env = "POD_IP", value_name = "IP")]
    advertise_address: Option<IpAddr>,
    /// Most reports in one request
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..), value_name = "COUNT")]
    total_usage_buf_capacity: u32,
    /// How kubelets are reached
    #[arg(long, value_enum, default_value = "api-server")]
    kubelet_access: Access,
    /// With direct access, accept a kubelet certificate that the cluster's CA didn't sign
    #[arg(long, switch = false)]
    kubelet_insecure_tls: bool,
    /// How often kubelets are scraped
    #[arg(long, default_value = "60s", value_parser = period, value_name = "DURATION")]
    metrics_scrape_period: Duration,
    /// How often histories without a sample for eight days are dropped
    #[arg(long, default_value = "1h", value_parser = period, value_name = "DURATION")]
    aggregate_state_gc_interval: Duration,

    #[command(flatten)]
    tuning: TuningFlags,
    /// How often every offer is worked out
    #[arg(long, default_value = "30s", value_parser = period, value_name = "DURATION")]
    be_resource_recommend_period: Duration,
    /// Longest time between two evaluations of the cached nodes. It matters only below the period
    #[arg(long, default_value = "5m", value_parser = period, value_name = "DURATION")]
    refresh_nodes_interval: Duration,
    /// Longest time between two evaluations of the cached pods. The same
    #[arg(long, default_value = "2m", value_parser = period, value_name = "DURATION")]
    refresh_pods_interval: Duration,

    #[command(flatten)]
    checkpoints: CheckpointFlags,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Checkpoints")]
struct CheckpointFlags {
    /// Save and delete checkpoints. They are loaded either way
    #[arg(long, switch = true)]
    use_checkpoint: bool,
    /// How often a round of saves begins
    #[arg(long, default_value = "5m", value_parser = period, value_name = "DURATION")]
    save_checkpoint_period: Duration,
    /// Checkpoint writes a second
    #[arg(long, default_value = "20", value_parser = per_second, value_name = "RATE")]
    checkpoint_qps: f64,
    /// How often the checkpoints of pods that are gone are looked for
    #[arg(long, default_value = "15m", value_parser = period, value_name = "DURATION")]
    checkpoint_gc_interval: Duration,
    #[arg(long, hide = true)]
    parallel_save_node_count: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Source {
    /// Agents send it
    Push,
    /// The operator scrapes kubelets
    Kubelet,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Auth {
    /// With their pod's token, over TLS
    Token,
    /// They don't: plain HTTP, for openFuyao's agents
    None,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Access {
    /// Through the API server; needs `nodes/proxy`
    ApiServer,
    /// At each node's address; needs `nodes/metrics`
    Direct,
}

impl ColocationFlags {
    pub fn validate(&self) -> anyhow::Result<()> {
        let stale_after = self.tuning.tuning()?.stale_after;
        match self.usage_source {
            Source::Push => drop(self.listen_address()?),
            Source::Kubelet => ensure!(
                self.metrics_scrape_period < stale_after,
                "--metrics-scrape-period must be below --stale-after"
            ),
        }
        if self.checkpoints.parallel_save_node_count.is_some() {
            tracing::warn!(
                "--parallel-save-node-count has no effect: --checkpoint-qps sets the rate of saves"
            );
        }
        Ok(())
    }

    /// Where a standby finds this replica's report server.
    pub fn report_address(&self) -> Option<SocketAddr> {
        let mut address = self
            .usage_report_addr
            .0
            .filter(|_| self.usage_source == Source::Push)?;
        if address.ip().is_unspecified() {
            address.set_ip(self.advertise_address.unwrap_or(Ipv4Addr::LOCALHOST.into()));
        }
        Some(address)
    }

    pub async fn start(
        &self,
        cluster: &Cluster,
        state: &SharedState,
        ledger: &Arc<Ledger>,
        observer: Option<colocation::PodObserver>,
        serving: &mut Serving,
        resync: Duration,
    ) -> anyhow::Result<()> {
        let source = match (self.usage_source, self.kubelet_access) {
            (Source::Push, _) => UsageSource::Push(self.push_settings(cluster, serving)?),
            (Source::Kubelet, Access::ApiServer) => self.scraping(KubeletAccess::ApiServer),
            (Source::Kubelet, Access::Direct) => self.scraping(KubeletAccess::Direct {
                verify_certificate: !self.kubelet_insecure_tls,
            }),
        };
        colocation::start(
            cluster,
            state,
            ledger,
            observer,
            self.settings(resync)?,
            source,
        )
        .await
    }

    /// A member's agents can't reach us, so its usage is scraped through its API server.
    pub async fn start_member(
        &self,
        cluster: &Cluster,
        rules: Rules,
        resync: Duration,
    ) -> anyhow::Result<()> {
        colocation::start(
            cluster,
            &SharedState::default(),
            &Ledger::new(rules).watch(cluster),
            None,
            self.settings(resync)?,
            self.scraping(KubeletAccess::ApiServer),
        )
        .await
    }

    fn listen_address(&self) -> anyhow::Result<SocketAddr> {
        self.usage_report_addr
            .0
            .context("--usage-source=push needs a --usage-report-addr other than 0")
    }

    fn push_settings(
        &self,
        cluster: &Cluster,
        serving: &mut Serving,
    ) -> anyhow::Result<PushSettings> {
        let tls = match self.usage_report_auth {
            Auth::Token => Some(ReportTls {
                certificates: serving.certificates(cluster)?,
                server_name: serving.service_host(),
            }),
            Auth::None => None,
        };
        let max_batch = self.total_usage_buf_capacity as usize;
        Ok(PushSettings {
            address: self.listen_address()?,
            tls,
            max_batch,
            servers: serving.servers.clone(),
        })
    }

    fn scraping(&self, access: KubeletAccess) -> UsageSource {
        UsageSource::Kubelet(ScrapeSettings {
            access,
            period: self.metrics_scrape_period,
        })
    }

    fn settings(&self, resync: Duration) -> anyhow::Result<Settings> {
        let checkpoints = &self.checkpoints;
        Ok(Settings {
            tuning: self.tuning.tuning()?,
            // A pass evaluates every cached node and pod, which is all that a refresh asks for.
            recommend_period: (self.be_resource_recommend_period.min(resync))
                .min(self.refresh_nodes_interval)
                .min(self.refresh_pods_interval),
            history_gc_interval: self.aggregate_state_gc_interval,
            checkpoints: checkpoints.use_checkpoint.then_some(CheckpointSettings {
                save_period: checkpoints.save_checkpoint_period,
                gc_interval: checkpoints.checkpoint_gc_interval,
                writes_per_second: checkpoints.checkpoint_qps,
            }),
        })
    }
}
