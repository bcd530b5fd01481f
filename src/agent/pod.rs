//! One pod on this node: its cgroups, what it uses, and the limits that it was given.

use inotify::WatchDescriptor;

use super::{
    borrower::{Borrower, Claim},
    cgroup::{Cgroup, Creations, Layout, Watch, container_id},
    meter::{ContainerMeter, CpuMeter},
    spec::{Amounts, PodSpec},
};
use crate::model::units::{Amount, Bytes, Millicores, Share};

/// A limit isn't raised by less than this fraction of its room, except to the pod's own limit.
const DEADBAND: Share = Share::clamped(0.03);

pub struct Pod {
    pub spec: PodSpec,
    pub cgroup: Option<Cgroup>,
    /// In the order of `spec.containers`.
    pub containers: Vec<ContainerMeter>,
    /// Whether its cgroups have to be looked up, and their limits checked.
    pub stale: bool,
    /// Whether kubelet has finished making its cgroup.
    pub has_children: bool,
    watch: Option<Watch>,
    /// Measures from tick to tick.
    pub cpu_meter: CpuMeter,
    /// Measures from report to report.
    pub reported_cpu: CpuMeter,
    /// Whether it would use more CPU than it gets.
    pub hungry: bool,
    pub cpu: Grant<Millicores>,
    pub memory: Grant<Bytes>,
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
            containers: (spec.containers.iter().map(|_| ContainerMeter::default())).collect(),
            spec,
            cgroup: None,
            stale: true,
            has_children: false,
            watch: None,
            cpu_meter: CpuMeter::default(),
            reported_cpu: CpuMeter::default(),
            hungry: true,
            cpu: Grant::default(),
            memory: Grant::default(),
        }
    }

    /// Marks a BE pod stale if one of `creations` may be its cgroup or a container's.
    pub fn notice(&mut self, creations: &[WatchDescriptor]) {
        let watched = self.watch.as_ref().map(|watch| watch.saw(creations));
        self.stale |= self.spec.is_be && watched.unwrap_or(true);
    }

    /// Finds its cgroup and those of its containers, and has their limits written again.
    pub fn locate(&mut self, layout: &Layout, creations: &Creations) {
        if !self.cgroup.as_ref().is_some_and(Cgroup::exists) {
            self.watch = None;
            self.cgroup = layout.pod(&self.spec.cgroup_uid);
            if let Some(cgroup) = &self.cgroup {
                self.reported_cpu.read(cgroup);
                self.memory.used = cgroup.working_set().unwrap_or_default();
            }
        }
        let Some(cgroup) = &self.cgroup else {
            self.stale = true;
            return self.containers.iter_mut().for_each(|it| it.follow(None));
        };
        if self.spec.is_be && self.watch.is_none() {
            self.watch = creations.watch(cgroup);
        }
        let children = cgroup.child_names();
        for (spec, meter) in self.spec.containers.iter().zip(&mut self.containers) {
            let name = (spec.id.as_deref())
                .and_then(|id| children.iter().find(|name| container_id(name) == Some(id)));
            meter.follow(name.map(|name| cgroup.child(name)));
        }
        (self.stale, self.has_children) = (false, !children.is_empty());
        (self.cpu.applied, self.memory.applied) = (None, None);
    }

    /// The containers that have a cgroup.
    pub fn running(&self) -> impl Iterator<Item = (&Cgroup, Amounts)> {
        (self.containers.iter().zip(&self.spec.containers))
            .filter_map(|(meter, spec)| Some((meter.cgroup()?, spec.amounts)))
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
                limit: amounts.cpu_limit,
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
