//! What a cgroup reads and writes on each disk, and the limits on that.

use std::{collections::BTreeMap, fmt, ops::Add};

use super::{Cgroup, Result, Version, limit::write, read_long};
use crate::model::units::Bytes;

/// The least that a request counts for, so that one rate bounds both small and large requests.
const REQUEST_COST: i64 = 64 << 10;

/// A block device's major and minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Device(pub u32, pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Io {
    pub requests: i64,
    pub read: Bytes,
    pub written: Bytes,
}

/// The most that a cgroup may read and write in a second. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct IoLimit {
    pub read: Option<Bytes>,
    pub write: Option<Bytes>,
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0, self.1)
    }
}

impl Io {
    /// Its bytes, or more if its requests are small.
    pub fn cost(self) -> Bytes {
        (self.read + self.written).max(Bytes(self.requests.saturating_mul(REQUEST_COST)))
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        Self {
            requests: (self.requests - other.requests).max(0),
            read: (self.read - other.read).max(Bytes::ZERO),
            written: (self.written - other.written).max(Bytes::ZERO),
        }
    }
}

impl Add for Io {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            requests: self.requests.saturating_add(other.requests),
            read: self.read + other.read,
            written: self.written + other.written,
        }
    }
}

impl Cgroup {
    /// What it and its descendants have asked of each disk. v1 leaves out background writeback.
    pub fn io(&self) -> Result<BTreeMap<Device, Io>> {
        let mut disks = BTreeMap::<Device, Io>::new();
        let files: &[_] = self.by_version(
            &[
                "blkio.throttle.io_serviced_recursive",
                "blkio.throttle.io_service_bytes_recursive",
            ],
            &["io.stat"],
        );
        for (index, file) in files.iter().enumerate() {
            for (device, rest) in by_device(&read_long(&self.io.join(file))?) {
                let io = disks.entry(device).or_default();
                let mut words = rest.split([' ', '=']);
                while let Some((key, value)) = words.next().zip(words.next()) {
                    let value = value.parse().unwrap_or(0);
                    match (key, index) {
                        ("rios" | "wios", _) | ("Read" | "Write", 0) => {
                            io.requests = io.requests.saturating_add(value);
                        }
                        ("rbytes" | "Read", _) => io.read = Bytes(value),
                        ("wbytes" | "Write", _) => io.written = Bytes(value),
                        _ => {}
                    }
                }
            }
        }
        Ok(disks)
    }

    /// The disks on which it has a limit of ours, which always covers reads.
    pub fn limited_disks(&self) -> Vec<Device> {
        let file = self.by_version("blkio.throttle.read_bps_device", "io.max");
        let text = read_long(&self.io.join(file)).unwrap_or_default();
        by_device(&text).map(|(device, _)| device).collect()
    }

    /// On v1 the limit doesn't cover the cgroup's children.
    pub fn limit_io(&self, device: Device, limit: IoLimit) -> Result<()> {
        let show = |rate: Option<Bytes>, unit: i64| match rate {
            // The kernel refuses a limit of 1.
            Some(rate) => (rate.0 / unit).max(2).to_string(),
            None => self.by_version("0", "max").into(),
        };
        let [rbps, wbps] = [limit.read, limit.write].map(|rate| show(rate, 1));
        let [riops, wiops] = [limit.read, limit.write].map(|rate| show(rate, REQUEST_COST));
        if self.version == Version::V2 {
            let line = format!("{device} rbps={rbps} wbps={wbps} riops={riops} wiops={wiops}");
            return write(&self.io.join("io.max"), &line);
        }
        [
            ("read_bps", rbps),
            ("write_bps", wbps),
            ("read_iops", riops),
            ("write_iops", wiops),
        ]
        .iter()
        .try_for_each(|(name, value)| {
            let file = self.io.join(format!("blkio.throttle.{name}_device"));
            write(&file, &format!("{device} {value}"))
        })
    }
}

/// Each line that starts with a device, and the rest of it. Some kernels put a device that has no
/// statistics on the line of the next.
fn by_device(text: &str) -> impl Iterator<Item = (Device, &str)> {
    let split = |line| {
        let (device, rest) = str::split_once(line, ' ')?;
        let (major, minor) = device.split_once(':')?;
        Some((
            Device(major.parse().ok()?, minor.parse().ok()?),
            rest.trim_start(),
        ))
    };
    (text.lines())
        .filter_map(move |line| std::iter::successors(split(line), |it| split(it.1)).last())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_versions_give_the_same_counts() {
        let directory = tempfile::tempdir().unwrap();
        for (file, text) in [
            (
                "io.stat",
                "7:0 8:16 rbytes=4096 wbytes=8192 rios=1 wios=2 dbytes=9 dios=9\n",
            ),
            (
                "blkio.throttle.io_serviced_recursive",
                "8:16 Read 1\n8:16 Write 2\n8:16 Sync 3\n8:16 Total 3\nTotal 3\n",
            ),
            (
                "blkio.throttle.io_service_bytes_recursive",
                "8:16 Read 4096\n8:16 Write 8192\n8:16 Total 12288\nTotal 12288\n",
            ),
        ] {
            std::fs::write(directory.path().join(file), text).unwrap();
        }
        let io = Io {
            requests: 3,
            read: Bytes(4096),
            written: Bytes(8192),
        };
        for version in [Version::V1, Version::V2] {
            let cgroup = Cgroup::new(version, [directory.path(); 5].map(Into::into));
            assert_eq!(cgroup.io().unwrap(), [(Device(8, 16), io)].into());
        }
    }
}
