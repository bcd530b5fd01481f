//! A kube `Controller` that keeps an index of ours in step with a watch.
//!
//! The index is the cache. The controller's store holds only the objects that wait to be
//! reconciled, so nothing is kept twice and a relist doesn't double our memory.

use std::{convert::Infallible, fmt::Debug, future::ready, sync::Arc};

use futures::StreamExt;
use kube::{
    Api, Resource,
    runtime::{
        Controller,
        controller::{self, Action},
        reflector::{self, ObjectRef, Store, store::Writer},
        watcher::{self, Event},
    },
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::{
    changes::{Change, Listing, changes},
    cluster::Cluster,
    probes::Hold,
};

const CONCURRENT_RECONCILES: u16 = 10;

/// Objects are known by [`key_of`].
pub trait Index<K>: Send + Sync + 'static {
    fn apply(&self, object: &K);
    fn remove(&self, key: &str);
    /// Ends a list: whatever isn't in `listed` was deleted while we weren't watching.
    fn retain(&self, listed: &Listing);
}

/// `namespace/name`, or the name of a cluster-scoped object.
pub fn key_of(object: &impl Resource) -> String {
    let meta = object.meta();
    let name = meta.name.as_deref().unwrap_or_default();
    meta.namespace.as_ref().map_or_else(
        || name.to_owned(),
        |namespace| format!("{namespace}/{name}"),
    )
}

/// Whether an index has taken in its first complete list.
#[derive(Clone, Default)]
pub struct Synced(CancellationToken);

impl Synced {
    pub async fn wait(&self) {
        self.0.cancelled().await;
    }
}

/// Feeds `index` on every replica, and keeps the process unready until the first list is in.
pub fn feed<K>(
    cluster: &Cluster,
    name: &'static str,
    api: Api<K>,
    config: watcher::Config,
    index: impl Index<K>,
) -> Synced
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + Sync + 'static,
{
    let synced = Synced::default();
    let unready = cluster
        .readiness
        .hold(&format!("waiting for the first list of {name}"));
    let inbox = Inbox::new(index, unready, synced.clone());
    let store = inbox.waiting.clone();
    let inbox = Arc::new(Mutex::new(inbox));
    let receiver = inbox.clone();
    let lists = cluster.lists.with_label_values(&[name]);
    let triggers = changes(api, config, key_of).filter_map(move |change| {
        lists.inc_by(matches!(change, Change::ListEnded(_)).into());
        ready(receiver.lock().receive(change).map(Ok))
    });
    let controller = Controller::for_stream(triggers, store)
        .with_config(controller::Config::default().concurrency(CONCURRENT_RECONCILES))
        .run(
            |object, inbox| async move {
                inbox.lock().reconcile(&ObjectRef::from_obj(&*object));
                Ok::<_, Infallible>(Action::await_change())
            },
            |_, never, _| match *never {},
            inbox,
        );
    // The only error left is an object that was deleted or reconciled while its trigger waited.
    cluster
        .tasks
        .spawn(name, controller.for_each(|_| ready(())));
    synced
}

/// Its lock orders each reconcile against deletions, so none brings a deleted object back.
struct Inbox<K: Resource<DynamicType = ()> + Clone + 'static, I> {
    index: I,
    waiting: Store<K>,
    writer: Writer<K>,
    unready: Option<Hold>,
    synced: Synced,
}

impl<K: Resource<DynamicType = ()> + Clone + 'static, I: Index<K>> Inbox<K, I> {
    fn new(index: I, unready: Hold, synced: Synced) -> Self {
        let (waiting, mut writer) = reflector::store();
        // The controller reconciles nothing until its store has seen the end of a list.
        writer.apply_watcher_event(&Event::InitDone);
        Self {
            index,
            waiting,
            writer,
            unready: Some(unready),
            synced,
        }
    }

    /// Returns the object if it now waits to be reconciled.
    fn receive(&mut self, change: Change<K>) -> Option<K> {
        match change {
            Change::Applied(object) => {
                self.writer
                    .apply_watcher_event(&Event::Apply(object.clone()));
                return Some(object);
            }
            Change::Deleted(object) => {
                self.index.remove(&key_of(&object));
                self.writer.apply_watcher_event(&Event::Delete(object));
            }
            // The list is newer than whatever still waits.
            Change::ListBegan => self.writer.apply_watcher_event(&Event::InitDone),
            // A list goes straight to the index, which is then complete when the list ends.
            Change::Listed(object) => self.index.apply(&object),
            Change::ListEnded(listed) => {
                self.index.retain(&listed);
                self.unready = None;
                self.synced.0.cancel();
            }
        }
        None
    }

    fn reconcile(&mut self, reference: &ObjectRef<K>) {
        if let Some(newest) = self.waiting.get(reference) {
            self.index.apply(&newest);
            self.writer
                .apply_watcher_event(&Event::Delete(K::clone(&newest)));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use k8s_openapi::api::core::v1::Namespace;

    use super::*;
    use crate::runtime::probes::Readiness;

    impl Index<Namespace> for Mutex<BTreeSet<String>> {
        fn apply(&self, object: &Namespace) {
            self.lock().insert(key_of(object));
        }

        fn remove(&self, key: &str) {
            self.lock().remove(key);
        }

        fn retain(&self, listed: &Listing) {
            self.lock().retain(|key| listed.contains(key));
        }
    }

    fn named(name: &str) -> Namespace {
        let mut object = Namespace::default();
        object.metadata.name = Some(name.into());
        object
    }

    #[test]
    fn no_deletion_is_missed_or_undone() {
        let readiness = Readiness::default();
        let mut inbox = Inbox::new(
            Mutex::default(),
            readiness.hold("listing"),
            Synced::default(),
        );
        let mut listing = Listing::default();
        let mut receive =
            |inbox: &mut Inbox<_, _>, event| inbox.receive(listing.follow(event, key_of));
        receive(&mut inbox, Event::Init);
        receive(&mut inbox, Event::InitApply(named("deleted-unseen")));
        assert!(!readiness.reasons().is_empty());
        receive(&mut inbox, Event::InitDone);
        assert!(readiness.reasons().is_empty());

        let reconcile = |inbox: &mut Inbox<_, _>, name| inbox.reconcile(&ObjectRef::new(name));
        receive(&mut inbox, Event::Apply(named("waiting-at-relist")));
        for event in [
            Event::Init,
            Event::InitApply(named("listed")),
            Event::InitDone,
        ] {
            receive(&mut inbox, event);
        }
        receive(&mut inbox, Event::Apply(named("deleted-while-waiting")));
        receive(&mut inbox, Event::Delete(named("deleted-while-waiting")));
        receive(&mut inbox, Event::Apply(named("watched")));
        for name in ["waiting-at-relist", "deleted-while-waiting", "watched"] {
            reconcile(&mut inbox, name);
        }
        assert_eq!(
            *inbox.index.lock(),
            BTreeSet::from(["listed".into(), "watched".into()])
        );
        assert!(inbox.waiting.is_empty());
    }
}
