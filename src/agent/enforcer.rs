//! The agent's loop: each second it measures, limits and evicts; between, it limits what is new.
//!
//! It waits for no network, so it goes on while the operator or the API server is away.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use anyhow::bail;
use futures::{Stream, StreamExt};
use tokio::time::sleep;
use tracing::{debug, info, warn};

use super::{
    cgroup::{self, Creations, Resource},
    controls::Controls,
    eviction::{Evictor, Situation, Victim, is_nearly_full},
    health::Health,
    metrics::AgentMetrics,
    node::Node,
    options::Options,
    pods::Pods,
    report::Reporter,
    settings::Settings,
    ticks::{TICK, next_tick},
    uplink::Uplink,
    watch,
};
use crate::{
    api::{
        pod::SlimPod,
        report::{EvictionCause, EvictionRequest, Report},
    },
    model::{
        throttle::{Throttle, are_alike},
        units::Resources,
        usage::AgentHealth,
    },
    runtime::{
        self,
        probes::Readiness,
        watch::{Change, WatchStatus},
    },
};

/// Each pod's cgroups are checked once in this many ticks, as systemd or a runtime may reset them.
const RECONCILE_TICKS: usize = 10;
/// A write can fail for a moment: v1 counts a removed child's quota until it has been freed.
const TOLERATED_FAILURES: u32 = 10;
/// The least time from a report to one that only tells of a throttle, which costs the API a write.
const THROTTLE_NEWS_PERIOD: Duration = Duration::from_secs(15);

pub struct Enforcer {
    options: Options,
    uplink: Uplink,
    pod_watch: WatchStatus,
    metrics: AgentMetrics,
    health: Health,
    creations: Creations,
    pods: Pods,
    node: Option<Node>,
    controls: Controls,
    evictor: Evictor,
    reporter: Reporter,
    ticks: usize,
    failed_ticks: u32,
    last_report: Instant,
    reported: Option<AgentHealth>,
    reported_throttles: Vec<Throttle>,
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
            options,
            uplink,
            pod_watch,
            metrics,
            health: Health::starting(readiness, "waiting for the first list of pods"),
            creations: Creations::start(),
            pods: Pods::default(),
            node: None,
            controls: Controls::default(),
            evictor: Evictor::default(),
            reporter: Reporter::default(),
            ticks: 0,
            failed_ticks: 0,
            last_report: Instant::now(),
            reported: None,
            reported_throttles: Vec::new(),
        }
    }

    /// Runs until it is dropped.
    pub async fn run(mut self, pod_changes: impl Stream<Item = Change<SlimPod>>) {
        let (mut pod_changes, mut tick) = (pin!(pod_changes), pin!(sleep(Duration::ZERO)));
        let mut glance = pin!(sleep(Duration::ZERO));
        loop {
            tokio::select! {
                Some(change) = pod_changes.next() => {
                    let was_synced = self.pods.synced;
                    self.pods.receive(change);
                    if self.pods.synced && !was_synced {
                        tick.set(sleep(Duration::ZERO));
                    }
                }
                events = self.creations.next() => self.pods.iter_mut().for_each(|pod| pod.notice(&events)),
                (uid, answer) = self.uplink.next_answer() => self.evictor.answered(uid, answer, Instant::now()),
                () = &mut glance, if self.controls.page_cache.is_watchful() => {
                    let page_cache = &mut self.controls.page_cache;
                    let has_news = self.node.as_ref().is_some_and(|node| page_cache.glance(node, &mut self.pods));
                    glance.set(sleep(page_cache.glance_period()));
                    if !has_news {
                        continue;
                    }
                }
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
        let throttles: Vec<_> = self
            .controls
            .each()
            .iter()
            .flat_map(|it| it.throttles())
            .collect();
        self.metrics.show_state(health.enforcing, cpu, memory);
        self.metrics
            .show_throttles(&throttles, self.controls.disk.limits());
        let age = now - self.last_report + TICK / 2;
        // A start is no news until there is usage, or a fault, to report.
        let is_news = !is_first && self.reported != Some(health)
            || age >= THROTTLE_NEWS_PERIOD && !are_alike(&throttles, &self.reported_throttles);
        if is_news || age >= self.options.report_period {
            self.report(health, throttles);
            self.last_report = now;
        }
    }

    /// Without a node, whose cgroups could not be found, it tells only of the agent's health.
    fn report(&mut self, health: AgentHealth, throttles: Vec<Throttle>) {
        for throttle in &throttles {
            if !self
                .reported_throttles
                .iter()
                .any(|it| it.labels() == throttle.labels())
            {
                info!(
                    throttle.resource,
                    throttle.device, throttle.reason, "{}", throttle.message
                );
            }
        }
        let mut report = Report {
            node: self.options.node.clone(),
            timestamp: runtime::now(),
            agent: Some(health),
            throttles,
            ..Report::default()
        };
        if let Some(node) = &self.node {
            self.reporter.fill(&mut report, node, &mut self.pods);
        }
        self.uplink.report(&report);
        self.metrics.show_pods(&mut self.pods);
        (self.reported, self.reported_throttles) = (Some(health), report.throttles);
    }

    /// Measures, limits and evicts. The error says why BE pods are not being limited.
    fn protect(&mut self, now: Instant, settings: &Settings) -> anyhow::Result<()> {
        let node = self.sample(settings)?;
        let writable = (!self.options.dry_run).then(|| node.best_effort.check_writable());
        let misplaced = node.misplaced.clone();
        self.node = Some(node);
        let limited = self.limit();
        self.evict(now, settings);
        writable.transpose()?;
        if let Some(cgroup) = misplaced {
            bail!(
                "a container runs in {cgroup}, outside its pod's cgroup: give kubelet and the runtime the same cgroup driver"
            );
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

    /// After an error the cgroups are looked for afresh: kubelet may have a new driver.
    fn sample(&mut self, settings: &Settings) -> anyhow::Result<Node> {
        self.ticks += 1;
        let (turn, is_new) = (self.ticks % RECONCILE_TICKS, self.node.is_none());
        let Options {
            cgroup_root, host, ..
        } = &self.options;
        let find = || Node::find(cgroup_root, host, &self.pods, &self.creations);
        let mut node = self.node.take().map_or_else(find, Ok)?;
        if is_new {
            self.reporter = Reporter::start(&node);
        }
        node.sample(settings.allocatable_memory)?;
        for (index, pod) in self.pods.iter_mut().enumerate() {
            if pod.stale || index % RECONCILE_TICKS == turn {
                pod.locate(&node.layout, node.cpus, &self.creations);
            }
            if pod.is_borrower() {
                pod.sample_memory();
            }
        }
        if is_new || turn == 0 {
            node.find_misplaced(&self.pods);
            self.reporter.find_strays(&node, &self.pods);
        }
        self.reporter.sample(&node, &mut self.pods);
        for control in self.controls.each() {
            control.sample(&node, &mut self.pods, settings);
        }
        let budget = Resources::new(self.controls.cpu.budget, self.controls.memory.budget);
        self.metrics
            .show_node(node.memory, budget, &self.pods.borrowers());
        Ok(node)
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
            pod.locate(&node.layout, node.cpus, &self.creations);
        }
        let mut outcome = Ok(());
        for control in self.controls.each() {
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
        for (uid, message) in std::mem::take(&mut self.controls.memory.kills) {
            self.metrics.kills.inc();
            self.tell_operator(Victim {
                uid,
                cause: EvictionCause::MemoryCeiling,
                message,
            });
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
            memory_stall: may_stall
                .then(|| self.pods.longest_stall(Resource::Memory))
                .flatten(),
            cpu_budget: self.controls.cpu.budget,
        };
        for victim in self.evictor.decide(&situation, settings) {
            self.tell_operator(victim);
        }
    }

    fn tell_operator(
        &self,
        Victim {
            uid,
            cause,
            message,
        }: Victim,
    ) {
        let Some(pod) = self.pods.get(&uid) else {
            return;
        };
        let (namespace, pod) = (pod.spec.namespace.clone(), pod.spec.name.clone());
        if self.options.dry_run {
            return info!(namespace, pod, reason = message, "would evict");
        }
        if cause == EvictionCause::MemoryCeiling {
            warn!(namespace, pod, reason = message, "killed a BE pod");
        }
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
