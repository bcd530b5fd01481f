//! The node as a whole: what it has, and what it uses.

use std::path::Path;

use tracing::info;

use super::{
    cgroup::{self, Creations, Layout, LayoutError, Watch},
    meter::CpuMeter,
    pods::Pods,
};
use crate::model::units::{Bytes, Resources, Share};

pub struct Node {
    pub layout: Layout,
    pub capacity: Resources,
    pub memory: Pools,
    /// The node's and the pods', from report to report.
    reported_cpu: [CpuMeter; 2],
    peak_outside_pods: Bytes,
    _new_pods: Option<Watch>,
}

/// Memory that can run out: the node's, or the part that kubelet gives to pods.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pool {
    pub capacity: Bytes,
    pub used: Bytes,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Pools(pub [Pool; 2]);

impl Pool {
    pub fn utilization(self) -> f64 {
        self.used.0 as f64 / self.capacity.0.max(1) as f64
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
        let [node, pods] = (self.0).map(|pool| pool.used - Share::clamped(mark).of(pool.capacity));
        node.max(pods)
    }
}

impl Node {
    pub fn find(mount: &Path, pods: &Pods, creations: &Creations) -> Result<Self, LayoutError> {
        let uids: Vec<_> = pods
            .iter()
            .map(|pod| pod.spec.cgroup_uid.as_str())
            .collect();
        let layout = Layout::detect(mount, &uids)?;
        let capacity = layout.capacity()?;
        layout.root.cpu_time()?;
        let mut node = Self {
            _new_pods: creations.watch(&layout.best_effort()),
            layout,
            memory: Pools::default(),
            capacity,
            reported_cpu: Default::default(),
            peak_outside_pods: Bytes::ZERO,
        };
        node.sample_memory()?;
        node.take_usage();
        info!(layout = %node.layout, cpu = %capacity.cpu, memory = %capacity.memory, "found the pods' cgroups");
        Ok(node)
    }

    /// Reads the capacity again, since CPUs and memory can be plugged in.
    pub fn renew_capacity(&mut self) {
        self.capacity = self.layout.capacity().unwrap_or(self.capacity);
    }

    pub fn sample_memory(&mut self) -> cgroup::Result<()> {
        let (all, kubepods) = (self.capacity.memory, &self.layout.kubepods);
        let pods = Pool {
            capacity: kubepods.memory_limit().map_or(all, |limit| limit.min(all)),
            used: kubepods.working_set()?,
        };
        let node = Pool {
            capacity: all,
            used: self.layout.root.working_set()?,
        };
        self.peak_outside_pods = self.peak_outside_pods.max(node.used - pods.used);
        self.memory = Pools([node, pods]);
        Ok(())
    }

    /// The node's usage and the pods' since the last call. In memory they differ by the peak of
    /// what runs outside pods.
    pub fn take_usage(&mut self) -> Option<[Resources; 2]> {
        let [node, pods] = &mut self.reported_cpu;
        let (node, pods) = node
            .read(&self.layout.root)
            .zip(pods.read(&self.layout.kubepods))?;
        let Pools([_, Pool { used, .. }]) = self.memory;
        let outside = std::mem::take(&mut self.peak_outside_pods);
        Some([
            Resources::new(node, used + outside),
            Resources::new(pods, used),
        ])
    }
}
