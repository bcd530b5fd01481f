//! The node as a whole: what it has, and what it uses.

use std::path::Path;

use tracing::info;

use super::{
    cgroup::{self, Cgroup, Creations, Layout, LayoutError, MemoryUsage, QosClass, Watch},
    host::Host,
    pods::Pods,
};
use crate::model::units::{Bytes, Millicores, Share};

pub struct Node {
    pub layout: Layout,
    pub host: Host,
    /// Holds BE pods, and every other pod without requests.
    pub best_effort: Cgroup,
    pub cpus: Millicores,
    pub memory: Pools,
    /// The machine's memory that holds nothing, not even page cache.
    pub free_memory: Bytes,
    pub huge_pages: Bytes,
    /// The node's page cache that has yet to reach a disk.
    pub unwritten: Bytes,
    /// A container's cgroup that the runtime has put outside its pod's.
    pub misplaced: Option<Cgroup>,
    _new_pods: Option<Watch>,
}

/// Memory that can run out: the node's, or the part that kubelet gives to pods.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pool {
    pub capacity: Bytes,
    /// The working set.
    pub used: Bytes,
    /// The page cache beyond that.
    pub inactive: Bytes,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Pools(pub [Pool; 2]);

impl Pool {
    fn new(capacity: Bytes, usage: MemoryUsage) -> Self {
        Self {
            capacity: capacity.max(Bytes::ZERO),
            used: usage.working_set(),
            inactive: usage.inactive_cache,
        }
    }

    pub fn utilization(self) -> f64 {
        self.used.0 as f64 / self.capacity.0.max(1) as f64
    }

    fn above(self, mark: f64) -> Bytes {
        self.used - Share::clamped(mark).of(self.capacity)
    }
}

impl Pools {
    pub fn fullest(self) -> Pool {
        let [node, pods] = self.0;
        std::cmp::max_by(node, pods, |a, b| {
            a.utilization().total_cmp(&b.utilization())
        })
    }

    /// What must be freed to bring both down to `mark`. Negative if there is room below it.
    pub fn above(self, mark: f64) -> Bytes {
        let [node, pods] = self.0.map(|pool| pool.above(mark));
        node.max(pods)
    }

    /// The same, with inactive page cache counted as used.
    pub fn above_with_cache(self, mark: f64) -> Bytes {
        let [node, pods] = self.0.map(|pool| pool.above(mark) + pool.inactive);
        node.max(pods)
    }
}

impl Node {
    pub fn find(
        mount: &Path,
        host: &Host,
        pods: &Pods,
        creations: &Creations,
    ) -> Result<Self, LayoutError> {
        let uids: Vec<_> = pods.iter().map(|it| it.spec.cgroup_uid.as_str()).collect();
        let layout = Layout::detect(mount, &uids)?;
        let best_effort = layout.class(QosClass::BestEffort);
        layout.root.cpu_time()?;
        let mut node = Self {
            _new_pods: creations.watch(&best_effort),
            layout,
            host: host.clone(),
            best_effort,
            cpus: Millicores::ZERO,
            memory: Pools::default(),
            free_memory: Bytes::ZERO,
            huge_pages: Bytes::ZERO,
            unwritten: Bytes::ZERO,
            misplaced: None,
        };
        node.sample(None)?;
        let (cpu, memory) = (node.cpus, node.memory.0[0].capacity);
        info!(layout = %node.layout, %cpu, %memory, "found the pods' cgroups");
        Ok(node)
    }

    /// Reads what the node has and uses. `allocatable` is the Node's memory for pods, if known.
    pub fn sample(&mut self, allocatable: Option<Bytes>) -> cgroup::Result<()> {
        let (root, kubepods) = (&self.layout.root, &self.layout.kubepods);
        // The root's are less than the machine's where the node is itself a container.
        let online = self.host.sysfs.join("devices/system/cpu/online");
        self.cpus = root.cpuset().or_else(|_| cgroup::listed_cpus(&online))?;
        let machine = self.host.memory()?;
        let all = root
            .memory_limit()
            .unwrap_or(machine.total)
            .min(machine.total);
        // kubelet's limit for pods includes the huge pages, though no pod's usage does.
        let for_pods = kubepods.memory_limit().unwrap_or(all).min(all) - machine.huge;
        let usage = root.memory()?;
        self.memory = Pools([
            Pool::new(all - machine.huge, usage),
            Pool::new(
                for_pods.min(allocatable.unwrap_or(for_pods)),
                kubepods.memory()?,
            ),
        ]);
        (self.free_memory, self.huge_pages) = (machine.free, machine.huge);
        self.unwritten = usage.unwritten;
        Ok(())
    }

    /// Looks for the containers of pods whose own cgroups hold none. A runtime whose cgroup driver
    /// isn't kubelet's puts them under its own cgroup, where no pod's limit binds them.
    pub fn find_misplaced(&mut self, pods: &Pods) {
        let missing: Vec<_> = (pods.iter())
            .filter(|pod| pod.cgroup.is_some() && pod.running().next().is_none())
            .flat_map(|pod| pod.spec.containers.iter().filter_map(|it| it.id.as_deref()))
            .collect();
        self.misplaced = self.layout.find_outside_pods(&missing);
    }
}
