//! The node side: reports usage, and limits, throttles and evicts BE pods.

mod cgroup;
mod decide;
mod enforcer;
mod health;
mod meter;
mod metrics;
mod node;
mod pod;
mod pods;
mod report;
mod spec;
mod ticks;
mod uplink;
mod watch;

use std::{path::PathBuf, time::Duration};

use compact_str::CompactString;
use kube::Client;
use tokio::runtime::Handle;
pub use uplink::Endpoint;

use self::{enforcer::Enforcer, metrics::AgentMetrics, uplink::Uplink};
use crate::{
    api::agent_settings::AgentSettings,
    model::units::Share,
    runtime::{metrics::Metrics, probes::Readiness, tasks::Tasks},
};

pub struct Options {
    pub node: CompactString,
    pub cgroup_root: PathBuf,
    pub operator: Endpoint,
    pub report_period: Duration,
    pub buffered_reports: usize,
    pub defaults: Settings,
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub cpu_target: Share,
    pub memory_watermark: Share,
    /// Zero never evicts.
    pub cpu_starvation: Duration,
    pub eviction_cooldown: Duration,
}

impl Settings {
    fn with(self, policy: &AgentSettings) -> Self {
        let starvation = policy
            .cpu_starvation_seconds
            .map(|seconds| Duration::from_secs(seconds.into()));
        Self {
            cpu_target: policy.cpu_target.unwrap_or(self.cpu_target),
            memory_watermark: policy.memory_watermark.unwrap_or(self.memory_watermark),
            cpu_starvation: starvation.unwrap_or(self.cpu_starvation),
            ..self
        }
    }
}

/// Stopping `tasks` leaves every limit as it is.
pub fn start(
    client: Client,
    options: Options,
    metrics: &Metrics,
    readiness: &Readiness,
    tasks: &Tasks,
) -> prometheus::Result<()> {
    let metrics = AgentMetrics::register(metrics, &options.node)?;
    let uplink = Uplink::start(
        options.operator.clone(),
        options.buffered_reports,
        metrics.clone(),
        tasks,
    );
    let pods = watch::pods_on(&options.node, &client);
    let enforcer = Enforcer::new(options, uplink, pods.status, metrics, readiness.clone());
    let group = tasks.clone();
    // On a thread of its own: lowering a memory limit blocks while the kernel reclaims.
    let thread = tokio::task::spawn_blocking(move || {
        Handle::current().block_on(async {
            tokio::select! {
                () = enforcer.run(pods.changes) => {}
                () = group.stopping() => {}
            }
        });
    });
    tasks.spawn_graceful("enforcer", async move { drop(thread.await) });
    Ok(())
}
