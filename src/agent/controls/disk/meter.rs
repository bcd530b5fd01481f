//! Measures what BE pods and the other pods ask of each disk.

use std::collections::{BTreeMap, HashMap};

use crate::agent::{
    cgroup::{self, Cgroup, Device, Io, QosClass},
    node::Node,
    pods::Pods,
};

pub type ByDisk = BTreeMap<Device, Io>;

/// One cgroup's I/O from one reading to the next.
#[derive(Default)]
pub struct IoMeter(Option<ByDisk>);

impl IoMeter {
    /// Empty the first time.
    pub fn read(&mut self, cgroup: &Cgroup) -> cgroup::Result<ByDisk> {
        let earlier = self.0.take();
        let totals = self.0.insert(cgroup.io()?);
        let since = |earlier: ByDisk| {
            let before = |device| earlier.get(device).copied().unwrap_or_default();
            (totals
                .iter()
                .map(|(device, io)| (*device, io.saturating_sub(before(device)))))
            .collect()
        };
        Ok(earlier.map(since).unwrap_or_default())
    }
}

/// Reads as few cgroups as will do: `besteffort`, `burstable`, and each other pod that isn't BE.
#[derive(Default)]
pub struct PodsMeter {
    best_effort: IoMeter,
    burstable: IoMeter,
    by_uid: HashMap<String, IoMeter>,
}

impl PodsMeter {
    /// The I/O of BE pods and that of the other pods.
    pub fn read(&mut self, node: &Node, pods: &Pods) -> cgroup::Result<[ByDisk; 2]> {
        let mut be = self.best_effort.read(&node.best_effort)?;
        let burstable = node.layout.class(QosClass::Burstable);
        let mut others = self.burstable.read(&burstable).unwrap_or_default();
        self.by_uid.retain(|uid, _| pods.get(uid).is_some());
        for pod in pods
            .iter()
            .filter(|it| !it.spec.is_be && it.class != QosClass::Burstable)
        {
            let Some(cgroup) = &pod.cgroup else { continue };
            let meter = self.by_uid.entry(pod.spec.uid.clone()).or_default();
            for (device, io) in meter.read(cgroup).unwrap_or_default() {
                let sum = others.entry(device).or_default();
                *sum = *sum + io;
                if pod.class == QosClass::BestEffort {
                    be.entry(device)
                        .and_modify(|be| *be = be.saturating_sub(io));
                }
            }
        }
        Ok([be, others])
    }
}
