//! The ContainerCheckpoint controller. It runs on standbys too, which so stay ready to take over.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::{Resource, ResourceExt};

use super::{Checkpoints, Entry, names::Subject};
use crate::{
    api::checkpoint::RawCheckpoint,
    runtime::{cache::Index, now, watch::Listing},
};

/// Why a checkpoint can't be read, until a leader has said so in an Event.
pub type Problem = Option<Box<(ObjectReference, String)>>;

impl Index<RawCheckpoint> for Arc<Checkpoints> {
    fn apply(&self, _: &str, object: &RawCheckpoint) -> Result<(), String> {
        let name = object.name_any();
        match object.read(now()) {
            Ok(contents) => {
                let entry = Entry {
                    subject: Subject::new(&contents.pod, contents.container),
                    resource_version: object.resource_version().unwrap_or_default().into(),
                    has_history: contents.saved.is_some(),
                };
                if let Some(saved) = contents.saved {
                    self.colocation.state.write().restore(&contents.pod, saved);
                }
                let mut catalogue = self.catalogue.lock();
                catalogue.unreadable.remove(name.as_str());
                catalogue.readable.insert(name.into(), entry);
            }
            Err(cause) => {
                self.forget(&name);
                let problem = Some(Box::new((object.object_ref(&()), cause.to_string())));
                self.catalogue
                    .lock()
                    .unreadable
                    .insert(name.into(), problem);
                self.new_problem.notify_one();
            }
        }
        Ok(())
    }

    fn remove(&self, key: &str) {
        self.forget(key.rsplit('/').next().unwrap_or(key));
    }

    fn retain(&self, listed: &Listing) {
        let namespace = &self.colocation.cluster.options.namespace;
        let catalogue = self.catalogue.lock();
        let known = catalogue.readable.keys().chain(catalogue.unreadable.keys());
        let gone: Vec<_> = known
            .filter(|name| !listed.contains(&format!("{namespace}/{name}")))
            .cloned()
            .collect();
        drop(catalogue);
        gone.iter().for_each(|name| self.forget(name));
    }
}

impl Checkpoints {
    fn forget(&self, name: &str) {
        self.catalogue.lock().unreadable.remove(name);
        let entry = self.catalogue.lock().readable.remove(name);
        if let Some(entry) = entry {
            let (pod, container) = entry.subject.pod_and_container();
            self.colocation
                .state
                .write()
                .forget_checkpoint(pod, container);
        }
    }

    pub(super) async fn report_problems(self: Arc<Self>) {
        loop {
            let problems: Vec<_> = self
                .catalogue
                .lock()
                .unreadable
                .values_mut()
                .filter_map(Option::take)
                .collect();
            for (checkpoint, cause) in problems.into_iter().map(|problem| *problem) {
                self.colocation
                    .metrics
                    .checkpoints
                    .with_label_values(&["unreadable"])
                    .inc();
                let note = format!("Skipped and left as it is: {cause}");
                self.colocation
                    .cluster
                    .events
                    .warning(checkpoint, "UnreadableCheckpoint", note);
            }
            self.new_problem.notified().await;
        }
    }
}
