//! The watch on this node's pods, and whether the API server serves it.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use futures::{StreamExt, stream::BoxStream};
use kube::{Api, Client, runtime::watcher::Config};

use crate::{
    api::pod::{OCCUPYING, SlimPod},
    runtime::changes::{Change, changes},
};

/// Keeps a list's JSON from setting the agent's peak memory.
const PAGE_SIZE: u32 = 50;
/// About twenty seconds of retries, in which an API server can restart.
const TOLERATED_FAILURES: u32 = 7;

/// Requests that have failed in a row. Events can't tell: a watch that resumes may have none.
#[derive(Clone, Default)]
pub struct Failures(Arc<AtomicU32>);

impl Failures {
    pub fn check(&self) -> Result<(), String> {
        if self.0.load(Ordering::Relaxed) > TOLERATED_FAILURES {
            return Err("cannot watch this node's pods, so a new one would get no limits".into());
        }
        Ok(())
    }

    fn counting(self, client: Client) -> Client {
        let service = tower::service_fn(move |request| {
            let (client, Self(failures)) = (client.clone(), self.clone());
            async move {
                let answer = client.send(request).await;
                match &answer {
                    Ok(answer) if answer.status().is_success() => {
                        failures.store(0, Ordering::Relaxed)
                    }
                    _ => drop(failures.fetch_add(1, Ordering::Relaxed)),
                }
                answer
            }
        });
        Client::new(service, "")
    }
}

pub fn pods_on(node: &str, client: Client) -> (BoxStream<'static, Change<SlimPod>>, Failures) {
    let failures = Failures::default();
    let ours = format!("{OCCUPYING},spec.nodeName={node}");
    let config = Config::default().fields(&ours).page_size(PAGE_SIZE);
    let pods = Api::all(failures.clone().counting(client));
    (changes(pods, config, uid_of).boxed(), failures)
}

pub fn uid_of(pod: &SlimPod) -> String {
    pod.metadata.uid.clone().unwrap_or_default()
}
