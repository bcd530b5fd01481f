//! The agent's loop: each second it measures, limits and evicts; between, it limits what is new.
//!
//! It waits for no network, so it goes on while the operator or the API server is away.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use futures::{Stream, StreamExt};
use tokio::time::sleep;
use tracing::{debug, info};

use super::{
    Options, Settings,
    cgroup::{Creations, Resource},
    decide::eviction::{Evictor, Situation, Victim, is_nearly_full},
    health::Health,
    metrics::AgentMetrics,
    node::Node,
    pods::Pods,
    report,
    ticks::{TICK, next_tick},
    uplink::Uplink,
    watch,
};
use crate::{
    api::{pod::SlimPod, report::EvictionRequest},
    model::{units::Share, usage::AgentHealth},
    runtime::{
        probes::Readiness,
        watch::{Change, WatchStatus},
    },
};

/// Each pod's cgroups are checked once in this many ticks, as systemd or a runtime may reset them.
const RECONCILE_TICKS: usize = 10;
/// A write can fail for a moment: v1 counts a removed child's quota until it has been freed.
const TOLERATED_FAILURES: u32 = 10;

pub struct Enforcer {
    options: Options,
    uplink: Uplink,
    pod_watch: WatchStatus,
    metrics: AgentMetrics,
    health: Health,
    creations: Creations,
    pods: Pods,
    node: Option<Node>,
    evictor: Evictor,
    ticks: usize,
    failed_ticks: u32,
    next_report: Instant,
    reported: Option<AgentHealth>,
}

impl Enforcer {
    pub fn new(
        options: Options,
        uplink: Uplink,
        pod_watch: WatchStatus,
        metrics: AgentMetrics,
        readiness: Readiness,
    ) -> Self {
        Self {
            next_report: Instant::now() + options.report_period,
            options,
            uplink,
            pod_watch,
            metrics,
            health: Health::starting(readiness, "waiting for the first list of pods"),
            creations: Creations::start(),
            pods: Pods::default(),
            node: None,
            evictor: Evictor::default(),
            ticks: 0,
            failed_ticks: 0,
            reported: None,
        }
    }

    pub async fn run(mut self, pod_changes: impl Stream<Item = Change<SlimPod>>) {
        let (mut pod_changes, mut tick) = (pin!(pod_changes), pin!(sleep(Duration::ZERO)));
        loop {
            tokio::select! {
                Some(change) = pod_changes.next() => {
                    let was_synced = self.pods.synced;
                    self.pods.receive(change);
                    if self.pods.synced && !was_synced {
                        tick.set(sleep(Duration::ZERO));
                    }
                }
                created = self.creations.next() => self.pods.iter_mut().for_each(|pod| pod.notice(&created)),
                (uid, answer) = self.uplink.next_answer() => self.evictor.answered(uid, answer, Instant::now()),
                () = &mut tick => {
                    self.tick();
                    tick.as_mut().reset(next_tick());
                    continue;
                }
            }
            self.locate();
            // What fails here is tried again, and counted, at the next tick.
            self.limit();
        }
    }

    fn tick(&mut self) {
        let (now, settings) = (Instant::now(), self.settings());
        let is_first = self.node.is_none() && self.ticks == 0;
        if self.pods.synced {
            let protected = self.protect(now, &settings);
            self.health
                .set(protected.and(watch::check(&self.pod_watch)).err());
        }
        let (cpu, memory) = (
            self.evictor.cpu_pressure(now),
            self.evictor.memory_pressure(now),
        );
        let health = AgentHealth {
            enforcing: self.health.is_sound() && !self.options.dry_run,
            pressure: cpu || memory,
        };
        self.metrics.show_state(health.enforcing, cpu, memory);
        // A start is no news until there is usage, or a fault, to report.
        let is_news = !is_first && self.reported != Some(health);
        if is_news || now + TICK / 2 >= self.next_report {
            let report = report::take(
                &self.options.node,
                health,
                self.node.as_mut(),
                &mut self.pods,
            );
            self.uplink.report(&report);
            self.metrics.show_pods(&mut self.pods);
            (self.reported, self.next_report) = (Some(health), now + self.options.report_period);
        }
    }

    /// The error says why BE pods are not being limited.
    fn protect(&mut self, now: Instant, settings: &Settings) -> Result<(), String> {
        self.ticks += 1;
        if self.node.is_none() {
            let found = Node::find(&self.options.cgroup_root, &self.pods, &self.creations);
            self.node = Some(found.map_err(|error| error.to_string())?);
        }
        let turn = self.ticks % RECONCILE_TICKS;
        for pod in self.pods.iter_mut().skip(turn).step_by(RECONCILE_TICKS) {
            pod.stale = true;
        }
        self.locate();
        self.sample(settings)?;
        let failure = self.limit();
        self.evict(now, settings);
        if let (Some(node), false) = (&self.node, self.options.dry_run) {
            let writable = node.layout.best_effort().check_writable();
            writable.map_err(|error| error.to_string())?;
        }
        self.failed_ticks = failure
            .as_ref()
            .map_or(0, |_| self.failed_ticks.saturating_add(1));
        failure
            .filter(|_| self.failed_ticks > TOLERATED_FAILURES)
            .map_or(Ok(()), Err)
    }

    fn settings(&self) -> Settings {
        let policy = self.uplink.guidance().unwrap_or_default().settings;
        self.options.defaults.with(&policy)
    }

    fn locate(&mut self) {
        if let Some(node) = &self.node {
            for pod in self.pods.iter_mut().filter(|pod| pod.stale) {
                pod.locate(&node.layout, &self.creations);
            }
        }
    }

    fn sample(&mut self, settings: &Settings) -> Result<(), String> {
        let Some(node) = &mut self.node else {
            return Ok(());
        };
        if self.ticks.is_multiple_of(RECONCILE_TICKS) {
            node.renew_capacity();
        }
        match node.sample(&mut self.pods, settings) {
            Ok(()) => self
                .metrics
                .show_node(node, self.pods.borrowers_mut().count()),
            Err(error) => {
                // Look for the cgroups afresh: kubelet may have been given another driver.
                self.node = None;
                return Err(error.to_string());
            }
        }
        Ok(())
    }

    /// Returns the first failure. One pod's never keeps another from being limited.
    fn limit(&mut self) -> Option<String> {
        let knows_policy = self.uplink.guidance().is_some();
        self.node.as_ref()?.divide(&mut self.pods, knows_policy);
        if self.options.dry_run {
            return None;
        }
        let mut failure = None;
        for error in self
            .pods
            .borrowers_mut()
            .filter_map(|pod| pod.enforce().err())
        {
            debug!(%error, "cannot limit a pod");
            self.metrics.cgroup_errors.inc();
            failure.get_or_insert_with(|| error.to_string());
        }
        failure
    }

    fn evict(&mut self, at: Instant, settings: &Settings) {
        let Some(node) = &self.node else { return };
        let may_stall = is_nearly_full(node.memory, settings.memory_watermark);
        let situation = Situation {
            at,
            elapsed: TICK,
            pods: &self.pods.borrowers(),
            memory: node.memory,
            memory_stall: may_stall.then(|| self.longest_memory_stall()).flatten(),
            cpu_budget: node.budget.cpu,
        };
        for Victim {
            uid,
            cause,
            message,
        } in self.evictor.decide(&situation, settings)
        {
            let Some(pod) = self.pods.get(&uid) else {
                continue;
            };
            let (namespace, pod) = (pod.spec.namespace.clone(), pod.spec.name.clone());
            if self.options.dry_run {
                info!(namespace, pod, reason = message, "would evict");
            } else {
                let node = self.options.node.clone();
                self.uplink.evict(EvictionRequest {
                    node,
                    namespace,
                    pod,
                    uid,
                    cause,
                    message,
                });
            }
        }
    }

    fn longest_memory_stall(&self) -> Option<Share> {
        (self.pods.iter().filter(|pod| !pod.spec.is_be))
            .filter_map(|pod| pod.cgroup.as_ref()?.stall(Resource::Memory))
            .max_by(|a, b| a.get().total_cmp(&b.get()))
    }
}
