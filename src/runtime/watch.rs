//! Watches that retry for ever and say why they had to.

use std::{fmt::Debug, time::Duration};

use futures::{Stream, StreamExt, stream};
use kube::{
    Api, Resource,
    runtime::watcher::{self, Config, Event},
};
use serde::de::DeserializeOwned;
use tracing::warn;

use super::{backoff::Backoff, describe, requests::explain};

const RETRY: Backoff = Backoff {
    first: Duration::from_millis(250),
    slowest: Duration::from_secs(5),
};
/// A connection that died without a word is noticed a few seconds after this.
const WATCH_SECONDS: u32 = 60;

/// The events of a kube watcher, without its errors. The stream never ends.
pub fn watch<K>(api: Api<K>, config: Config) -> impl Stream<Item = Event<K>> + Send + 'static
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let path = api.resource_url().to_owned();
    let results = watcher::watcher(api, config.timeout(WATCH_SECONDS)).boxed();
    stream::unfold(
        (results, path, 0),
        async |(mut results, path, mut failures)| {
            loop {
                match results.next().await? {
                    // `Init` precedes each attempt to list, so it is no sign of success.
                    Ok(Event::Init) => return Some((Event::Init, (results, path, failures))),
                    Ok(event) => return Some((event, (results, path, 0))),
                    Err(error) => {
                        warn!(
                            path,
                            error = cause(&error),
                            "a watch failed and will be retried"
                        );
                        RETRY.wait(&mut failures).await;
                    }
                }
            }
        },
    )
}

/// One object whenever it changes; `None` while it doesn't exist. RBAC can be narrowed to its name.
pub fn watch_one<K>(api: Api<K>, name: &str) -> impl Stream<Item = Option<K>> + Send + use<K>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let mut listed = None;
    watch(
        api,
        Config::default().fields(&format!("metadata.name={name}")),
    )
    .filter_map(move |event| {
        std::future::ready(match event {
            Event::Init => listed.take().and(None),
            Event::InitApply(object) => listed.replace(object).and(None),
            Event::InitDone => Some(listed.take()),
            Event::Apply(object) => Some(Some(object)),
            Event::Delete(_) => Some(None),
        })
    })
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
