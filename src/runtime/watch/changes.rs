//! The changes since one resourceVersion, over as many connections as it takes.

use std::time::Duration;

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use kube::{
    api::{WatchEvent, WatchParams},
    runtime::watcher::Event,
};
use tokio::time::timeout;

use super::{EXPIRED, Object, Source};
use crate::runtime::requests::{explain, has_code};

/// How long the API server keeps a watch open.
const WATCH_SECONDS: u32 = 60;
/// A connection that is silent for longer has died without a word.
const SILENCE: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 5);

type Connection<K> = BoxStream<'static, kube::Result<WatchEvent<K>>>;

/// Ends when the API server no longer has the changes that come next.
pub(super) fn changes_since<K: Object>(
    source: Source<K>,
    version: String,
) -> BoxStream<'static, Event<K>> {
    let changes = Changes {
        source,
        version,
        connection: None,
        failures: 0,
    };
    let events = stream::unfold(changes, async |mut it| Some((it.next().await?, it)));
    events.fuse().boxed()
}

struct Changes<K> {
    source: Source<K>,
    version: String,
    connection: Option<Connection<K>>,
    failures: u32,
}

impl<K: Object> Changes<K> {
    async fn next(&mut self) -> Option<Event<K>> {
        loop {
            match timeout(SILENCE, self.read()).await {
                Ok(Ok(None)) => {}
                Ok(Ok(Some(event))) => {
                    self.failures = 0;
                    return Some(event);
                }
                Ok(Err(error)) => {
                    self.fail(&explain(&error)).await;
                    if has_code(&error, EXPIRED) {
                        return None;
                    }
                }
                Err(_) => {
                    self.connection = None;
                    self.fail("the API server has gone silent").await;
                }
            }
        }
    }

    /// Connects or reads one event; `None` if that brought no change.
    async fn read(&mut self) -> kube::Result<Option<Event<K>>> {
        let Some(connection) = &mut self.connection else {
            self.connection = Some(self.connect().await?);
            return Ok(None);
        };
        let (object, event): (K, fn(K) -> Event<K>) = match connection.next().await.transpose()? {
            Some(WatchEvent::Added(object) | WatchEvent::Modified(object)) => {
                (object, Event::Apply)
            }
            Some(WatchEvent::Deleted(object)) => (object, Event::Delete),
            Some(WatchEvent::Error(status)) => return Err(kube::Error::Api(status)),
            Some(WatchEvent::Bookmark(bookmark)) => {
                self.version = bookmark.metadata.resource_version;
                return Ok(None);
            }
            None => {
                self.connection = None;
                return Ok(None);
            }
        };
        if let Some(version) = &object.meta().resource_version {
            self.version.clone_from(version);
        }
        Ok(Some(event(object)))
    }

    async fn connect(&mut self) -> kube::Result<Connection<K>> {
        let Source {
            api,
            config,
            status,
        } = &self.source;
        let params = WatchParams {
            label_selector: config.label_selector.clone(),
            field_selector: config.field_selector.clone(),
            ..WatchParams::default().timeout(WATCH_SECONDS)
        };
        status.reconnect();
        let connection = api.watch(&params, &self.version).await?;
        status.resume();
        Ok(connection.boxed())
    }

    async fn fail(&mut self, error: &str) {
        self.source.status.lose();
        self.source.wait_out(error, &mut self.failures).await;
    }
}
