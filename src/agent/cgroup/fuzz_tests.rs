//! A kernel file of any content is read or refused.

use std::fs;

use super::*;
use crate::agent::host::Host;

/// It has the lines of every file, and stands for each of them.
const SAMPLE: &str = "some avg10=1.50 avg60=0 total=7
usage_usec 123456
nr_throttled 3
anon 4096
file 8192
inactive_file 4096
total_inactive_file 4096
file_dirty 1
file_writeback 2
8:16 rbytes=4096 wbytes=8192 rios=1 wios=2
8:16 Read 1
8:16 Write 2
MemTotal:  4096000 kB
MemFree:  1024 kB
HugePages_Total:     300
Hugepagesize:       2048 kB
   8      16 sdb 10 0 80 5 20 0 160 9 0 12 14
full avg10=0.00 total=9";
const FILES: [&str; 14] = [
    "cpuacct.usage",
    "cpu.stat",
    "cpu.pressure",
    "cpuset.cpus",
    "memory.usage_in_bytes",
    "memory.stat",
    "memory.max",
    "memory.pressure",
    "io.stat",
    "io.max",
    "blkio.throttle.io_serviced_recursive",
    "blkio.throttle.io_service_bytes_recursive",
    "meminfo",
    "diskstats",
];

#[test]
fn a_fuzzed_kernel_file_is_read_or_refused() {
    let directory = tempfile::tempdir().unwrap();
    let text = directory.path().join("text");
    for name in FILES {
        std::os::unix::fs::symlink(&text, directory.path().join(name)).unwrap();
    }
    support::fuzz::fuzz(SAMPLE, 1000, move |input| {
        fs::write(&text, input).unwrap();
        let (procfs, sysfs) = (directory.path().into(), directory.path().into());
        let host = Host { procfs, sysfs };
        let mut is_whole = host.memory().is_ok() & host.disks().is_ok();
        for version in [Version::V1, Version::V2] {
            let cgroup = Cgroup::new(version, [directory.path(); 5].map(Into::into));
            let total = cgroup.memory_usage().unwrap_or_default();
            let memory = cgroup.memory_of(total).map(usage::MemoryUsage::working_set);
            assert!(memory.as_ref().ok().is_none_or(|it| it.0 >= 0));
            let costs = (cgroup.io()).map(|disks| disks.into_values().map(Io::cost).max());
            is_whole &= memory.is_ok() & costs.is_ok();
            _ = (cgroup.cpu_time(), cgroup.cpuset(), cgroup.cpu_wait());
            _ = (cgroup.memory_limit(), cgroup.throttled_periods());
            _ = (
                cgroup.stall(usage::Resource::Memory),
                cgroup.limited_disks(),
            );
        }
        is_whole
    });
}
