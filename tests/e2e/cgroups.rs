//! The node's cgroups as the kernel shows them, on v1 or v2.

use serde_json::Value;

use crate::cluster::Cluster;

pub struct Cgroup<'a> {
    cluster: &'a Cluster,
    path: String,
}

impl<'a> Cgroup<'a> {
    pub fn of_all_pods(cluster: &'a Cluster) -> Self {
        Self {
            cluster,
            path: "kubepods".into(),
        }
    }

    /// Of a pod that asks for no cpu or memory.
    pub fn of_pod(cluster: &'a Cluster, pod: &Value) -> Self {
        let uid = pod["metadata"]["uid"].as_str().unwrap();
        Self {
            cluster,
            path: format!("kubepods/besteffort/pod{uid}"),
        }
    }

    pub fn of_container(cluster: &'a Cluster, status: &Value, pod: &Value) -> Self {
        let (_, id) = status["containerID"]
            .as_str()
            .unwrap()
            .split_once("://")
            .unwrap();
        Self {
            cluster,
            path: format!("{}/{id}", Self::of_pod(cluster, pod).path),
        }
    }

    /// Microseconds in a second; `None` is no limit.
    pub fn quota(&self) -> Option<i64> {
        let text = self.read("cpu.cfs_quota_us", "cpu.max");
        text.split(' ')
            .next()?
            .parse()
            .ok()
            .filter(|quota| *quota > 0)
    }

    pub fn memory_limit(&self) -> Option<i64> {
        let text = self.read("memory.limit_in_bytes", "memory.max");
        text.parse().ok().filter(|limit| *limit < 1 << 60)
    }

    pub fn has_disk_limit(&self) -> bool {
        !self
            .read("blkio.throttle.write_bps_device", "io.max")
            .is_empty()
    }

    pub fn is_idle(&self) -> bool {
        self.read("cpu.idle", "cpu.idle") == "1"
    }

    pub fn throttled_periods(&self) -> u64 {
        field(&self.read("cpu.stat", "cpu.stat"), "nr_throttled").unwrap()
    }

    pub fn cpu_seconds(&self) -> f64 {
        let text = self.read("cpuacct.usage", "cpu.stat");
        let micros =
            field(&text, "usage_usec").unwrap_or_else(|| text.parse::<u64>().unwrap() / 1000);
        micros as f64 / 1e6
    }

    /// The most that it has ever held.
    pub fn memory_peak(&self) -> i64 {
        self.read("memory.max_usage_in_bytes", "memory.peak")
            .parse()
            .unwrap()
    }

    fn read(&self, v1: &str, v2: &str) -> String {
        let (controller, path) = (v1.split('.').next().unwrap(), &self.path);
        let script = format!(
            "cd /sys/fs/cgroup; cat {path}/{v2} 2>/dev/null || cat {controller}/{path}/{v1}"
        );
        let text = self.cluster.on_node(&script).unwrap();
        assert!(!text.starts_with("cat:"), "{text}");
        text
    }
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines()
        .find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
}
