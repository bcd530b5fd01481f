//! API clients with a rate limit, a deadline on every request, and a fence against writing
//! without the Lease.

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use futures::future::OptionFuture;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use http::{Method, Request, Response};
use kube::{Client, client::Body};
use prometheus::IntCounterVec;
use tokio::sync::Semaphore;
use tower::BoxError;

use super::leadership::Leadership;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// A sustained rate with a burst on top.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub per_second: f64,
    pub burst: NonZeroU32,
}

impl Rate {
    pub fn limiter(self) -> DefaultDirectRateLimiter {
        let interval = Duration::try_from_secs_f64(self.per_second.recip()).ok();
        let quota = interval
            .and_then(Quota::with_period)
            .unwrap_or(Quota::per_second(NonZeroU32::MAX));
        RateLimiter::direct(quota.allow_burst(self.burst))
    }
}

/// A client without a rate limit, for commands that make a few requests.
pub fn unlimited(config: kube::Config) -> kube::Result<Client> {
    let transport = transport(config)?;
    let namespace = transport.default_namespace().to_owned();
    let service = tower::service_fn(move |request| {
        let transport = transport.clone();
        async move { send_with_deadline(&transport, request).await }
    });
    Ok(Client::new(service, namespace))
}

/// No rate limit, deadline, fence or retry.
pub fn transport(mut config: kube::Config) -> kube::Result<Client> {
    // Built-in retries would resend a write for minutes, past the rate limit and the fence.
    config.default_retry = false;
    Client::try_from(config)
}

/// What a request passes before it is sent.
#[derive(Clone)]
pub(super) struct Gate {
    pub transport: Client,
    pub limiter: Option<Arc<DefaultDirectRateLimiter>>,
    /// Lets one request at a time wait for the limiter, so those that skip it wait for no backlog.
    pub line: Option<Arc<Semaphore>>,
    pub fence: Option<Leadership>,
    pub requests: IntCounterVec,
}

#[derive(Debug, thiserror::Error)]
enum Stopped {
    #[error("this replica does not hold the Lease, so it does not write")]
    NotLeader,
    #[error("the API server did not answer within {REQUEST_TIMEOUT:?}")]
    TimedOut,
}

impl Gate {
    pub fn into_client(self, namespace: &str) -> Client {
        Client::new(
            tower::service_fn(move |request| self.clone().send(request)),
            namespace,
        )
    }

    async fn send(self, request: Request<Body>) -> Result<Response<Body>, BoxError> {
        // A watch that waited its turn would fall behind.
        if let Some(limiter) = self.limiter.as_ref().filter(|_| !is_watch(&request)) {
            let _turn = OptionFuture::from(self.line.as_deref().map(Semaphore::acquire)).await;
            limiter.until_ready().await;
        }
        let method = request.method().clone();
        // After the wait, which may outlast a term.
        if method != Method::GET && self.fence.is_some_and(|fence| !fence.is_leader()) {
            return Err(Stopped::NotLeader.into());
        }
        let resource = resource_of(request.uri().path());
        let response = send_with_deadline(&self.transport, request).await;
        let status = response.as_ref().map(Response::status);
        let code = status.as_ref().map_or("error", http::StatusCode::as_str);
        self.requests
            .with_label_values(&[method.as_str(), &resource, code])
            .inc();
        response
    }
}

fn is_watch(request: &Request<Body>) -> bool {
    let query = request.uri().query().unwrap_or_default();
    query.split('&').any(|pair| pair == "watch=true")
}

/// The deadline covers the body too, except that of a watch, which has its own idle timeout.
async fn send_with_deadline(
    transport: &Client,
    request: Request<Body>,
) -> Result<Response<Body>, BoxError> {
    let is_watch = is_watch(&request);
    let exchange = async {
        let response = transport.send(request).await?;
        if is_watch {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        Ok(Response::from_parts(
            head,
            body.collect_bytes().await?.into(),
        ))
    };
    tokio::time::timeout(REQUEST_TIMEOUT, exchange)
        .await
        .map_err(|_| Stopped::TimedOut)?
}

/// The resource and subresource in an API path, without any object's name.
fn resource_of(path: &str) -> String {
    let segments: Vec<_> = path.trim_start_matches('/').split('/').collect();
    let within_group = match segments.as_slice() {
        ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] => rest,
        _ => &[],
    };
    let unscoped = match within_group {
        ["namespaces", _, rest @ ..] if !rest.is_empty() => rest,
        other => other,
    };
    match unscoped {
        [resource, _, subresource, ..] => format!("{resource}/{subresource}"),
        [resource, ..] => (*resource).to_owned(),
        [] => "discovery".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lose_their_object_names() {
        for (path, resource) in [
            ("/api/v1/nodes/a/status", "nodes/status"),
            ("/api/v1/nodes/a/proxy/metrics/resource", "nodes/proxy"),
            ("/api/v1/namespaces/a", "namespaces"),
            ("/api/v1/namespaces/a/pods/b/eviction", "pods/eviction"),
            ("/apis/apps/v1/namespaces/a/deployments", "deployments"),
            ("/version", "discovery"),
        ] {
            assert_eq!(resource_of(path), resource);
        }
    }
}
