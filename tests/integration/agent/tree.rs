//! Plain files in the shape of a node's cgroups: 8 CPUs and 1000 MiB. `make e2e` has real ones.

use std::{
    fs,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;

pub const MIB: i64 = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub v2: bool,
    pub systemd: bool,
    /// What the runtime puts before a container's id.
    pub prefix: &'static str,
}

pub struct Tree {
    directory: TempDir,
    layout: Layout,
    pub root: Group,
    pub kubepods: Group,
    pub best_effort: Group,
}

#[derive(Clone)]
pub struct Group {
    layout: Layout,
    cpu: PathBuf,
    memory: PathBuf,
    io: PathBuf,
    cpuset: PathBuf,
}

/// Advances a cgroup's CPU time until it is dropped.
pub struct Load(Arc<AtomicU64>);

impl Layout {
    pub const V1: Self = Self {
        v2: false,
        systemd: false,
        prefix: "",
    };
    pub const V2: Self = Self {
        v2: true,
        systemd: true,
        prefix: "cri-containerd-",
    };
}

impl Tree {
    pub fn new(layout: Layout) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let mount = directory.path();
        let [cpu, memory, io, cpuset] = ["cpu,cpuacct", "memory", "blkio", "cpuset"]
            .map(|controller| mount.join(if layout.v2 { "" } else { controller }));
        if layout.v2 {
            put(&mount.join("cgroup.controllers"), "cpuset cpu io memory");
        }
        let root = Group {
            layout,
            cpu,
            memory,
            io,
            cpuset,
        }
        .created();
        put(&root.limit_file(), 1000 * MIB);
        let kubepods = root.child(if layout.systemd {
            "kubepods.slice"
        } else {
            "kubepods"
        });
        let best_effort = kubepods.child(if layout.systemd {
            "kubepods-besteffort.slice"
        } else {
            "besteffort"
        });
        Self {
            directory,
            layout,
            root,
            kubepods,
            best_effort,
        }
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// `name` is `besteffort` or `burstable`.
    pub fn class(&self, name: &str) -> Group {
        self.kubepods.child(&if self.layout.systemd {
            format!("kubepods-{name}.slice")
        } else {
            name.into()
        })
    }

    /// `class` is `besteffort`, `burstable` or `guaranteed`.
    pub fn pod(&self, class: &str, uid: &str) -> Group {
        let escaped = uid.replace('-', "_");
        self.kubepods.child(&match (class, self.layout.systemd) {
            ("guaranteed", true) => format!("kubepods-pod{escaped}.slice"),
            ("guaranteed", false) => format!("pod{uid}"),
            (_, true) => format!("kubepods-{class}.slice/kubepods-{class}-pod{escaped}.slice"),
            (_, false) => format!("{class}/pod{uid}"),
        })
    }
}

impl Group {
    pub fn container(&self, id: &str) -> Self {
        let suffix = if self.layout.systemd { ".scope" } else { "" };
        self.child(&format!("{}{id}{suffix}", self.layout.prefix))
    }

    pub fn child(&self, name: &str) -> Self {
        Self {
            layout: self.layout,
            cpu: self.cpu.join(name),
            memory: self.memory.join(name),
            io: self.io.join(name),
            cpuset: self.cpuset.join(name),
        }
        .created()
    }

    fn created(self) -> Self {
        self.set_cpu_time(Duration::ZERO);
        self.hold(0, 0);
        self.set_cpus("0-5,8,10");
        self.set_writes(0, 0);
        let limits = ["read_bps", "write_bps", "read_iops", "write_iops"];
        let files = limits.map(|limit| format!("blkio.throttle.{limit}_device"));
        for file in self.pick(&files[..], &["io.max".into(), "memory.high".into()]) {
            put(&self.io.join(file), "");
        }
        self.reset();
        self
    }

    /// As kubelet and the runtime leave it.
    pub fn reset(&self) {
        let files: &[_] = self.pick(
            &[
                ("cpu.cfs_quota_us", "-1"),
                ("cpu.cfs_period_us", "100000"),
                ("cpu.shares", "2"),
            ],
            &[
                ("cpu.max", "max 100000"),
                ("cpu.weight", "1"),
                ("cpu.idle", "0"),
            ],
        );
        for (file, value) in files {
            put(&self.cpu.join(file), value);
        }
        put(&self.limit_file(), self.pick("9223372036854771712", "max"));
    }

    pub fn hold(&self, working_set: i64, cache: i64) {
        let (usage, inactive) = self.pick(
            ("memory.usage_in_bytes", "total_inactive_file"),
            ("memory.current", "inactive_file"),
        );
        overwrite(
            &self.memory.join("memory.stat"),
            format!("active_file 0\n{inactive} {}", cache * MIB),
        );
        overwrite(&self.memory.join(usage), (working_set + cache) * MIB);
    }

    pub fn set_cpus(&self, list: &str) {
        put(
            &self
                .cpuset
                .join(self.pick("cpuset.cpus", "cpuset.cpus.effective")),
            list,
        );
    }

    /// What it has written to the disk 8:0 in all.
    pub fn set_writes(&self, requests: i64, bytes: i64) {
        if self.layout.v2 {
            let line =
                format!("8:0 rbytes=0 wbytes={bytes} rios=0 wios={requests} dbytes=0 dios=0");
            return put(&self.io.join("io.stat"), line);
        }
        for (name, count) in [("serviced", requests), ("service_bytes", bytes)] {
            let lines = format!("8:0 Read 0\n8:0 Write {count}\n8:0 Total {count}\nTotal {count}");
            put(
                &self.io.join(format!("blkio.throttle.io_{name}_recursive")),
                lines,
            );
        }
    }

    /// Bytes a second on the disk 8:0.
    pub fn write_limit(&self) -> Option<i64> {
        let (file, key) = self.pick(
            ("blkio.throttle.write_bps_device", "8:0 "),
            ("io.max", "wbps="),
        );
        let text = fs::read_to_string(self.io.join(file)).unwrap();
        let limit = text.split_once(key)?.1.split(' ').next()?.parse().ok();
        limit.filter(|limit| *limit > 0)
    }

    /// MiB, on v2.
    pub fn soft_memory_limit(&self) -> Option<i64> {
        let text = fs::read_to_string(self.memory.join("memory.high")).ok()?;
        Some(text.parse::<i64>().ok()? / MIB)
    }

    pub fn set_cpu_wait(&self, total: Duration) {
        let figures = format!(
            "avg10=0.00 avg60=0.00 avg300=0.00 total={}",
            total.as_micros()
        );
        put(
            &self.cpu.join("cpu.pressure"),
            format!("some {figures}\nfull {figures}"),
        );
    }

    pub fn count_ooms(&self, count: u32) {
        put(
            &self.memory.join("memory.events.local"),
            format!("max 9\noom {count}\noom_kill 0"),
        );
    }

    pub fn stall_on_memory(&self, percent: u8) {
        put(
            &self.memory.join("memory.pressure"),
            format!("some avg10={percent}.00 avg60=0.00 avg300=0.00 total=1"),
        );
    }

    pub fn load(&self, millicores: u64) -> Load {
        let rate = Arc::new(AtomicU64::new(millicores));
        let (group, watched) = (self.clone(), Arc::downgrade(&rate));
        thread::spawn(move || group.burn(&watched));
        Load(rate)
    }

    fn burn(&self, rate: &Weak<AtomicU64>) {
        let (mut total, mut last) = (Duration::ZERO, Instant::now());
        while let Some(millicores) = rate.upgrade().map(|rate| rate.load(Ordering::Relaxed)) {
            let elapsed = last.elapsed();
            (total, last) = (
                total + elapsed.mul_f64(millicores as f64 / 1000.0),
                last + elapsed,
            );
            self.set_cpu_time(total);
            thread::sleep(Duration::from_millis(20));
        }
    }

    fn set_cpu_time(&self, total: Duration) {
        let (file, text) = self.pick(
            ("cpuacct.usage", total.as_nanos().to_string()),
            (
                "cpu.stat",
                format!("usage_usec {}\nuser_usec 0", total.as_micros()),
            ),
        );
        put(&self.cpu.join(file), text);
    }

    /// Millicores and MiB; `None` is no limit.
    pub fn limits(&self) -> (Option<i64>, Option<i64>) {
        let number = |path: &Path| {
            let text = fs::read_to_string(path).unwrap();
            let number = text.split_whitespace().next()?.parse::<i64>().ok();
            number.filter(|number| (0..1 << 60).contains(number))
        };
        let quota = number(&self.cpu.join(self.pick("cpu.cfs_quota_us", "cpu.max")));
        // The period is a second.
        (
            quota.map(|micros| micros / 1000),
            number(&self.limit_file()).map(|bytes| bytes / MIB),
        )
    }

    pub fn cpu_file(&self, name: &str) -> PathBuf {
        self.cpu.join(name)
    }

    fn limit_file(&self) -> PathBuf {
        self.memory
            .join(self.pick("memory.limit_in_bytes", "memory.max"))
    }

    pub fn pick<T>(&self, v1: T, v2: T) -> T {
        if self.layout.v2 { v2 } else { v1 }
    }
}

impl Load {
    pub fn set(&self, millicores: u64) {
        self.0.store(millicores, Ordering::Relaxed);
    }
}

/// Whole or not at all, as the kernel's files are read.
pub fn put(path: &Path, value: impl std::fmt::Display) {
    let staged = path.with_added_extension("new");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&staged, format!("{value}\n")).unwrap();
    fs::rename(staged, path).unwrap();
}

/// For the files that the agent keeps open. Padding makes it one write, with nothing to truncate.
fn overwrite(path: &Path, value: impl std::fmt::Display) {
    let text = format!("{:64}", value.to_string());
    match fs::File::options().write(true).open(path) {
        Ok(file) => file.write_all_at(text.as_bytes(), 0).unwrap(),
        Err(_) => put(path, text),
    }
}
