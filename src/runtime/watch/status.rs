//! Whether a watch is current. Its events can't tell, as a watch that resumes may have none, so
//! this follows its requests.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// The time that a routine reconnection may take.
const RECONNECT_GRACE: Duration = Duration::from_secs(2);
/// The time that a watch gets after a failure to deliver what it missed.
const CATCH_UP: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct WatchStatus {
    listed: CancellationToken,
    is_listing: Arc<AtomicBool>,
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
            is_listing: Arc::default(),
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
        self.is_connected() && !self.is_listing.load(SeqCst)
    }

    /// For how long the API server has not served the watch.
    pub fn outage(&self) -> Duration {
        match *self.connection.lock() {
            Connection::Open { .. } => Duration::ZERO,
            Connection::Closed { behind_from } => behind_from.elapsed(),
        }
    }

    pub(super) fn begin_list(&self) {
        self.is_listing.store(true, SeqCst);
        self.lose();
    }

    pub(super) fn end_list(&self) {
        self.is_listing.store(false, SeqCst);
        self.listed.cancel();
    }

    /// The first page of a list has arrived, so nothing has been missed.
    pub(super) fn connect(&self) {
        self.open(Duration::ZERO);
    }

    /// A watch request is being sent.
    pub(super) fn reconnect(&self) {
        self.close(RECONNECT_GRACE);
    }

    /// A watch request is being served.
    pub(super) fn resume(&self) {
        self.open(CATCH_UP * u32::from(!self.is_connected()));
    }

    pub(super) fn lose(&self) {
        self.close(Duration::ZERO);
    }

    fn is_connected(&self) -> bool {
        match *self.connection.lock() {
            Connection::Open { current_from } => current_from <= Instant::now(),
            Connection::Closed { behind_from } => Instant::now() < behind_from,
        }
    }

    fn close(&self, grace: Duration) {
        let behind_from = match self.is_connected() {
            true => Instant::now() + grace,
            false => Instant::now() - self.outage(),
        };
        *self.connection.lock() = Connection::Closed { behind_from };
    }

    fn open(&self, catch_up: Duration) {
        let current_from = Instant::now() + catch_up;
        *self.connection.lock() = Connection::Open { current_from };
    }
}
