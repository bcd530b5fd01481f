//! The CPU and memory that a cgroup may use.

use std::{
    fmt::Display,
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use rustix::io::Errno;

use super::{Cgroup, CgroupError, Result, Version, read};
use crate::model::units::{Bytes, Millicores};

/// The longest that the kernel allows. At the start of each period a throttled pod can hold up
/// others for a scheduler tick, and with the usual 100 ms that doubles their p99.
const PERIOD_MICROS: i64 = 1_000_000;
/// What a runtime writes as it sets up or updates a container.
const USUAL_PERIOD_MICROS: i64 = 100_000;
/// Enough for a pod to answer a signal.
pub const LEAST_QUOTA: Millicores = Millicores(10);
/// As a limit of memory, none.
pub const UNLIMITED: Bytes = Bytes(i64::MAX);

impl Cgroup {
    /// Gives a pod's cgroup the weight that kubelet gave it, and takes away `cpu.idle`. From 1.36
    /// kubelet reports that weight as the pod's CPU request, and an idle cgroup's overflows.
    pub fn restore_weight(&self) -> Result<()> {
        match ensure(&self.cpu.join("cpu.idle"), 0) {
            // The file is missing before Linux 5.15.
            Err(error) if !error.is_absent() => Err(error),
            _ => self.weigh(Millicores::ZERO),
        }
    }

    /// Sets its CPU weight from a request, by kubelet's formulas.
    pub fn weigh(&self, request: Millicores) -> Result<()> {
        let shares = (request.0.saturating_mul(1024) / 1000).clamp(2, 262_144);
        let weight = 1 + (shares - 2) * 9999 / 262_142;
        let (file, value) = self.by_version(("cpu.shares", shares), ("cpu.weight", weight));
        ensure(&self.cpu.join(file), value)
    }

    pub fn limit_cpu(&self, limit: Millicores) -> Result<()> {
        let quota = quota(limit, PERIOD_MICROS);
        match self.version {
            Version::V1 => {
                ensure(&self.cpu.join("cpu.cfs_period_us"), PERIOD_MICROS)?;
                ensure(&self.quota_file(), quota)
            }
            Version::V2 => ensure(&self.quota_file(), format_args!("{quota} {PERIOD_MICROS}")),
        }
    }

    /// Limits a container that the runtime may set up or update. On v1 it then writes the usual
    /// period, which would multiply a quota for ours, and fail if that exceeds the pod's.
    pub fn limit_cpu_beside_runtime(&self, limit: Millicores) -> Result<()> {
        if self.version == Version::V2 {
            return self.limit_cpu(limit);
        }
        // The quota goes first, for the same reason.
        ensure(&self.quota_file(), quota(limit, USUAL_PERIOD_MICROS))?;
        ensure(&self.cpu.join("cpu.cfs_period_us"), USUAL_PERIOD_MICROS)
    }

    pub fn lift_cpu_limit(&self) -> Result<()> {
        ensure(&self.quota_file(), self.by_version("-1", "max 100000"))
    }

    /// Below what can't be reclaimed, v2 kills. v1 refuses, so there the cgroup is kept from growing.
    pub fn limit_memory(&self, limit: Bytes) -> Result<()> {
        let write = |limit| ensure(&self.memory_limit_file(), self.in_pages(limit));
        match write(limit) {
            Err(error) if error.is(Errno::BUSY) => write(self.memory_usage()?),
            outcome => outcome,
        }
    }

    /// Sets v2's soft limit, above which the cgroup is slowed and reclaimed from, but never killed.
    pub fn reclaim_above(&self, limit: Bytes) -> Result<()> {
        ensure(&self.memory.join("memory.high"), self.in_pages(limit))
    }

    /// A limit as the kernel shows it.
    fn in_pages(&self, limit: Bytes) -> String {
        let page = rustix::param::page_size() as i64;
        match (self.version, limit) {
            (Version::V2, UNLIMITED) => "max".into(),
            _ => (limit.0 / page * page).to_string(),
        }
    }

    /// Opens the files of both limits, and writes nothing.
    pub fn check_writable(&self) -> Result<()> {
        [self.quota_file(), self.memory_limit_file()]
            .iter()
            .try_for_each(|path| {
                let opened = File::options().write(true).open(path);
                opened.map(drop).map_err(CgroupError::of("write", path))
            })
    }

    fn quota_file(&self) -> PathBuf {
        self.cpu
            .join(self.by_version("cpu.cfs_quota_us", "cpu.max"))
    }

    pub(super) fn memory_limit_file(&self) -> PathBuf {
        self.memory
            .join(self.by_version("memory.limit_in_bytes", "memory.max"))
    }
}

/// Microseconds in each period.
fn quota(limit: Millicores, period: i64) -> i64 {
    limit.max(LEAST_QUOTA).0.saturating_mul(period) / 1000
}

/// Writes only a change, because each write of a quota also refills it.
fn ensure(path: &Path, value: impl Display) -> Result<()> {
    let value = value.to_string();
    if read(path, |text| Some(text == value))? {
        return Ok(());
    }
    write(path, &value)
}

pub(super) fn write(path: &Path, value: &str) -> Result<()> {
    (File::options().write(true).truncate(true).open(path))
        .and_then(|mut file| file.write_all(value.as_bytes()))
        .map_err(CgroupError::of("write", path))
}
