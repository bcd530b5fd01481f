//! Throttles BE pods on each disk for as long as other pods suffer from them there.

mod device;
mod governor;
mod meter;

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    time::{Duration, Instant},
};

use self::{
    device::{Disk, Traffic},
    meter::{IoMeter, PodsMeter},
};
use super::control::Control;
use crate::{
    agent::{
        cgroup::{self, Cgroup, Device, IoLimit, LEAST_QUOTA, Resource, Version},
        node::Node,
        pod::Pod,
        pods::Pods,
        settings::Settings,
    },
    model::{
        throttle::Throttle,
        units::{Bytes, Millicores},
    },
};

/// A cgroup that asks this much of a disk in a tick is one of its users, and so shares its limit.
const USER_COST: Bytes = Bytes::mebibytes(1);
/// It stays one for this long. Its counters stand still while its requests wait in the throttle.
const USER_LINGERS: Duration = Duration::from_secs(10);
/// A pod with this much unwritten page cache is a buffered writer.
const BUFFERED: Bytes = Bytes::mebibytes(4);

#[derive(Default)]
pub struct DiskControl {
    disks: BTreeMap<Device, Disk>,
    meter: PodsMeter,
    /// By directory.
    targets: HashMap<PathBuf, Target>,
    sampled: Option<Instant>,
    backlog: Bytes,
    /// Why no disk can be measured.
    fault: Option<String>,
}

/// A cgroup that takes limits.
struct Target {
    meter: IoMeter,
    last_used: BTreeMap<Device, Instant>,
    /// The limits that it holds. `None` is one that an earlier agent left.
    applied: BTreeMap<Device, Option<IoLimit>>,
}

impl DiskControl {
    /// Each throttled disk's name, and its limit for all BE pods together.
    pub fn limits(&self) -> impl Iterator<Item = (&str, Bytes)> {
        self.disks.values().filter_map(Disk::limit)
    }

    fn sample_disks(&mut self, node: &Node, pods: &mut Pods) -> cgroup::Result<()> {
        let stats = node.host.disks()?;
        let [be, others] = self.meter.read(node, pods)?;
        let now = Instant::now();
        let elapsed = self.sampled.replace(now).map(|then| now - then);
        let backlog = pods.borrowers_mut().map(|pod| pod.usage.unwritten).sum();
        let backlog_growth = backlog - std::mem::replace(&mut self.backlog, backlog);
        let is_v1 = node.layout.root.version == Version::V1;
        // PSI costs a read for each pod, and matters only where BE pods may be to blame.
        let is_contended = |device| {
            let is_busy = be.get(device).is_some_and(|io| io.cost() > governor::FLOOR);
            is_busy || self.disks.get(device).is_some_and(Disk::is_limited)
        };
        let others_stall = (others
            .iter()
            .any(|(device, io)| io.requests > 0 && is_contended(device)))
        .then(|| pods.longest_stall(Resource::Io))
        .flatten();
        self.disks.retain(|device, _| stats.contains_key(device));
        for (device, stats) in stats {
            match (self.disks.get_mut(&device), elapsed) {
                (Some(disk), Some(elapsed)) => {
                    let traffic = Traffic {
                        elapsed,
                        be: be.get(&device).copied().unwrap_or_default(),
                        others: others.get(&device).copied().unwrap_or_default(),
                        others_stall,
                        backlog,
                        backlog_growth,
                        owns_writeback: is_v1
                            && backlog >= BUFFERED
                            && backlog + backlog >= node.unwritten,
                    };
                    disk.advance(stats, traffic, |name| node.host.safe_backlog(name));
                }
                _ if node.host.is_whole_disk(&stats.name) => {
                    drop(self.disks.insert(device, Disk::new(stats)))
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Counts each disk's users. The cgroups are read only while there is a limit to share.
    fn sample_targets(&mut self, pods: &mut Pods) {
        let (now, is_limiting) = (Instant::now(), self.disks.values().any(Disk::is_limited));
        let mut earlier = std::mem::take(&mut self.targets);
        self.disks.values_mut().for_each(|disk| disk.users = 0);
        for pod in pods.borrowers_mut() {
            for cgroup in targets_of(pod) {
                let Some((directory, mut target)) = earlier.remove_entry(cgroup.io_directory())
                else {
                    continue;
                };
                if is_limiting {
                    target.sample(cgroup, pod.usage.unwritten >= BUFFERED, now);
                } else {
                    target.meter = IoMeter::default();
                    target.last_used.clear();
                }
                for device in target.last_used.keys() {
                    self.disks.entry(*device).and_modify(|disk| disk.users += 1);
                }
                self.targets.insert(directory, target);
            }
        }
    }
}

impl Target {
    fn new(cgroup: &Cgroup) -> Self {
        Self {
            meter: IoMeter::default(),
            last_used: BTreeMap::new(),
            applied: cgroup
                .limited_disks()
                .into_iter()
                .map(|it| (it, None))
                .collect(),
        }
    }

    fn sample(&mut self, cgroup: &Cgroup, has_backlog: bool, now: Instant) {
        // A backlog may have been asked for before the meter started.
        let used = if has_backlog && self.last_used.is_empty() {
            cgroup.io()
        } else {
            self.meter.read(cgroup)
        };
        let used = used
            .into_iter()
            .flatten()
            .filter(|(_, io)| io.cost() >= USER_COST);
        self.last_used.extend(used.map(|(device, _)| (device, now)));
        self.last_used
            .retain(|_, at| has_backlog || now - *at < USER_LINGERS);
    }
}

impl Control for DiskControl {
    fn sample(&mut self, node: &Node, pods: &mut Pods, settings: &Settings) {
        let sampled = settings.disk_control.then(|| self.sample_disks(node, pods));
        if !matches!(sampled, Some(Ok(()))) {
            (self.disks, self.meter, self.sampled) = Default::default();
        }
        self.fault = sampled.and_then(Result::err).map(|error| error.to_string());
        self.sample_targets(pods);
        let factor = self.disks.values().filter_map(Disk::pace).reduce(f64::min);
        for pod in pods.borrowers_mut() {
            let is_writer = pod.pace.is_some() || pod.usage.unwritten >= BUFFERED;
            pod.pace = factor.filter(|_| is_writer).map(|factor| {
                let from = if factor < 1.0 {
                    pod.cpu.used
                } else {
                    pod.pace.unwrap_or(pod.cpu.used)
                };
                Millicores((from.0 as f64 * factor) as i64)
                    .min(node.cpus)
                    .max(LEAST_QUOTA)
            });
        }
    }

    /// Each cgroup gets the same share, so there is nothing to divide.
    fn decide(&mut self, _: &mut Pods, _: &Settings) {}

    /// A disk that refuses is reported, but is no reason to stop lending CPU and memory.
    fn apply(&mut self, pod: &mut Pod) -> cgroup::Result<()> {
        for cgroup in targets_of(pod) {
            if !self.targets.contains_key(cgroup.io_directory()) {
                self.targets
                    .insert(cgroup.io_directory().into(), Target::new(cgroup));
            }
            let Some(target) = self.targets.get_mut(cgroup.io_directory()) else {
                continue;
            };
            for (device, _) in target
                .applied
                .extract_if(.., |it, _| !self.disks.contains_key(it))
            {
                // The control is off, or else the disk has gone and this fails.
                let _ = cgroup.limit_io(device, IoLimit::default());
            }
            for (device, disk) in &mut self.disks {
                let (limit, held) = (disk.share(), target.applied.get(device));
                // The first write also starts v1's counters, from Linux 6.10.
                if disk.probe.is_some()
                    && held.map_or(Some(IoLimit::default()), |it| *it) == Some(limit)
                {
                    continue;
                }
                match cgroup.limit_io(*device, limit) {
                    Err(_) if !cgroup.has_io() => break,
                    written => disk.probe = Some(written.map_err(|error| error.to_string())),
                }
                target
                    .applied
                    .insert(*device, matches!(disk.probe, Some(Ok(()))).then_some(limit));
            }
        }
        Ok(())
    }

    fn throttles(&self) -> Vec<Throttle> {
        let unsupported = self.fault.iter().map(|error| {
            Throttle::new(
                "disk",
                "",
                "Unsupported",
                format!("BE pods can't be throttled on any disk: {error}."),
            )
        });
        unsupported
            .chain(self.disks.values().filter_map(Disk::throttle))
            .collect()
    }
}

/// The cgroups that take a pod's limits: its own on v2, and its containers' on v1.
fn targets_of(pod: &Pod) -> impl Iterator<Item = &Cgroup> {
    let own = pod.cgroup.iter().filter(|it| it.version == Version::V2);
    let containers = pod.running().map(|(cgroup, ..)| cgroup);
    own.chain(containers.filter(|it| it.version == Version::V1))
}
