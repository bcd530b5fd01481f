//! What a cgroup uses, and what it has.

use std::{path::Path, time::Duration};

use super::{Cgroup, Result, UNLIMITED, Version, field, read};
use crate::model::units::{Bytes, Millicores, Share};

#[derive(Clone, Copy)]
pub enum Resource {
    Cpu,
    Memory,
    Io,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryUsage {
    /// Page cache included.
    pub total: Bytes,
    pub active_cache: Bytes,
    pub inactive_cache: Bytes,
    /// The page cache that is dirty or being written.
    pub unwritten: Bytes,
}

impl MemoryUsage {
    /// All but the page cache that is cheap to drop, as kubelet counts it.
    pub fn working_set(self) -> Bytes {
        (self.total - self.inactive_cache).max(Bytes::ZERO)
    }

    pub fn cache(self) -> Bytes {
        (self.active_cache + self.inactive_cache).min(self.total)
    }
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

    /// Breaks down `total`, which is what [`Self::memory_usage`] returned.
    pub fn memory_of(&self, total: Bytes) -> Result<MemoryUsage> {
        let names = self.by_version(
            [
                "total_inactive_file",
                "total_active_file",
                "total_dirty",
                "total_writeback",
            ],
            [
                "inactive_file",
                "active_file",
                "file_dirty",
                "file_writeback",
            ],
        );
        self.memory_stat.read(|text| {
            let mut values = [None; 4];
            for (name, value) in text.lines().filter_map(|line| line.split_once(' ')) {
                if let Some(index) = names.iter().position(|wanted| *wanted == name) {
                    values[index] = value.parse().ok().map(Bytes);
                }
            }
            let [_, active_cache, dirty, writeback] = values.map(Option::unwrap_or_default);
            Some(MemoryUsage {
                total,
                active_cache,
                inactive_cache: values[0]?,
                unwritten: dirty + writeback,
            })
        })
    }

    pub fn memory(&self) -> Result<MemoryUsage> {
        self.memory_of(self.memory_usage()?)
    }

    /// `None` where there is no limit, for which v1 shows a huge number.
    pub fn memory_limit(&self) -> Option<Bytes> {
        let limit = read(&self.memory_limit_file(), |text| {
            text.parse().ok().map(Bytes)
        });
        limit.ok().filter(|limit| limit.0 < UNLIMITED.0 / 2)
    }

    /// The CPUs that it may run on.
    pub fn cpuset(&self) -> Result<Millicores> {
        listed_cpus(
            &self
                .cpuset
                .join(self.by_version("cpuset.cpus", "cpuset.cpus.effective")),
        )
    }

    /// For how long in all it could have run and had no CPU. `None` without PSI, or before Linux 5.13.
    pub fn cpu_wait(&self) -> Option<Duration> {
        let parse = |text: &str| {
            text.split_once("full ")?
                .1
                .split_once("total=")?
                .1
                .parse()
                .ok()
        };
        let micros =
            (self.version == Version::V2).then(|| read(&self.cpu.join("cpu.pressure"), parse));
        micros?.ok().map(Duration::from_micros)
    }

    /// In how many periods it has met its own CPU limit.
    pub fn throttled_periods(&self) -> Option<u64> {
        read(&self.cpu.join("cpu.stat"), |text| {
            field(text, "nr_throttled")
        })
        .ok()
    }

    /// The share of the last ten seconds in which some task waited for `resource`. `None` without PSI.
    pub fn stall(&self, resource: Resource) -> Option<Share> {
        let file = match (self.version, resource) {
            (Version::V1, _) => return None,
            (Version::V2, Resource::Cpu) => "cpu.pressure",
            (Version::V2, Resource::Memory) => "memory.pressure",
            (Version::V2, Resource::Io) => "io.pressure",
        };
        let percent = read(&self.cpu.join(file), |text| {
            let (percent, _) = text.strip_prefix("some avg10=")?.split_once(' ')?;
            percent.parse::<f64>().ok()
        });
        Some(Share::clamped(percent.ok()? / 100.0))
    }
}

/// From a file that lists CPUs, such as `0-3,8`.
pub fn listed_cpus(path: &Path) -> Result<Millicores> {
    read(path, |text| {
        let count = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let more = last.parse::<u16>().ok()?.checked_sub(first.parse().ok()?)?;
            Some(Millicores((i64::from(more) + 1) * 1000))
        };
        text.split(',').map(count).sum()
    })
}
