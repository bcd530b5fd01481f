//! Finds kubelet's cgroups, and knows the names that drivers and runtimes give them.
//!
//! ```text
//! cgroupfs  kubepods/besteffort/pod<uid>/[crio-]<id>
//! systemd   kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod<u_i_d>.slice/<runtime>-<id>.scope
//! ```

use std::{
    fmt,
    path::{Path, PathBuf},
};

use super::{
    Cgroup, CgroupError, Result, Version,
    usage::{listed_cpus, machine_memory},
};
use crate::model::units::Resources;

/// How far below the mount `kubepods` may be, when kubelet has a `cgroupRoot`.
const MAX_DEPTH: usize = 4;
const BEST_EFFORT: &str = "besteffort";

#[derive(Debug)]
pub struct Layout {
    /// The whole node.
    pub root: Cgroup,
    /// Every pod.
    pub kubepods: Cgroup,
    driver: Driver,
    mount: PathBuf,
}

#[derive(Debug)]
enum Driver {
    Cgroupfs,
    /// A slice's name starts with its parent's: `kubepods`, or `kubelet-kubepods` and the like.
    Systemd {
        stem: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum LayoutError {
    #[error(
        "unknown cgroup layout: {} has neither cgroup v2 nor v1's cpu, cpuacct and memory; check --cgroup-root",
        .0.display()
    )]
    NoCgroups(PathBuf),
    #[error(
        "unknown cgroup layout: no kubepods cgroup with a besteffort child under {}; kubelet needs cgroupsPerQOS",
        .0.display()
    )]
    NoKubepods(PathBuf),
    #[error("unknown cgroup layout: no kubepods cgroup under {} holds a pod of this node; check --node", .0.display())]
    NotOurs(PathBuf),
    #[error(transparent)]
    Unusable(#[from] CgroupError),
}

impl Layout {
    /// `pods` are the UIDs of running pods. They tell our kubelet's tree from a nested or stale one.
    pub fn detect(mount: &Path, pods: &[&str]) -> std::result::Result<Self, LayoutError> {
        let root = root_at(mount).ok_or_else(|| LayoutError::NoCgroups(mount.into()))?;
        let mut found = Vec::new();
        search(&root, MAX_DEPTH, &mut found);
        let mut layouts: Vec<_> = (found.into_iter())
            .map(|(kubepods, driver)| Self {
                root: root.clone(),
                kubepods,
                driver,
                mount: mount.into(),
            })
            .filter(|layout| layout.best_effort().exists())
            .collect();
        let ours = |layout: &Self| pods.iter().any(|uid| layout.pod(uid).is_some());
        match (layouts.iter().position(ours), layouts.len()) {
            (Some(index), _) => Ok(layouts.swap_remove(index)),
            (None, 0) => Err(LayoutError::NoKubepods(mount.into())),
            (None, _) => Err(LayoutError::NotOurs(mount.into())),
        }
    }

    /// Holds BE pods, and every other pod without requests.
    pub fn best_effort(&self) -> Cgroup {
        self.below_kubepods(&[BEST_EFFORT])
    }

    pub fn pod(&self, uid: &str) -> Option<Cgroup> {
        // A static pod's comes from an annotation, so it could be anything.
        if !(uid.bytes()).all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return None;
        }
        let pod = &format!("pod{uid}");
        [&[BEST_EFFORT, pod][..], &["burstable", pod], &[pod]]
            .into_iter()
            .map(|names| self.below_kubepods(names))
            .find(Cgroup::exists)
    }

    /// The machine's, or less where the node is itself a container.
    pub fn capacity(&self) -> Result<Resources> {
        let cpuset = (self.root).by_version("cpuset/cpuset.cpus", "cpuset.cpus.effective");
        let cpu = listed_cpus(&self.mount.join(cpuset))
            .or_else(|_| listed_cpus(Path::new("/sys/devices/system/cpu/online")))?;
        let machine = machine_memory()?;
        let limit = self.root.memory_limit().unwrap_or(machine);
        Ok(Resources::new(cpu, limit.min(machine)))
    }

    fn below_kubepods(&self, names: &[&str]) -> Cgroup {
        let mut path = PathBuf::new();
        match &self.driver {
            Driver::Cgroupfs => path.extend(names),
            Driver::Systemd { stem } => {
                let mut stem = stem.clone();
                for name in names {
                    stem = format!("{stem}-{}", name.replace('-', "_"));
                    path.push(format!("{stem}.slice"));
                }
            }
        }
        self.kubepods.child(path)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let driver = match self.driver {
            Driver::Cgroupfs => "cgroupfs",
            Driver::Systemd { .. } => "systemd",
        };
        let (version, path) = (self.root.by_version(1, 2), self.kubepods.cpu.display());
        write!(f, "cgroup v{version}, {driver} driver, at {path}")
    }
}

/// The id in the name of a pod's child. CRI-O's monitor has its container's id, but is none.
pub fn container_id(name: &str) -> Option<&str> {
    let name = name.strip_suffix(".scope").unwrap_or(name);
    let (runtime, id) = name.rsplit_once('-').unwrap_or(("", name));
    (!runtime.ends_with("conmon")).then_some(id)
}

fn root_at(mount: &Path) -> Option<Cgroup> {
    if mount.join("cgroup.controllers").exists() {
        return Some(Cgroup::new(Version::V2, [mount; 3].map(Into::into)));
    }
    let first =
        |names: &[&str]| (names.iter().map(|name| mount.join(name))).find(|path| path.is_dir());
    let directories = [
        first(&["cpu", "cpu,cpuacct", "cpuacct,cpu"])?,
        first(&["cpuacct", "cpu,cpuacct", "cpuacct,cpu"])?,
        first(&["memory"])?,
    ];
    Some(Cgroup::new(Version::V1, directories))
}

fn search(parent: &Cgroup, depth: usize, found: &mut Vec<(Cgroup, Driver)>) {
    for name in parent.child_names() {
        let child = parent.child(&name);
        match name.strip_suffix(".slice") {
            Some(stem) if stem.ends_with("kubepods") => {
                found.push((child, Driver::Systemd { stem: stem.into() }));
            }
            _ if name == "kubepods" => found.push((child, Driver::Cgroupfs)),
            _ if depth > 1 => search(&child, depth - 1, found),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn v2_tree(directories: &[&str]) -> tempfile::TempDir {
        let mount = tempfile::tempdir().unwrap();
        fs::write(mount.path().join("cgroup.controllers"), "cpu memory").unwrap();
        for directory in directories {
            fs::create_dir_all(mount.path().join(directory)).unwrap();
        }
        mount
    }

    #[test]
    fn the_tree_that_holds_our_pods_is_chosen() {
        let ours = "kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/kubelet-kubepods-besteffort-poda_b.slice";
        let mount = v2_tree(&["kubepods/besteffort/podstale", ours]);
        let layout = Layout::detect(mount.path(), &["pending", "a-b"]).unwrap();
        assert_eq!(layout.pod("a-b").unwrap().cpu, mount.path().join(ours));
        assert!(matches!(
            Layout::detect(mount.path(), &["elsewhere"]),
            Err(LayoutError::NotOurs(_))
        ));
    }

    #[test]
    fn a_uid_cannot_name_another_directory() {
        let mount = v2_tree(&["kubepods/besteffort/poda"]);
        let layout = Layout::detect(mount.path(), &["a"]).unwrap();
        assert_eq!(layout.pod("a/.."), None);
    }

    #[test]
    fn each_runtime_names_containers_in_its_own_way() {
        for (name, id) in [
            ("0af3", Some("0af3")),
            ("cri-containerd-0af3.scope", Some("0af3")),
            ("crio-0af3", Some("0af3")),
            ("crio-0af3.scope", Some("0af3")),
            ("docker-0af3.scope", Some("0af3")),
            ("crio-conmon-0af3.scope", None),
        ] {
            assert_eq!(container_id(name), id, "{name}");
        }
    }
}
