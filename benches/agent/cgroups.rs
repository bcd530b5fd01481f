//! A subtree of the machine's cgroups, laid out as kubelet would.

use std::{
    ffi::OsStr,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use tempfile::TempDir;

use support::Process;

const MACHINE: &str = "/sys/fs/cgroup";

pub struct Subtree {
    /// Links that make the subtree look like a whole node's cgroups.
    links: TempDir,
    pub root: Group,
    /// Where this process started.
    home: Group,
}

/// Its directory for each of v1's cpu, cpuacct, memory and blkio, or its one on v2.
#[derive(Clone)]
pub struct Group(Vec<PathBuf>);

impl Subtree {
    pub fn create() -> Self {
        let name = format!("headroom-bench-{}", std::process::id());
        let links = tempfile::tempdir().unwrap();
        let (home, root) = if Path::new(MACHINE).join("cgroup.controllers").exists() {
            (
                Group(vec![own_cgroup("")]),
                Group(vec![MACHINE.into()]).child(&name),
            )
        } else {
            let controllers = ["cpu", "cpuacct", "memory", "blkio"];
            let home = Group(controllers.map(own_cgroup).into());
            let root = home.child(&name);
            for (controller, directory) in controllers.iter().zip(&root.0) {
                symlink(directory, links.path().join(controller)).unwrap();
            }
            (home, root)
        };
        // Other work on the machine disturbs less this way.
        root.weigh(100_000);
        root.child("kubepods").child("besteffort").weigh(2);
        Self { links, root, home }
    }

    pub fn mount(&self) -> &Path {
        match &self.root.0[..] {
            [v2] => v2,
            _ => self.links.path(),
        }
    }

    pub fn kubepods(&self) -> Group {
        self.root.child("kubepods")
    }

    pub fn class(&self, name: &str) -> Group {
        self.kubepods().child(name)
    }

    pub fn pod(&self, class: &str, uid: &str) -> Group {
        self.class(class).child(&format!("pod{uid}"))
    }
}

impl Drop for Subtree {
    fn drop(&mut self) {
        self.home.join();
        self.root.remove();
    }
}

impl Group {
    pub fn child(&self, name: &str) -> Self {
        if let [v2] = &self.0[..] {
            fs::write(v2.join("cgroup.subtree_control"), "+cpu +memory +io").unwrap();
        }
        let child = Self(
            self.0
                .iter()
                .map(|directory| directory.join(name))
                .collect(),
        );
        child
            .0
            .iter()
            .for_each(|directory| fs::create_dir_all(directory).unwrap());
        child
    }

    pub fn weigh(&self, shares: u64) -> &Self {
        let (file, value) = match self.0.len() {
            1 => ("cpu.weight", 1 + (shares - 2) * 9999 / 262_142),
            _ => ("cpu.shares", shares),
        };
        fs::write(self.0[0].join(file), value.to_string()).unwrap();
        self
    }

    /// Moves this process here, and so the children that it starts from now on.
    pub fn join(&self) {
        for directory in &self.0 {
            fs::write(directory.join("cgroup.procs"), "0").unwrap();
        }
    }

    /// A command that runs `program` in this cgroup from its first instruction on.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("sh");
        let script =
            r#"while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs"; shift; done; shift; exec "$@""#;
        command
            .args(["-ec", script, "sh"])
            .args(&self.0)
            .arg("--")
            .arg(program);
        command
    }

    /// Runs one of `workloads`.
    pub fn run(&self, workload: &[&str], log: &Path) -> Process {
        let mut command = self.command(std::env::current_exe().unwrap());
        Process::spawn(command.args(workload), log).quiet()
    }

    pub fn limit_memory(&self, mebibytes: Option<u64>) {
        let (file, none) = match &self.0[..] {
            [v2] => (v2.join("memory.max"), "max"),
            v1 => (v1[2].join("memory.limit_in_bytes"), "-1"),
        };
        fs::write(file, mebibytes.map_or(none.into(), |it| format!("{it}M"))).unwrap();
    }

    /// How often its usage has reached its memory limit, so that the kernel had to reclaim.
    pub fn times_full(&self) -> u64 {
        let (file, prefix) = match &self.0[..] {
            [v2] => (v2.join("memory.events.local"), "max "),
            v1 => (v1[2].join("memory.failcnt"), ""),
        };
        let text = fs::read_to_string(file).unwrap();
        let count = text.lines().find_map(|line| line.strip_prefix(prefix));
        count.unwrap().parse().unwrap()
    }

    pub fn cached_mebibytes(&self) -> f64 {
        let (directory, name) = match &self.0[..] {
            [v2] => (v2, "file "),
            v1 => (&v1[2], "total_cache "),
        };
        let stat = fs::read_to_string(directory.join("memory.stat")).unwrap();
        let bytes = stat.lines().find_map(|line| line.strip_prefix(name));
        bytes.unwrap().parse::<f64>().unwrap() / f64::from(1 << 20)
    }

    pub fn cpu_time(&self) -> Duration {
        let first_number = |path: PathBuf| {
            let text = fs::read_to_string(path).unwrap();
            text.split_whitespace()
                .find_map(|word| word.parse().ok())
                .unwrap()
        };
        match &self.0[..] {
            [v2] => Duration::from_micros(first_number(v2.join("cpu.stat"))),
            v1 => Duration::from_nanos(first_number(v1[1].join("cpuacct.usage"))),
        }
    }

    pub fn remove(&self) {
        self.0.iter().for_each(|directory| remove(directory));
    }
}

fn remove(directory: &Path) {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    (entries
        .map(|entry| entry.path())
        .filter(|path| path.is_dir()))
    .for_each(|child| remove(&child));
    if let Err(error) = fs::remove_dir(directory)
        && directory.exists()
    {
        eprintln!("cannot remove {}: {error}", directory.display());
    }
}

/// v2 has the empty name.
fn own_cgroup(controller: &str) -> PathBuf {
    let own = fs::read_to_string("/proc/self/cgroup").unwrap();
    let path = own.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        controllers
            .split(',')
            .any(|name| name == controller)
            .then_some(path)
    });
    format!("{MACHINE}/{controller}{}", path.unwrap()).into()
}
