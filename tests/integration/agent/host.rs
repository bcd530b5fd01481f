//! Plain files in the shape of procfs and sysfs, for a machine with one disk, `sda`.

use std::{
    fs,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;

use super::tree::{Group, MIB, put};

pub struct Host(TempDir);

/// Keeps the disk's and two cgroups' counters going until it is dropped.
pub struct DiskLoad(Arc<AtomicI64>);

impl Host {
    pub fn new() -> Self {
        let host = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(host.path("sys/block/sda/sda1")).unwrap();
        host.set_huge_pages(0);
        put(&host.path("proc/diskstats"), "");
        host
    }

    pub fn flags(&self) -> [String; 2] {
        ["proc", "sys"].map(|name| format!("--{name}fs={}", self.path(name).display()))
    }

    pub fn set_huge_pages(&self, mebibytes: i64) {
        let text = format!(
            "MemTotal: 16000000 kB\nMemFree: 8000000 kB\nHugetlb: {} kB",
            mebibytes << 10
        );
        put(&self.path("proc/meminfo"), text);
    }

    /// `writers` write 500 MiB a second, and `neighbours` make 500 requests that take 30 ms.
    pub fn load_disk(&self, writers: Vec<Group>, neighbours: Group) -> DiskLoad {
        let load = DiskLoad(Arc::new(AtomicI64::new(30)));
        let (latency, diskstats) = (Arc::downgrade(&load.0), self.path("proc/diskstats"));
        thread::spawn(move || {
            let (start, mut large, mut small, mut time) = (Instant::now(), 0, 0, 0);
            while let Some(latency) = latency.upgrade().map(|it| it.load(Ordering::Relaxed)) {
                let more = start.elapsed().as_millis() as i64 / 2 - large;
                large += more;
                small += more * latency.signum();
                time += 2 * more * latency;
                for writer in &writers {
                    writer.set_writes(large, large * MIB);
                }
                neighbours.set_writes(small, small * 4096);
                let (requests, sectors) = (large + small, large * 2048 + small * 8);
                let counters = format!("0 0 0 0 {requests} 0 {sectors} {time} 0 0 0");
                put(
                    &diskstats,
                    format!("8 0 sda {counters}\n8 1 sda1 {counters}"),
                );
                thread::sleep(Duration::from_millis(20));
            }
        });
        load
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}

impl DiskLoad {
    /// Sets how long requests take. At 0 the neighbours rest.
    pub fn set_latency(&self, milliseconds: i64) {
        self.0.store(milliseconds, Ordering::Relaxed);
    }
}
