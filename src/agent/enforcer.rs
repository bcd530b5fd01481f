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
    Options,
    cgroup::{self, Creations, Resource},
    controls::{Control, cpu::CpuControl, memory::MemoryControl},
    eviction::{Evictor, Situation, is_nearly_full},
    health::Health,
    metrics::AgentMetrics,
    node::Node,
    pods::Pods,
    report,
    settings::Settings,
    ticks::{TICK, next_tick},
    uplink::Uplink,
    watch,
};
use crate::{
    api::{pod::SlimPod, report::EvictionRequest},
    model::{
        units::{Resources, Share},
        usage::AgentHealth,
    },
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
    cpu: CpuControl,
    memory: MemoryControl,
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
            cpu: CpuControl::default(),
            memory: MemoryControl::default(),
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
            // What fails here is tried again, and counted, at the next tick.
            let _ = self.limit();
        }
    }

    fn tick(&mut self) {
        let (now, settings) = (Instant::now(), self.settings());
        let is_first = self.node.is_none() && self.ticks == 0;
        if self.pods.synced {
            let protected = self.protect(now, &settings).map_err(|it| it.to_string());
            self.health
                .set(protected.and(watch::check(&self.pod_watch)).err());
        }
        let (cpu, memory) = (
            self.evictor.cpu_pressure(now),
            self.evictor.memory_pressure(now),
        );
        let health = AgentHealth {
            limits: Some(settings.limits),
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

    /// Measures, limits and evicts. The error says why BE pods are not being limited.
    fn protect(&mut self, now: Instant, settings: &Settings) -> anyhow::Result<()> {
        self.ticks += 1;
        // After an error the cgroups are looked for afresh: kubelet may have a new driver.
        let mut node = match self.node.take() {
            Some(node) => node,
            None => Node::find(&self.options.cgroup_root, &self.pods, &self.creations)?,
        };
        let turn = self.ticks % RECONCILE_TICKS;
        if turn == 0 {
            node.renew_capacity();
        }
        node.sample_memory()?;
        for (index, pod) in self.pods.iter_mut().enumerate() {
            if pod.stale || index % RECONCILE_TICKS == turn {
                pod.locate(&node.layout, &self.creations);
            }
            pod.containers.iter_mut().for_each(|it| it.sample_memory());
        }
        for control in [&mut self.memory as &mut dyn Control, &mut self.cpu] {
            control.sample(&node, &mut self.pods, settings);
        }
        let budget = Resources::new(self.cpu.budget, self.memory.budget);
        self.metrics
            .show_node(node.memory, budget, &self.pods.borrowers());
        let best_effort = self.node.insert(node).layout.best_effort();
        let limited = self.limit();
        self.evict(now, settings);
        if !self.options.dry_run {
            best_effort.check_writable()?;
        }
        self.failed_ticks = if limited.is_ok() {
            0
        } else {
            self.failed_ticks.saturating_add(1)
        };
        if self.failed_ticks > TOLERATED_FAILURES {
            limited?;
        }
        Ok(())
    }

    fn settings(&self) -> Settings {
        self.options.defaults.under(self.uplink.guidance())
    }

    /// Finds new cgroups and limits every BE pod. One pod's failure keeps no other from its limits.
    fn limit(&mut self) -> cgroup::Result<()> {
        let (Some(node), settings) = (&self.node, self.settings()) else {
            return Ok(());
        };
        for pod in self.pods.iter_mut().filter(|pod| pod.stale) {
            pod.locate(&node.layout, &self.creations);
        }
        let mut outcome = Ok(());
        for control in [&mut self.memory as &mut dyn Control, &mut self.cpu] {
            control.decide(&mut self.pods, &settings);
            for pod in self.pods.borrowers_mut().filter(|_| !self.options.dry_run) {
                if let Err(error) = control.apply(pod)
                    && !error.is_absent()
                {
                    debug!(%error, "cannot limit a pod");
                    self.metrics.cgroup_errors.inc();
                    outcome = outcome.and(Err(error));
                }
            }
        }
        outcome
    }

    fn evict(&mut self, at: Instant, settings: &Settings) {
        let Some(node) = &self.node else { return };
        let may_stall = is_nearly_full(node.memory, settings.limits.memory_watermark);
        let situation = Situation {
            at,
            pods: &self.pods.borrowers(),
            memory: node.memory,
            memory_stall: may_stall.then(|| self.longest_memory_stall()).flatten(),
            cpu_budget: self.cpu.budget,
        };
        for victim in self.evictor.decide(&situation, settings) {
            let Some(pod) = self.pods.get(&victim.uid) else {
                continue;
            };
            let (namespace, pod) = (pod.spec.namespace.clone(), pod.spec.name.clone());
            if self.options.dry_run {
                info!(namespace, pod, reason = victim.message, "would evict");
                continue;
            }
            self.uplink.evict(EvictionRequest {
                node: self.options.node.clone(),
                namespace,
                pod,
                uid: victim.uid,
                cause: victim.cause,
                message: victim.message,
            });
        }
    }

    fn longest_memory_stall(&self) -> Option<Share> {
        (self.pods.iter().filter(|pod| !pod.spec.is_be))
            .filter_map(|pod| pod.cgroup.as_ref()?.stall(Resource::Memory))
            .max_by(|a, b| a.get().total_cmp(&b.get()))
    }
}
