//! What procfs and sysfs say about the machine. A container sees these files unchanged.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use super::cgroup::{self, Device, Io, field, read, read_long};
use crate::model::units::Bytes;

/// The backlog of writes that is safe for each block that a journal's transaction may have. ext4
/// reserves about 20 blocks for each 8 MiB in flight, from half a transaction; this is a quarter.
const BACKLOG_PER_JOURNAL_BLOCK: i64 = 48 << 10;
const SECTOR_BYTES: i64 = 512;

#[derive(Clone, Debug)]
pub struct Host {
    pub procfs: PathBuf,
    pub sysfs: PathBuf,
}

#[derive(Clone, Copy)]
pub struct HostMemory {
    pub total: Bytes,
    pub free: Bytes,
    /// Set aside as huge pages, used or not. No cgroup's usage includes them.
    pub huge: Bytes,
}

/// A block device's counters since boot.
pub struct DiskStats {
    pub name: String,
    pub io: Io,
    /// The time that all requests together have taken.
    pub time: Duration,
}

impl Host {
    pub fn memory(&self) -> cgroup::Result<HostMemory> {
        read(&self.procfs.join("meminfo"), |text| {
            let bytes = |name| Some(Bytes(field::<i64>(text, name)?.checked_mul(1024)?));
            // `Hugetlb` covers every page size, from Linux 4.16.
            let pages = field::<i64>(text, "HugePages_Total:").unwrap_or(0);
            let default_size =
                Bytes(pages.checked_mul(bytes("Hugepagesize:").unwrap_or_default().0)?);
            Some(HostMemory {
                total: bytes("MemTotal:")?,
                free: bytes("MemFree:")?,
                huge: bytes("Hugetlb:").unwrap_or(default_size),
            })
        })
    }

    /// Every block device that has been used, partitions included.
    pub fn disks(&self) -> cgroup::Result<BTreeMap<Device, DiskStats>> {
        let text = read_long(&self.procfs.join("diskstats"))?;
        Ok(text.lines().filter_map(parse_disk).collect())
    }

    /// Whether this is a whole device. The kernel counts and throttles a partition with its disk.
    pub fn is_whole_disk(&self, name: &str) -> bool {
        self.block(name).exists()
    }

    /// How many bytes of throttled writes may wait for `disk` before they hold up an ext4 journal
    /// on it, and with that every other writer. `None` if no journal waits for data.
    pub fn safe_backlog(&self, disk: &str) -> Option<Bytes> {
        let journals = names_in(&self.procfs.join("fs/jbd2")).filter_map(|journal| {
            let (device, _inode) = journal.rsplit_once('-')?;
            if !self.rests_on(device, disk) {
                return None;
            }
            let text = |path: String| read_long(&self.procfs.join(path)).unwrap_or_default();
            let info = text(format!("fs/jbd2/{journal}/info"));
            safe_backlog(&text(format!("fs/ext4/{device}/options")), &info)
        });
        journals.min()
    }

    /// Whether `device` is `disk`, a partition of it, or a volume on either.
    fn rests_on(&self, device: &str, disk: &str) -> bool {
        device == disk
            || self.block(disk).join(device).exists()
            || names_in(&self.block(device).join("slaves")).any(|it| self.rests_on(&it, disk))
    }

    fn block(&self, name: &str) -> PathBuf {
        self.sysfs.join("block").join(name.replace('/', "!"))
    }
}

fn names_in(directory: &Path) -> impl Iterator<Item = String> + use<> {
    (fs::read_dir(directory).into_iter().flatten().flatten())
        .filter_map(|entry| entry.file_name().into_string().ok())
}

fn parse_disk(line: &str) -> Option<(Device, DiskStats)> {
    let mut words = line.split_whitespace();
    let device = Device(words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    let name = words.next()?;
    let mut direction = || {
        let mut next = || words.next()?.parse::<i64>().ok();
        let [requests, _merged, sectors, milliseconds] = [next()?, next()?, next()?, next()?];
        Some((
            requests,
            Bytes(sectors.saturating_mul(SECTOR_BYTES)),
            milliseconds,
        ))
    };
    let (reads, writes) = (direction()?, direction()?);
    let io = Io {
        requests: reads.0.checked_add(writes.0)?,
        read: reads.1,
        written: writes.1,
    };
    let time = Duration::from_millis(u64::try_from(reads.2.checked_add(writes.2)?).ok()?);
    (io.requests > 0).then(|| {
        (
            device,
            DiskStats {
                name: name.into(),
                io,
                time,
            },
        )
    })
}

/// From an ext4's mount options and its journal's statistics.
fn safe_backlog(options: &str, journal: &str) -> Option<Bytes> {
    let has = |option| options.lines().any(|line| line == option);
    if !has("dioread_nolock") {
        // In ordered mode, each commit then waits for the data of new blocks.
        return (!has("data=writeback")).then_some(Bytes::ZERO);
    }
    let blocks = (journal.split_once("each up to "))
        .and_then(|(_, rest)| rest.split_once(' ')?.0.parse::<i64>().ok());
    Some(Bytes(
        blocks
            .unwrap_or(0)
            .saturating_mul(BACKLOG_PER_JOURNAL_BLOCK),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host_with(files: &[(&str, &str)]) -> (tempfile::TempDir, Host) {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let [procfs, sysfs] = ["proc", "sys"].map(|name| root.path().join(name));
        (root, Host { procfs, sysfs })
    }

    #[test]
    fn a_journal_is_found_through_volumes_and_partitions() {
        let info = "7 transactions (7 requested), each up to 1024 blocks\naverage:";
        for (options, backlog) in [
            ("dioread_nolock\ndata=ordered", Some(48)),
            ("nodioread_nolock\ndata=ordered", Some(0)),
            ("data=journal", Some(0)),
            ("data=writeback", None),
        ] {
            let (_root, host) = host_with(&[
                ("proc/fs/jbd2/dm-1-8/info", info),
                ("proc/fs/ext4/dm-1/options", options),
                ("sys/block/dm-1/slaves/dm-0", ""),
                ("sys/block/dm-0/slaves/sda2", ""),
                ("sys/block/sda/sda2/partition", "2"),
                ("sys/block/sdb/sdb1/partition", "1"),
            ]);
            for disk in ["dm-1", "dm-0", "sda"] {
                assert_eq!(host.safe_backlog(disk), backlog.map(Bytes::mebibytes));
            }
            assert_eq!(host.safe_backlog("sdb"), None);
            assert!(host.is_whole_disk("sda") && !host.is_whole_disk("sda2"));
        }
    }

    #[test]
    fn huge_pages_of_every_size_count() {
        let pages = "HugePages_Total:     300\nHugepagesize:       2048 kB\n";
        let all_sizes = format!("{pages}Hugetlb:         1662976 kB\n");
        for (lines, huge) in [("", 0), (pages, 600), (&all_sizes, 1624)] {
            let text = format!("MemTotal:  4096000 kB\nMemFree:  1024 kB\n{lines}");
            let (_root, host) = host_with(&[("proc/meminfo", &text)]);
            assert_eq!(host.memory().unwrap().huge, Bytes::mebibytes(huge));
        }
    }
}
