//! What a cgroup uses, and what it has.

use std::{path::Path, time::Duration};

use super::{Cgroup, Result, Version, read};
use crate::model::units::{Bytes, Millicores, Share};

#[derive(Clone, Copy)]
pub enum Resource {
    Cpu,
    Memory,
}

impl Cgroup {
    pub fn cpu_time(&self) -> Result<Duration> {
        match self.version {
            Version::V1 => read(&self.cpuacct.join("cpuacct.usage"), |text| {
                text.parse().ok().map(Duration::from_nanos)
            }),
            Version::V2 => read(&self.cpu.join("cpu.stat"), |text| {
                field(text, "usage_usec").map(Duration::from_micros)
            }),
        }
    }

    /// Page cache included.
    pub fn memory_usage(&self) -> Result<Bytes> {
        match self.memory_usage.read(|text| text.parse().ok()) {
            // The root of v2 has only statistics.
            Err(error) if error.is_absent() && self.version == Version::V2 => self
                .memory_stat
                .read(|text| Some(Bytes(field(text, "anon")?) + Bytes(field(text, "file")?))),
            usage => usage.map(Bytes),
        }
    }

    /// `usage` without the page cache that is cheap to drop, as kubelet counts it.
    pub fn working_set_of(&self, usage: Bytes) -> Result<Bytes> {
        let name = self.by_version("total_inactive_file", "inactive_file");
        let inactive = self.memory_stat.read(|text| field(text, name))?;
        Ok((usage - Bytes(inactive)).max(Bytes::ZERO))
    }

    pub fn working_set(&self) -> Result<Bytes> {
        self.working_set_of(self.memory_usage()?)
    }

    /// `None` or a huge number where there is no limit.
    pub fn memory_limit(&self) -> Option<Bytes> {
        read(&self.memory_limit_file(), |text| {
            text.parse().ok().map(Bytes)
        })
        .ok()
    }

    /// The share of the last ten seconds in which some task waited for `resource`. `None` without PSI.
    pub fn stall(&self, resource: Resource) -> Option<Share> {
        let file = match (self.version, resource) {
            (Version::V1, _) => return None,
            (Version::V2, Resource::Cpu) => "cpu.pressure",
            (Version::V2, Resource::Memory) => "memory.pressure",
        };
        let percent = read(&self.cpu.join(file), |text| {
            let (percent, _) = text.strip_prefix("some avg10=")?.split_once(' ')?;
            percent.parse::<f64>().ok()
        });
        Some(Share::clamped(percent.ok()? / 100.0))
    }
}

pub(super) fn machine_memory() -> Result<Bytes> {
    read(Path::new("/proc/meminfo"), |text| {
        field::<i64>(text, "MemTotal:").map(|kibibytes| Bytes(kibibytes << 10))
    })
}

/// From a file that lists CPUs, such as `0-3,8`.
pub(super) fn listed_cpus(path: &Path) -> Result<Millicores> {
    read(path, |text| {
        let count = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let more = last.parse::<u16>().ok()?.checked_sub(first.parse().ok()?)?;
            Some(Millicores((i64::from(more) + 1) * 1000))
        };
        text.split(',').map(count).sum()
    })
}

fn field<T: std::str::FromStr>(text: &str, name: &str) -> Option<T> {
    let rest = (text.lines()).find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))?;
    rest.split_whitespace().next()?.parse().ok()
}
