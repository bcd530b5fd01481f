//! Closes the meters' windows into usage reports.

use std::collections::BTreeMap;

use compact_str::CompactString;

use super::{cgroup::Cgroup, meter::CpuMeter, node::Node, pod::Pod, pods::Pods};
use crate::{
    api::report::{Quantities, Report},
    model::units::{Bytes, Millicores, Resources},
};

/// Measures the node from report to report.
#[derive(Default)]
pub struct Reporter {
    node_cpu: CpuMeter,
    pods_cpu: CpuMeter,
    peak_outside_pods: Bytes,
    /// The cgroups of pods that the API doesn't list, such as one that was deleted by force.
    strays: Vec<(Cgroup, CpuMeter)>,
}

impl Reporter {
    /// Starts the first window.
    pub fn start(node: &Node) -> Self {
        let mut reporter = Self::default();
        reporter.take_totals(node);
        reporter
    }

    pub fn sample(&mut self, node: &Node, pods: &mut Pods) {
        let [all, in_pods] = node.memory.0;
        // Huge pages are part of the Node's capacity, and never free.
        let outside = (all.used - in_pods.used).max(Bytes::ZERO) + node.huge_pages;
        self.peak_outside_pods = self.peak_outside_pods.max(outside);
        for container in pods.iter_mut().flat_map(|pod| &mut pod.containers) {
            container.meter.sample_memory();
        }
    }

    /// Starts to measure the pods' cgroups that belong to none of `pods`.
    pub fn find_strays(&mut self, node: &Node, pods: &Pods) {
        let mut found = node.layout.pods();
        found.retain(|cgroup| !pods.iter().any(|pod| pod.cgroup.as_ref() == Some(cgroup)));
        self.strays.retain(|(cgroup, _)| found.contains(cgroup));
        for cgroup in found {
            if !self.strays.iter().any(|(known, _)| *known == cgroup) {
                let mut meter = CpuMeter::default();
                meter.read(&cgroup);
                self.strays.push((cgroup, meter));
            }
        }
    }

    /// Adds the usage since the last call to `report`.
    pub fn fill(&mut self, report: &mut Report, node: &Node, pods: &mut Pods) {
        let (mut by_pod, mut accounted) = (BTreeMap::new(), Bytes::ZERO);
        for pod in pods.iter_mut() {
            let held = pod.cgroup.as_ref().map_or(Bytes::ZERO, working_set);
            let containers = take_containers(pod, held);
            if pod.spec.is_be || !containers.is_empty() {
                accounted += held;
            }
            if !containers.is_empty() {
                by_pod.insert(pod.spec.key(), containers);
            }
        }
        report.containers = Some(by_pod);
        self.find_strays(node, pods);
        let mut strays: Resources = (self.strays.iter_mut())
            .map(|(cgroup, cpu)| {
                Resources::new(cpu.read(cgroup).unwrap_or_default(), working_set(cgroup))
            })
            .sum();
        // Memory can outlive even the cgroup that it was charged to.
        strays.memory = strays
            .memory
            .max(working_set(&node.layout.kubepods) - accounted);
        report.stray_usage = Some(strays.into());
        if let Some([all, in_pods]) = self.take_totals(node) {
            (report.node_usage, report.pods_usage) = (Some(all.into()), Some(in_pods.into()));
        }
    }

    /// The node's usage and the pods'. In memory they differ by the peak of what runs outside pods.
    fn take_totals(&mut self, node: &Node) -> Option<[Resources; 2]> {
        let all = self.node_cpu.read(&node.layout.root);
        let (all, in_pods) = all.zip(self.pods_cpu.read(&node.layout.kubepods))?;
        let (held, outside) = (
            node.memory.0[1].used,
            std::mem::take(&mut self.peak_outside_pods),
        );
        Some([
            Resources::new(all, held + outside),
            Resources::new(in_pods, held),
        ])
    }
}

/// Each container's usage. CPUs that are pinned to it count as used, since nobody can borrow them.
/// What the pod holds outside its containers, such as a memory emptyDir, counts for the first.
fn take_containers(pod: &mut Pod, held: Bytes) -> BTreeMap<CompactString, Quantities> {
    let inside = pod.running().map(|(cgroup, ..)| working_set(cgroup)).sum();
    let mut outside = (held - inside).max(Bytes::ZERO);
    (pod.spec.containers.iter().zip(&mut pod.containers))
        .filter_map(|(spec, container)| {
            let used = container
                .meter
                .take()?
                .max(Resources::new(container.pinned, Bytes::ZERO));
            let outside = Resources::new(Millicores::ZERO, std::mem::take(&mut outside));
            Some((spec.name.clone(), (used + outside).into()))
        })
        .collect()
}

fn working_set(cgroup: &Cgroup) -> Bytes {
    cgroup.memory().unwrap_or_default().working_set()
}
