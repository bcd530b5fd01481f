//! The ContainerCheckpoint controller's index. It runs on standbys too, which so stay ready to
//! take over.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use compact_str::CompactString;
use kube::ResourceExt;
use parking_lot::Mutex;
use prometheus::IntCounterVec;

use super::names::ContainerRef;
use crate::{
    api::checkpoint::RawCheckpoint,
    model::state::SharedState,
    runtime::{cache::Index, clock::Clock, watch::Listing},
};

/// The checkpoints that exist, by name. Their histories live in the cluster state.
pub struct Catalogue {
    pub state: SharedState,
    pub readable: Mutex<HashMap<Box<str>, Entry>>,
    pub unreadable: Mutex<HashSet<Box<str>>>,
    pub clock: Clock,
    pub namespace: String,
    pub outcomes: IntCounterVec,
}

#[derive(Clone)]
pub struct Entry {
    pub container: ContainerRef,
    pub resource_version: CompactString,
    pub has_history: bool,
}

impl Catalogue {
    pub fn count(&self, outcome: &str) {
        self.outcomes.with_label_values(&[outcome]).inc();
    }

    /// The name of the container's checkpoint and its entry, or else a name that nothing else has.
    pub fn place_of(&self, container: &ContainerRef) -> Option<(String, Option<Entry>)> {
        let (readable, unreadable) = (self.readable.lock(), self.unreadable.lock());
        let names = [container.plain_name(), container.hashed_name()];
        let ours = |name: &str| readable.get(name).filter(|it| it.container == *container);
        let is_free = |name: &str| !readable.contains_key(name) && !unreadable.contains(name);
        let for_new = &names[usize::from(!container.has_sound_plain_name())..];
        let name = (names.iter().find(|name| ours(name).is_some()))
            .or_else(|| for_new.iter().find(|name| is_free(name)))?;
        Some((name.clone(), ours(name).cloned()))
    }

    fn forget(&self, name: &str) {
        self.unreadable.lock().remove(name);
        let entry = self.readable.lock().remove(name);
        if let Some(entry) = entry {
            let (pod, container) = entry.container.pod_and_container();
            self.state.write().forget_checkpoint(pod, container);
        }
    }
}

impl Index<RawCheckpoint> for Arc<Catalogue> {
    fn invalid_reason(&self) -> &'static str {
        "UnreadableCheckpoint"
    }

    fn apply(&self, _: &str, object: &RawCheckpoint) -> Result<(), String> {
        let name = object.name_any();
        let contents = object.read(self.clock.now()).map_err(|cause| {
            self.forget(&name);
            self.unreadable.lock().insert(name.as_str().into());
            self.count("unreadable");
            format!("Skipped and left as it is: {cause}")
        })?;
        let entry = Entry {
            container: ContainerRef::new(&contents.pod, contents.container),
            resource_version: object.resource_version().unwrap_or_default().into(),
            has_history: contents.saved.is_some(),
        };
        if let Some(saved) = contents.saved {
            self.state.write().restore(&contents.pod, saved);
        }
        self.readable.lock().insert(name.as_str().into(), entry);
        self.unreadable.lock().remove(name.as_str());
        Ok(())
    }

    fn remove(&self, key: &str) {
        self.forget(key.rsplit('/').next().unwrap_or(key));
    }

    fn retain(&self, listed: &Listing) {
        let is_listed = |name: &str| listed.contains(&format!("{}/{name}", self.namespace));
        self.unreadable.lock().retain(|name| is_listed(name));
        let readable = self.readable.lock();
        let gone: Vec<_> = (readable.keys().filter(|name| !is_listed(name)).cloned()).collect();
        drop(readable);
        gone.iter().for_each(|name| self.forget(name));
    }
}
