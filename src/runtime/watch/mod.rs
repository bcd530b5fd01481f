//! The one way to watch: it retries for ever, skips and reports objects that it can't parse, and
//! knows whether it is current.

mod changes;
mod list;
mod parsed;
mod status;

use std::{
    collections::HashSet,
    fmt::Debug,
    future::ready,
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use kube::{
    Api, Client, Resource,
    api::ObjectMeta,
    runtime::watcher::{Config, Event},
};
use serde::de::DeserializeOwned;
use tracing::warn;

use self::list::ListThenWatch;
pub use self::{
    parsed::{Parsed, Unreadable},
    status::WatchStatus,
};
use super::backoff::Backoff;

const RETRY: Backoff = Backoff {
    first: Duration::from_millis(250),
    slowest: Duration::from_secs(5),
};
/// The status of a resourceVersion or continue token that is older than the API server remembers.
const EXPIRED: u16 = 410;

/// A type that can be watched.
pub trait Object: Resource + Clone + DeserializeOwned + Debug + Send + Sync + 'static {}
impl<K: Resource + Clone + DeserializeOwned + Debug + Send + Sync + 'static> Object for K {}

pub struct Watch<K> {
    /// The stream has no end.
    pub changes: BoxStream<'static, Change<K>>,
    pub status: WatchStatus,
}

pub enum Change<K> {
    ListBegan,
    Listed(K),
    /// Whatever isn't in the listing was deleted while nobody was watching.
    ListEnded(Listing),
    Applied(K),
    /// The object exists, but this version of it can't be parsed.
    Skipped(Box<Unreadable>),
    /// Holds the object's [key](key_of).
    Deleted(String),
}

/// `namespace/name`, or the name of a cluster-scoped object.
pub fn key_of(object: &impl Resource) -> String {
    key_in(object.meta())
}

pub fn key_in(meta: &ObjectMeta) -> String {
    let name = meta.name.as_deref().unwrap_or_default();
    meta.namespace.as_ref().map_or_else(
        || name.to_owned(),
        |namespace| format!("{namespace}/{name}"),
    )
}

/// The keys of one complete list. It holds only their hashes, which take a tenth of the memory.
#[derive(Default)]
pub struct Listing {
    hasher: RandomState,
    hashes: HashSet<u64>,
}

impl Listing {
    pub fn contains(&self, key: &str) -> bool {
        self.hashes.contains(&self.hasher.hash_one(key))
    }

    /// Turns an event into a change, and notes the keys of a list on the way.
    pub(super) fn follow<K: Resource>(&mut self, event: Event<Parsed<K>>) -> Change<K> {
        match event {
            Event::Init => {
                self.hashes.clear();
                Change::ListBegan
            }
            Event::InitApply(object) => {
                self.hashes.insert(self.hasher.hash_one(&*key_of(&object)));
                object.0.map_or_else(Change::Skipped, Change::Listed)
            }
            Event::InitDone => Change::ListEnded(std::mem::take(self)),
            Event::Apply(object) => object.0.map_or_else(Change::Skipped, Change::Applied),
            Event::Delete(object) => Change::Deleted(key_of(&object)),
        }
    }
}

impl<K: Object> Watch<K> {
    /// `scope` is a constructor such as `Api::all`. Lists are paged, and asked for compressed: a
    /// plain page arrives an object at a time, which doubles the CPU time to sync.
    pub fn new(
        client: &Client,
        scope: impl FnOnce(Client) -> Api<Parsed<K>>,
        config: Config,
    ) -> Self {
        let status = WatchStatus::default();
        let api = scope(client.clone());
        let (path, mut listing) = (api.resource_url().to_owned(), Listing::default());
        let events = ListThenWatch::new(Source {
            api,
            config,
            status: status.clone(),
        });
        let events = stream::unfold(events, async |mut it| Some((it.next().await, it)));
        let changes = events.map(move |event| {
            let change = listing.follow(event);
            if let Change::Skipped(object) = &change {
                let (name, cause) = (key_in(&object.metadata), &object.cause);
                warn!(path, name, cause, "skipped an object that can't be parsed");
            }
            change
        });
        Self {
            changes: changes.boxed(),
            status,
        }
    }
}

/// One object whenever it changes; `None` while it doesn't exist. RBAC can be narrowed to its name.
pub fn watch_one<K: Object>(
    client: &Client,
    scope: impl FnOnce(Client) -> Api<Parsed<K>>,
    name: &str,
) -> BoxStream<'static, Option<K>> {
    let named = Config::default().fields(&format!("metadata.name={name}"));
    (Watch::new(client, scope, named).changes)
        .filter_map(|change| {
            ready(match change {
                Change::Listed(object) | Change::Applied(object) => Some(Some(object)),
                Change::ListEnded(listed) => listed.hashes.is_empty().then_some(None),
                Change::Deleted(_) => Some(None),
                Change::ListBegan | Change::Skipped(_) => None,
            })
        })
        .boxed()
}

/// What one watch reads.
#[derive(Clone)]
struct Source<K> {
    api: Api<K>,
    config: Config,
    status: WatchStatus,
}

impl<K: Object> Source<K> {
    async fn wait_out(&self, error: &str, failures: &mut u32) {
        let path = self.api.resource_url();
        warn!(path, error, "a watch failed and will be retried");
        RETRY.wait(failures).await;
    }
}
