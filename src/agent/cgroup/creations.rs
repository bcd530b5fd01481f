//! Tells of new cgroups as the kernel makes them.

use std::{future::pending, io, mem::MaybeUninit, os::fd::OwnedFd, sync::Arc};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use tokio::io::unix::AsyncFd;
use tracing::warn;

use super::Cgroup;

/// Without inotify it stays silent, and new cgroups are found a second later.
pub struct Creations(Option<Arc<AsyncFd<OwnedFd>>>);

/// Watches for one cgroup's children until it is dropped.
pub struct Watch {
    inotify: Arc<AsyncFd<OwnedFd>>,
    ids: Vec<i32>,
}

impl Creations {
    pub fn start() -> Self {
        #[expect(
            deprecated,
            reason = "sound for an OwnedFd, and its successor needs `unsafe`"
        )]
        let started = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC)
            .map_err(io::Error::from)
            .and_then(AsyncFd::new)
            .inspect_err(|error| warn!(%error, "no inotify: raise fs.inotify.max_user_instances"));
        Self(started.ok().map(Arc::new))
    }

    /// `None` if it can't be watched, or not yet: v1 makes a cgroup one controller at a time.
    pub fn watch(&self, parent: &Cgroup) -> Option<Watch> {
        let mut watch = Watch {
            inotify: self.0.clone()?,
            ids: Vec::new(),
        };
        for directory in [&parent.cpu, &parent.memory] {
            let id = inotify::add_watch(watch.inotify.get_ref(), directory, WatchFlags::CREATE);
            watch.ids.push(id.ok()?);
        }
        Some(watch)
    }

    /// Waits for new cgroups, and returns what [`Watch::saw`] takes. Safe to cancel.
    pub async fn next(&self) -> Vec<i32> {
        let Some(inotify) = &self.0 else {
            return pending().await;
        };
        let Ok(mut ready) = inotify.readable().await else {
            return pending().await;
        };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(inotify.get_ref(), &mut buffer);
        let ids = std::iter::from_fn(|| events.next().ok().map(|event| event.wd())).collect();
        ready.clear_ready();
        ids
    }
}

impl Watch {
    pub fn saw(&self, events: &[i32]) -> bool {
        self.ids.iter().any(|id| events.contains(id))
    }
}

/// A watch would otherwise outlive its cgroup, and count against the user's limit.
impl Drop for Watch {
    fn drop(&mut self) {
        for id in &self.ids {
            let _ = inotify::remove_watch(self.inotify.get_ref(), *id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::cgroup::Version;

    #[tokio::test]
    async fn a_new_child_is_told_to_the_watch_of_its_parent() {
        let mount = tempfile::tempdir().unwrap();
        let root = Cgroup::new(Version::V2, [mount.path(); 3].map(Into::into));
        let creations = Creations::start();
        let on_root = creations.watch(&root).unwrap();
        assert!(creations.watch(&root.child("pod")).is_none());

        std::fs::create_dir(root.child("pod").cpu).unwrap();
        assert!(on_root.saw(&creations.next().await));
        let on_pod = creations.watch(&root.child("pod")).unwrap();
        std::fs::create_dir(root.child("pod/container").cpu).unwrap();
        let events = creations.next().await;
        assert!(on_pod.saw(&events) && !on_root.saw(&events));
    }
}
