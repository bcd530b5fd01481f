//! One pod on this node: its cgroups, what it uses, and the limits that it was given.

use std::time::Instant;

use inotify::WatchDescriptor;

use super::{
    borrower::{Borrower, Claim},
    cgroup::{Cgroup, Creations, Layout, MemoryUsage, OomWatch, QosClass, Watch},
    meter::{ContainerMeter, CpuMeter},
    spec::{Amounts, PodSpec},
    starts::Starts,
};
use crate::model::units::{Amount, Bytes, Millicores, Share};

/// A limit isn't raised by less than this fraction of its room, except to the pod's own limit.
const DEADBAND: Share = Share::clamped(0.03);

pub struct Pod {
    pub spec: PodSpec,
    pub cgroup: Option<Cgroup>,
    pub class: QosClass,
    /// In the order of `spec.containers`.
    pub containers: Vec<Container>,
    starts: Starts,
    /// When a container last started that kubelet had yet to name.
    pub last_start: Option<Instant>,
    /// Whether its cgroups have to be looked up, and their limits checked.
    pub stale: bool,
    watch: Option<Watch>,
    /// Measures from tick to tick.
    pub cpu_meter: CpuMeter,
    /// Measures from report to report.
    pub reported_cpu: CpuMeter,
    /// Whether it would use more CPU than it gets.
    pub hungry: bool,
    pub cpu: Grant<Millicores>,
    /// The CPU that keeps its buffered writes to the pace of a throttled disk.
    pub pace: Option<Millicores>,
    /// Its `used` is the working set.
    pub memory: Grant<Bytes>,
    pub usage: MemoryUsage,
    /// The limit at which it reclaims its own page cache, and not that of others.
    pub cache: Grant<Bytes>,
    pub oom: Option<OomWatch>,
    /// The memory limit that its cgroup holds, if that is below its own.
    pub squeezed_to: Option<Bytes>,
    pub last_kill: Option<Instant>,
}

#[derive(Default)]
pub struct Container {
    pub meter: ContainerMeter,
    /// Whether its cgroup is only presumed, in which case the runtime may still be setting it up.
    pub presumed: bool,
    /// Tells when the runtime overwrites a limit.
    writes: Option<Watch>,
    /// The CPUs that kubelet's static CPU manager keeps for it alone.
    pub pinned: Millicores,
}

/// What a BE pod uses and may use of one resource.
#[derive(Clone, Copy, Default)]
pub struct Grant<A> {
    pub used: A,
    pub limit: Option<A>,
    /// The limit that the cgroups are known to hold, so that a tick writes only what changes.
    pub applied: Option<A>,
}

impl<A: Amount> Grant<A> {
    /// Sets the limit, unless that would add little to the room above `held`. Returns whether it
    /// changed.
    pub fn set(&mut self, limit: A, own_limit: Option<A>, held: A) -> bool {
        let is_slight = |old: A| old <= limit && limit - old < DEADBAND.of(limit - held);
        let is_due = !self.limit.is_some_and(is_slight) || Some(limit) == own_limit;
        is_due && self.limit.replace(limit) != Some(limit)
    }

    /// The limit, if it has yet to be written.
    pub fn pending(&self) -> Option<A> {
        self.limit.filter(|_| self.limit != self.applied)
    }
}

impl Pod {
    pub fn new(spec: PodSpec) -> Self {
        Self {
            containers: (spec.containers.iter().map(|_| Container::default())).collect(),
            spec,
            cgroup: None,
            class: QosClass::BestEffort,
            starts: Starts::default(),
            last_start: None,
            stale: true,
            watch: None,
            cpu_meter: CpuMeter::default(),
            reported_cpu: CpuMeter::default(),
            hungry: true,
            cpu: Grant::default(),
            pace: None,
            memory: Grant::default(),
            usage: MemoryUsage::default(),
            cache: Grant::default(),
            oom: None,
            squeezed_to: None,
            last_kill: None,
        }
    }

    /// Marks a BE pod stale if one of `events` may be about its cgroup or a container's.
    pub fn notice(&mut self, events: &[WatchDescriptor]) {
        let watched = self.watch.as_ref().map(|watch| watch.saw(events));
        let mut writes = self.containers.iter().filter_map(|it| it.writes.as_ref());
        self.stale |=
            self.spec.is_be && (watched.unwrap_or(true) || writes.any(|it| it.saw(events)));
    }

    /// Finds its cgroup and those of its containers, and has their limits written again.
    pub fn locate(&mut self, layout: &Layout, node_cpus: Millicores, creations: &Creations) {
        if !self.cgroup.as_ref().is_some_and(Cgroup::exists) {
            (self.watch, self.oom, self.cgroup) = (None, None, None);
            if let Some((class, cgroup)) = layout.pod(&self.spec.cgroup_uid) {
                self.reported_cpu.read(&cgroup);
                (self.class, self.cgroup) = (class, Some(cgroup));
                self.sample_memory();
            }
        }
        if self.spec.is_be && self.watch.is_none() {
            self.watch = self.cgroup.as_ref().and_then(|it| creations.watch(it));
        }
        self.locate_containers(node_cpus, creations);
        self.stale = self.cgroup.is_none();
        (self.cpu.applied, self.memory.applied, self.cache.applied) = (None, None, None);
    }

    fn locate_containers(&mut self, node_cpus: Millicores, creations: &Creations) {
        let pod = self.cgroup.as_ref();
        self.starts
            .observe(pod.map_or_else(Vec::new, Cgroup::child_names));
        let matches = self.starts.matches(&self.spec.containers);
        for ((container, spec), found) in
            (self.containers.iter_mut().zip(&self.spec.containers)).zip(matches)
        {
            // Only limits can't wait for kubelet's word.
            let found = found.filter(|it| self.spec.is_be || !it.presumed);
            let cgroup = pod.zip(found).map(|(pod, it)| pod.child(it.cgroup));
            container.presumed = found.is_some_and(|it| it.presumed);
            if !container.presumed || cgroup.as_ref() != container.meter.cgroup() {
                container.writes = None;
                self.last_start = container.presumed.then(Instant::now).or(self.last_start);
            }
            if container.presumed && container.writes.is_none() {
                container.writes = cgroup.as_ref().and_then(|it| creations.watch_writes(it));
            }
            let allowed = cgroup
                .as_ref()
                .filter(|_| self.class == QosClass::Guaranteed);
            container.pinned = (allowed.and_then(|it| it.cpuset().ok()))
                .filter(|cpus| *cpus == spec.native_cpu && *cpus < node_cpus)
                .unwrap_or_default();
            container.meter.follow(cgroup);
        }
    }

    pub fn sample_memory(&mut self) {
        match self.cgroup.as_ref().map(Cgroup::memory) {
            Some(Ok(usage)) => (self.usage, self.memory.used) = (usage, usage.working_set()),
            _ => self.stale = true,
        }
    }

    /// The containers that have a cgroup, and whether that is only presumed.
    pub fn running(&self) -> impl Iterator<Item = (&Cgroup, Amounts, bool)> {
        (self.containers.iter().zip(&self.spec.containers))
            .filter_map(|(it, spec)| Some((it.meter.cgroup()?, spec.amounts, it.presumed)))
    }

    /// Whether it is a BE pod that has a cgroup.
    pub fn is_borrower(&self) -> bool {
        self.spec.is_be && self.cgroup.is_some()
    }

    pub fn as_borrower(&self) -> Borrower<'_> {
        let amounts = self.spec.amounts;
        Borrower {
            uid: &self.spec.uid,
            priority: self.spec.priority,
            terminating: self.spec.terminating,
            cpu: Claim {
                request: amounts.requests.cpu,
                limit: [amounts.cpu_limit, self.pace].into_iter().flatten().min(),
                used: self.cpu.used,
            },
            hungry: self.hungry,
            memory: Claim {
                request: amounts.requests.memory,
                limit: amounts.memory_limit,
                used: self.memory.used,
            },
        }
    }
}
