//! Whether a watch is current. Its events can't tell, as a watch that resumes may have none, so
//! this follows its requests.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use http::Request;
use kube::{Client, client::Body};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::runtime::client::is_watch;

/// The time that a routine reconnection may take.
const RECONNECT_GRACE: Duration = Duration::from_secs(2);
/// The time that a watch gets after a failure to deliver what it missed.
const CATCH_UP: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct WatchStatus {
    listed: CancellationToken,
    connection: Arc<Mutex<Connection>>,
}

#[derive(Clone, Copy)]
enum Connection {
    Open { current_from: Instant },
    Closed { behind_from: Instant },
}

impl Default for WatchStatus {
    fn default() -> Self {
        let behind_from = Instant::now();
        Self {
            listed: CancellationToken::new(),
            connection: Arc::new(Mutex::new(Connection::Closed { behind_from })),
        }
    }
}

impl WatchStatus {
    /// Resolves once the first complete list has arrived.
    pub async fn listed(&self) {
        self.listed.cancelled().await;
    }

    /// Whether every change up to a moment ago has arrived.
    pub fn is_current(&self) -> bool {
        match *self.connection.lock() {
            Connection::Open { current_from } => current_from <= Instant::now(),
            Connection::Closed { behind_from } => Instant::now() < behind_from,
        }
    }

    /// For how long the API server has not served the watch.
    pub fn outage(&self) -> Duration {
        match *self.connection.lock() {
            Connection::Open { .. } => Duration::ZERO,
            Connection::Closed { behind_from } => behind_from.elapsed(),
        }
    }

    pub(super) fn lose(&self) {
        self.close(Duration::ZERO);
    }

    pub(super) fn end_list(&self) {
        self.open(Duration::ZERO);
        self.listed.cancel();
    }

    fn close(&self, grace: Duration) {
        let behind_from = match self.is_current() {
            true => Instant::now() + grace,
            false => Instant::now() - self.outage(),
        };
        *self.connection.lock() = Connection::Closed { behind_from };
    }

    fn open(&self, catch_up: Duration) {
        let current_from = Instant::now() + catch_up;
        *self.connection.lock() = Connection::Open { current_from };
    }

    /// Wraps `client`, to see when a watch request is sent and when it is served.
    pub(super) fn observing(&self, client: Client) -> Client {
        let (status, namespace) = (self.clone(), client.default_namespace().to_owned());
        let service = tower::service_fn(move |request: Request<Body>| {
            let (client, status) = (client.clone(), status.clone());
            async move {
                if !is_watch(&request) {
                    return client.send(request).await;
                }
                status.close(RECONNECT_GRACE);
                let response = client.send(request).await?;
                if response.status().is_success() {
                    status.open(CATCH_UP * u32::from(!status.is_current()));
                }
                Ok(response)
            }
        });
        Client::new(service, namespace)
    }
}
