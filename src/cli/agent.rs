//! `headroom agent`

use std::{net::SocketAddr, num::NonZeroU16, path::PathBuf, time::Duration};

use reqwest::Url;
use tracing::info;

use super::{
    connection::ConnectionFlags,
    diagnostics::DiagnosticsFlags,
    ignored::IgnoredByAgent,
    process::{self, LogFlags, termination},
    values::{Listen, Switch, duration, period},
};
use crate::{
    agent::{self, Endpoint, Host, Options, Settings},
    api::text::is_name,
    model::{limits::Limits, units::Share},
    runtime::{client, metrics::Metrics, probes::Readiness, tasks::Tasks},
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// The node that this agent runs on
    #[arg(long, env = "NODE", value_parser = node_name, value_name = "NAME")]
    node: String,
    /// Where the node's cgroups are mounted
    #[arg(long, default_value = "/sys/fs/cgroup", value_name = "DIRECTORY")]
    cgroup_root: PathBuf,
    /// Where procfs is mounted. A container's own shows all that is read: memory, disks and journals
    #[arg(long, default_value = "/proc", value_name = "DIRECTORY")]
    procfs: PathBuf,
    /// Where sysfs is mounted. A container's own shows all that is read: CPUs and block devices
    #[arg(long, default_value = "/sys", value_name = "DIRECTORY")]
    sysfs: PathBuf,
    /// Measure and report, but write to no cgroup and evict nothing. It logs whom it would evict, and with -v=4 each limit. The node gets no new room
    #[arg(long, switch = false)]
    dry_run: bool,
    /// Share of the node's CPU up to which BE pods may fill it. A ColocationPolicy's agent.cpuTarget overrides it
    #[arg(long, default_value = "0.9", value_name = "SHARE")]
    cpu_target: Share,
    /// Share of the node's memory above which BE pods are evicted. A ColocationPolicy's agent.memoryWatermark overrides it
    #[arg(long, default_value = "0.9", value_name = "SHARE")]
    memory_watermark: Share,
    /// How long BE pods may be starved of CPU before some are evicted; 0s is for ever. A ColocationPolicy's agent.cpuStarvationSeconds overrides it
    #[arg(long, default_value = "5m", value_parser = duration, value_name = "DURATION")]
    cpu_starvation: Duration,
    /// Throttle BE pods on a disk while other pods suffer from them there. A ColocationPolicy's agent.diskControl overrides it
    #[arg(long, switch = true)]
    disk_control: bool,
    /// Keep the page cache of BE pods from pushing out that of other pods. A ColocationPolicy's agent.pageCacheControl overrides it
    #[arg(long, switch = true)]
    page_cache_control: bool,
    /// Cut the CPU of BE pods below --cpu-target while other pods wait for a CPU; needs cgroup v2. A ColocationPolicy's agent.cpuWaitControl overrides it
    #[arg(long, switch = true)]
    cpu_wait_control: bool,
    /// Least time between two rounds of evictions for one cause
    #[arg(long, default_value = "10s", value_parser = duration, value_name = "DURATION")]
    eviction_cooldown: Duration,
    /// The operator, as host:port. With http:// in front there is no TLS and no token, for an operator with --usage-report-auth=none
    #[arg(long, default_value = "colocation-manager.openfuyao-colocation.svc:8091", value_parser = operator_url, value_name = "ADDRESS")]
    usage_report_addr: Url,
    /// The authorities that sign the operator's certificate. Read again for each request
    #[arg(long, default_value = "/var/run/headroom/ca.crt", value_name = "FILE")]
    ca_file: PathBuf,
    /// A ServiceAccount token that is bound to the agent's pod. Read again for each request
    #[arg(long, default_value = "/var/run/headroom/token", value_name = "FILE")]
    token_file: PathBuf,
    /// Time between two usage reports, in whole seconds
    #[arg(long, default_value = "60s", value_parser = period, value_name = "DURATION")]
    metrics_scrape_period: Duration,
    /// Reports that are kept while the operator is away
    #[arg(long, default_value = "120", value_name = "COUNT")]
    reports_buf_cap: NonZeroU16,
    /// Serves /metrics; 0 is off
    #[arg(long, default_value = ":8900", value_name = "ADDRESS")]
    metrics_bind_address: Listen,
    /// Replaces the port of --metrics-bind-address
    #[arg(long, value_name = "PORT")]
    exporter_port: Option<u16>,
    /// false turns /metrics off
    #[arg(long, switch = true)]
    enable_include_exporter: bool,
    #[command(flatten)]
    diagnostics: DiagnosticsFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    log: LogFlags,
    #[command(flatten)]
    ignored: IgnoredByAgent,
}

/// It goes into a field selector.
fn node_name(text: &str) -> Result<String, &'static str> {
    is_name(text)
        .then(|| text.into())
        .ok_or("expected a node's name: lower-case letters, digits, dashes and dots")
}

fn operator_url(text: &str) -> Result<Url, &'static str> {
    let scheme = if text.contains("://") { "" } else { "https://" };
    let bare = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str() == url.origin().ascii_serialization() + "/"
    };
    (format!("{scheme}{text}").parse().ok().filter(bare))
        .ok_or("expected host:port or http://host:port")
}

impl Flags {
    pub fn run(self) -> anyhow::Result<()> {
        process::block_on(self.run_until_terminated())
    }

    async fn run_until_terminated(self) -> anyhow::Result<()> {
        self.log.start();
        self.ignored.warn();
        let terminated = termination()?;
        let client = client::unlimited(self.connection.config().await?)?;
        let (metrics, readiness, tasks) = (
            Metrics::for_process()?,
            Readiness::default(),
            Tasks::default(),
        );
        info!(
            version = env!("CARGO_PKG_VERSION"),
            node = self.node,
            dry_run = self.dry_run,
            "starting"
        );
        agent::start(client, self.options(), &metrics, &readiness, &tasks)?;
        let served = self
            .diagnostics
            .serve(self.metrics_address(), &metrics, &readiness, &tasks)
            .await;
        if served.is_ok() {
            tokio::select! {
                () = terminated => info!("shutting down; the limits of BE pods stay"),
                () = tasks.stopping() => {}
            }
        }
        tasks.stop().await?;
        Ok(served?)
    }

    fn options(&self) -> Options {
        Options {
            node: self.node.as_str().into(),
            cgroup_root: self.cgroup_root.clone(),
            host: Host {
                procfs: self.procfs.clone(),
                sysfs: self.sysfs.clone(),
            },
            operator: Endpoint {
                url: self.usage_report_addr.clone(),
                ca_file: self.ca_file.clone(),
                token_file: self.token_file.clone(),
            },
            report_period: self.metrics_scrape_period,
            buffered_reports: self.reports_buf_cap.get().into(),
            defaults: Settings {
                limits: Limits {
                    cpu_target: self.cpu_target,
                    memory_watermark: self.memory_watermark,
                },
                cpu_starvation: self.cpu_starvation,
                eviction_cooldown: self.eviction_cooldown,
                disk_control: self.disk_control,
                page_cache_control: self.page_cache_control,
                cpu_wait_control: self.cpu_wait_control,
                allocatable_memory: None,
                confirmed: false,
            },
            dry_run: self.dry_run,
        }
    }

    fn metrics_address(&self) -> Option<SocketAddr> {
        let mut address = self
            .metrics_bind_address
            .0
            .filter(|_| self.enable_include_exporter)?;
        address.set_port(self.exporter_port.unwrap_or(address.port()));
        Some(address)
    }
}
