//! Tells of cgroups as they come and go, and as the runtime sets them up.

use std::{future::pending, path::Path};

use futures::{StreamExt, stream::ReadyChunks};
use inotify::{EventStream, Inotify, WatchDescriptor, WatchMask, Watches};
use tracing::warn;

use super::Cgroup;

/// Without inotify it stays silent, and new cgroups are found a second later.
pub struct Creations(Option<ReadyChunks<EventStream<[u8; 4096]>>>);

/// Watches one cgroup until it is dropped.
pub struct Watch(Watches, Vec<WatchDescriptor>);

impl Creations {
    pub fn start() -> Self {
        let events = (Inotify::init().and_then(|it| it.into_event_stream([0; 4096])))
            .inspect_err(|error| warn!(%error, "no inotify: raise fs.inotify.max_user_instances"));
        Self(events.ok().map(|events| events.ready_chunks(64)))
    }

    /// Watches for children. `None` if it can't, or not yet: v1 makes one controller at a time.
    pub fn watch(&self, parent: &Cgroup) -> Option<Watch> {
        self.add(
            &[&parent.cpu, &parent.memory],
            WatchMask::CREATE | WatchMask::DELETE,
        )
    }

    /// Watches for writes to the files of its CPU controller, where a runtime resets the quota.
    pub fn watch_writes(&self, cgroup: &Cgroup) -> Option<Watch> {
        self.add(&[&cgroup.cpu], WatchMask::MODIFY)
    }

    fn add(&self, directories: &[&Path], mask: WatchMask) -> Option<Watch> {
        let mut watch = Watch(self.0.as_ref()?.get_ref().watches(), Vec::new());
        for directory in directories {
            watch.1.push(watch.0.add(directory, mask).ok()?);
        }
        Some(watch)
    }

    /// Waits for events, and returns what [`Watch::saw`] takes. Safe to cancel.
    pub async fn next(&mut self) -> Vec<WatchDescriptor> {
        let Some(events) = &mut self.0 else {
            return pending().await;
        };
        let events = events.next().await.into_iter().flatten().flatten();
        events.map(|event| event.wd).collect()
    }
}

impl Watch {
    pub fn saw(&self, events: &[WatchDescriptor]) -> bool {
        self.1.iter().any(|id| events.contains(id))
    }
}

/// A watch would otherwise outlive its cgroup, and count against the user's limit.
impl Drop for Watch {
    fn drop(&mut self) {
        self.1.drain(..).for_each(|id| drop(self.0.remove(id)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::cgroup::Version;

    #[tokio::test]
    async fn a_new_child_is_told_to_the_watch_of_its_parent() {
        let mount = tempfile::tempdir().unwrap();
        let root = Cgroup::new(Version::V2, [mount.path(); 5].map(Into::into));
        let mut creations = Creations::start();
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
