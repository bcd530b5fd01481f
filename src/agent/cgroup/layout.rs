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

use super::{Cgroup, CgroupError, Version};

/// How far below the mount `kubepods` may be, when kubelet has a `cgroupRoot`.
const MAX_DEPTH: usize = 4;

/// Kubernetes' own classes, by which kubelet groups the pods' cgroups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QosClass {
    BestEffort,
    Burstable,
    Guaranteed,
}

/// Each class, and its path below `kubepods`.
const CLASSES: [(QosClass, &[&str]); 3] = [
    (QosClass::BestEffort, &["besteffort"]),
    (QosClass::Burstable, &["burstable"]),
    (QosClass::Guaranteed, &[]),
];

#[derive(Debug)]
pub struct Layout {
    /// The whole node.
    pub root: Cgroup,
    /// Every pod.
    pub kubepods: Cgroup,
    driver: Driver,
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
    pub fn detect(mount: &Path, pods: &[&str]) -> Result<Self, LayoutError> {
        let root = root_at(mount).ok_or_else(|| LayoutError::NoCgroups(mount.into()))?;
        let mut found = Vec::new();
        search(&root, MAX_DEPTH, &mut found);
        let mut layouts: Vec<_> = (found.into_iter())
            .map(|(kubepods, driver)| Self {
                root: root.clone(),
                kubepods,
                driver,
            })
            .filter(|layout| layout.class(QosClass::BestEffort).exists())
            .collect();
        let ours = |layout: &Self| pods.iter().any(|uid| layout.pod(uid).is_some());
        match (layouts.iter().position(ours), layouts.len()) {
            (Some(index), _) => Ok(layouts.swap_remove(index)),
            (None, 0) => Err(LayoutError::NoKubepods(mount.into())),
            (None, _) => Err(LayoutError::NotOurs(mount.into())),
        }
    }

    /// The parent of the pods of a class.
    pub fn class(&self, class: QosClass) -> Cgroup {
        self.below_kubepods(CLASSES[class as usize].1)
    }

    pub fn pod(&self, uid: &str) -> Option<(QosClass, Cgroup)> {
        // A static pod's comes from an annotation, so it could be anything.
        if !(uid.bytes()).all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return None;
        }
        let pod = &format!("pod{uid}");
        (CLASSES.into_iter())
            .map(|(class, path)| (class, self.below_kubepods(&[path, &[pod]].concat())))
            .find(|(_, cgroup)| cgroup.exists())
    }

    /// The cgroup of every pod.
    pub fn pods(&self) -> Vec<Cgroup> {
        let is_pod = |name: &String| name.starts_with("pod") || name.contains("-pod");
        let children = |parent: Cgroup| {
            let names = parent.child_names().into_iter().filter(is_pod);
            names.map(move |name| parent.child(name))
        };
        (CLASSES
            .iter()
            .flat_map(|(class, _)| children(self.class(*class))))
        .collect()
    }

    /// The cgroup of any container of `ids` that is outside `kubepods`.
    pub fn find_outside_pods(&self, ids: &[&str]) -> Option<Cgroup> {
        let depth = if ids.is_empty() { 0 } else { MAX_DEPTH };
        find_container(&self.root, ids, depth)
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
    let (runtime, id) = name.rsplit_once(['-', ':']).unwrap_or(("", name));
    (!runtime.ends_with("conmon")).then_some(id)
}

fn root_at(mount: &Path) -> Option<Cgroup> {
    if mount.join("cgroup.controllers").exists() {
        return Some(Cgroup::new(Version::V2, [mount; 5].map(Into::into)));
    }
    let first =
        |names: &[&str]| (names.iter().map(|name| mount.join(name))).find(|path| path.is_dir());
    let directories = [
        first(&["cpu", "cpu,cpuacct", "cpuacct,cpu"])?,
        first(&["cpuacct", "cpu,cpuacct", "cpuacct,cpu"])?,
        first(&["memory"])?,
        mount.join("blkio"),
        mount.join("cpuset"),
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

fn find_container(parent: &Cgroup, ids: &[&str], depth: usize) -> Option<Cgroup> {
    let below = depth.checked_sub(1)?;
    parent.child_names().into_iter().find_map(|name| {
        if container_id(&name).is_some_and(|id| ids.contains(&id)) {
            return Some(parent.child(name));
        }
        let is_kubepods = name.trim_end_matches(".slice").ends_with("kubepods");
        find_container(
            &parent.child(name),
            ids,
            if is_kubepods { 0 } else { below },
        )
    })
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
        assert_eq!(layout.pod("a-b").unwrap().1.cpu, mount.path().join(ours));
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
            ("kubepods-poda.slice:cri-containerd:0af3", Some("0af3")),
            ("crio-conmon-0af3.scope", None),
        ] {
            assert_eq!(container_id(name), id, "{name}");
        }
    }
}
