//! The node side: reports usage, and limits, throttles and evicts BE pods.

mod borrower;
mod cgroup;
mod controls;
mod enforcer;
mod eviction;
mod health;
mod host;
mod meter;
mod metrics;
mod node;
mod options;
mod pod;
mod pods;
mod report;
mod settings;
mod spec;
mod starts;
mod ticks;
mod uplink;
mod watch;

use kube::Client;
use tokio::runtime::Handle;

use self::{enforcer::Enforcer, metrics::AgentMetrics, uplink::Uplink};
pub use self::{host::Host, options::Options, settings::Settings, uplink::Endpoint};
use crate::runtime::{metrics::Metrics, probes::Readiness, tasks::Tasks};

/// Starts the agent. Stopping `tasks` leaves every limit as it is.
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
