//! The one way to watch: it retries for ever, skips and reports objects that it can't parse, and
//! knows whether it is current.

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
    runtime::watcher::{self, Config, Event},
};
use serde::de::DeserializeOwned;
use tracing::warn;

pub use self::{
    parsed::{Parsed, Unreadable},
    status::WatchStatus,
};
use super::{backoff::Backoff, describe, requests::explain};

const RETRY: Backoff = Backoff {
    first: Duration::from_millis(250),
    slowest: Duration::from_secs(5),
};
/// A connection that died without a word is noticed a few seconds after this.
const WATCH_SECONDS: u32 = 60;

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
        let api = scope(status.observing(client.clone()));
        let retrying = Retrying {
            path: api.resource_url().to_owned(),
            events: watcher::watcher(api, config.timeout(WATCH_SECONDS)).boxed(),
            status: status.clone(),
            listing: Listing::default(),
            failures: 0,
        };
        let changes = stream::unfold(retrying, async |mut it| Some((it.next().await?, it)));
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

/// A kube watcher whose errors are logged and waited out.
struct Retrying<K> {
    path: String,
    events: BoxStream<'static, watcher::Result<Event<Parsed<K>>>>,
    status: WatchStatus,
    listing: Listing,
    failures: u32,
}

impl<K: Object> Retrying<K> {
    async fn next(&mut self) -> Option<Change<K>> {
        let change = loop {
            match self.events.next().await? {
                Ok(event) => break self.listing.follow(event),
                Err(error) => {
                    self.status.lose();
                    let (path, error) = (&self.path, cause(&error));
                    warn!(path, error, "a watch failed and will be retried");
                    RETRY.wait(&mut self.failures).await;
                }
            }
        };
        match &change {
            // It precedes each attempt to list, so it is no sign of success.
            Change::ListBegan => {
                self.status.lose();
                return Some(change);
            }
            Change::ListEnded(_) => self.status.end_list(),
            Change::Skipped(object) => {
                let (path, name, cause) = (&self.path, key_in(&object.metadata), &object.cause);
                warn!(path, name, cause, "skipped an object that can't be parsed");
            }
            _ => {}
        }
        self.failures = 0;
        Some(change)
    }
}

fn cause(error: &watcher::Error) -> String {
    match error {
        watcher::Error::InitialListFailed(cause)
        | watcher::Error::WatchStartFailed(cause)
        | watcher::Error::WatchFailed(cause) => explain(cause),
        watcher::Error::WatchError(status) => status.message.clone(),
        other => describe(other),
    }
}
