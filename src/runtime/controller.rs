//! A kube `Controller` that keeps an index in step with a watch, on every replica.
//!
//! The index is the cache. The controller's store holds only the objects that wait to be
//! reconciled, so nothing is kept twice and a relist doesn't double our memory.

use std::{collections::HashMap, convert::Infallible, future::ready, sync::Arc};

use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Resource,
    core::PartialObjectMetaExt,
    runtime::{
        Controller, WatchStreamExt,
        controller::{self, Action},
        reflector::{self, ObjectRef, Store, store::Writer},
        watcher::{self, Event},
    },
};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{
    cache::Index,
    cluster::Cluster,
    probes::Hold,
    watch::{Change, Object, Watch, WatchStatus, key_of},
};

const CONCURRENT_RECONCILES: u16 = 10;

/// Starts the controller, and keeps the process unready until the first list is in. The leader
/// publishes an Event for each object that can't be used.
pub fn start_controller<K: Object<DynamicType = ()>>(
    cluster: &Cluster,
    watch: Watch<K>,
    index: impl Index<K> + 'static,
) -> WatchStatus {
    let name = K::plural(&());
    let unready = (cluster.readiness).hold(&format!("waiting for the first list of {name}"));
    let reason = index.invalid_reason();
    let inbox = Inbox::new(index, unready);
    let (store, new_problem) = (inbox.waiting.clone(), inbox.new_problem.clone());
    let inbox = Arc::new(Mutex::new(inbox));

    let (shared, events) = (inbox.clone(), cluster.events.clone());
    cluster.spawn_while_leading("invalid objects", move || {
        let (inbox, events, new_problem) = (shared.clone(), events.clone(), new_problem.clone());
        async move {
            loop {
                let problems = std::mem::take(&mut inbox.lock().problems);
                for (object, note) in problems.into_values() {
                    events.warning(object, reason, note);
                }
                new_problem.notified().await;
            }
        }
    });

    let (receiver, lists) = (inbox.clone(), cluster.lists.with_label_values(&[name]));
    let triggers = watch.changes.filter_map(move |change| {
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
    (cluster.tasks).spawn("controller", controller.for_each(|_| ready(())));
    watch.status
}

/// A store of every object and the events that fill it, for a controller that reads its store.
pub fn reflect<K: Object<DynamicType = ()>>(
    watch: Watch<K>,
) -> (Store<K>, impl Stream<Item = watcher::Result<Event<K>>>) {
    let (store, writer) = reflector::store::<K>();
    let known = store.clone();
    let events = watch.changes.filter_map(move |change| {
        let event = match change {
            Change::ListBegan => Some(Event::Init),
            Change::Listed(object) => Some(Event::InitApply(object)),
            Change::ListEnded(_) => Some(Event::InitDone),
            Change::Applied(object) => Some(Event::Apply(object)),
            Change::Deleted(key) => {
                (known.get(&reference_to(&key))).map(|object| Event::Delete(K::clone(&object)))
            }
            Change::Skipped(_) => None,
        };
        ready(event.map(Ok))
    });
    (store, events.reflect(writer))
}

fn reference_to<K: Resource<DynamicType = ()>>(key: &str) -> ObjectRef<K> {
    key.split_once('/').map_or_else(
        || ObjectRef::new(key),
        |(namespace, name)| ObjectRef::new(name).within(namespace),
    )
}

/// Its lock orders each reconcile against deletions, so none brings a deleted object back.
struct Inbox<K: Object<DynamicType = ()>, I> {
    index: I,
    waiting: Store<K>,
    writer: Writer<K>,
    unready: Option<Hold>,
    /// Why objects can't be used, by key, until a leader has said so.
    problems: HashMap<String, (ObjectReference, String)>,
    new_problem: Arc<Notify>,
}

impl<K: Object<DynamicType = ()>, I: Index<K>> Inbox<K, I> {
    fn new(index: I, unready: Hold) -> Self {
        let (waiting, mut writer) = reflector::store();
        // The controller reconciles nothing until its store has seen the end of a list.
        writer.apply_watcher_event(&Event::InitDone);
        Self {
            index,
            waiting,
            writer,
            unready: Some(unready),
            problems: HashMap::new(),
            new_problem: Arc::default(),
        }
    }

    /// Returns the object if it now waits to be reconciled.
    fn receive(&mut self, change: Change<K>) -> Option<K> {
        match change {
            Change::Applied(object) => {
                (self.writer).apply_watcher_event(&Event::Apply(object.clone()));
                return Some(object);
            }
            Change::Skipped(object) => {
                let note = format!("This version of the object is ignored: {}", object.cause);
                self.report(&object.metadata.into_response_partial::<K>(), note);
            }
            Change::Deleted(key) => {
                self.take(&reference_to(&key));
                self.index.remove(&key);
                self.problems.remove(&key);
            }
            // The list is newer than whatever still waits.
            Change::ListBegan => {
                self.writer.apply_watcher_event(&Event::InitDone);
                self.problems.clear();
            }
            // A list goes straight to the index, which is then complete when the list ends.
            Change::Listed(object) => self.apply(&object),
            Change::ListEnded(listed) => {
                self.index.retain(&listed);
                self.unready = None;
            }
        }
        None
    }

    fn reconcile(&mut self, reference: &ObjectRef<K>) {
        if let Some(newest) = self.take(reference) {
            self.apply(&newest);
        }
    }

    fn take(&mut self, reference: &ObjectRef<K>) -> Option<Arc<K>> {
        let object = self.waiting.get(reference)?;
        (self.writer).apply_watcher_event(&Event::Delete(K::clone(&object)));
        Some(object)
    }

    fn apply(&mut self, object: &K) {
        let key = key_of(object);
        match self.index.apply(&key, object) {
            Ok(()) => drop(self.problems.remove(&key)),
            Err(note) => self.report(object, note),
        }
    }

    fn report(&mut self, object: &impl Resource<DynamicType = ()>, note: String) {
        (self.problems).insert(key_of(object), (object.object_ref(&()), note));
        self.new_problem.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Namespace;
    use serde_json::{Value, json};

    use super::*;
    use crate::runtime::{
        cache::Cache,
        probes::Readiness,
        watch::{Listing, Parsed},
    };

    fn parsed(name: &str, spec: Value) -> Parsed<Namespace> {
        serde_json::from_str(&json!({"metadata": {"name": name}, "spec": spec}).to_string())
            .unwrap()
    }

    #[test]
    fn no_deletion_is_missed_or_undone_and_a_bad_object_stops_no_other() {
        let (readiness, cache) = (Readiness::default(), Cache::default());
        let index = cache.index(|_: &Namespace| Ok(Some(())));
        let mut inbox = Inbox::new(index, readiness.hold("listing"));
        let mut listing = Listing::default();
        let mut receive = |inbox: &mut Inbox<_, _>, event| inbox.receive(listing.follow(event));
        let named = |name| parsed(name, json!({}));
        receive(&mut inbox, Event::Init);
        receive(&mut inbox, Event::InitApply(named("deleted-unseen")));
        receive(&mut inbox, Event::InitApply(named("damaged")));
        assert!(!readiness.reasons().is_empty());
        receive(&mut inbox, Event::InitDone);
        assert!(readiness.reasons().is_empty());

        for event in [
            Event::Apply(named("waiting-at-relist")),
            Event::Init,
            Event::InitApply(parsed("damaged", json!(1))),
            Event::InitApply(named("listed")),
            Event::InitDone,
            Event::Apply(named("deleted-while-waiting")),
            Event::Delete(parsed("deleted-while-waiting", json!(1))),
            Event::Apply(named("watched")),
        ] {
            receive(&mut inbox, event);
        }
        for name in ["waiting-at-relist", "deleted-while-waiting", "watched"] {
            inbox.reconcile(&ObjectRef::new(name));
        }
        assert!(cache.read().keys().eq(["damaged", "listed", "watched"]));
        assert!(inbox.problems.keys().eq(["damaged"]));
        assert!(inbox.waiting.is_empty());
    }
}
