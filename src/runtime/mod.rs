//! What every feature runs on.

pub mod backoff;
pub mod cache;
pub mod certificates;
pub mod client;
pub mod clock;
pub mod cluster;
pub mod controller;
pub mod crds;
mod election;
pub mod events;
pub mod heap;
pub mod http_client;
pub mod leadership;
pub mod metrics;
pub mod probes;
pub mod profiler;
pub mod requests;
pub mod server;
pub mod snapshot;
pub mod tasks;
pub mod upstream;
pub mod version;
pub mod watch;
pub mod webhook;

use std::sync::Arc;

use rustls::{NamedGroup, crypto::CryptoProvider};

use crate::model::time::Moment;

/// ring, as kube uses. The first call also makes it the default that reqwest looks for.
pub fn crypto_provider() -> Arc<CryptoProvider> {
    CryptoProvider::get_default().cloned().unwrap_or_else(|| {
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is kube's default"
        )]
        let mut ring = rustls::crypto::ring::default_provider();
        // The first is sent unasked, and one that our servers lack would cost a round trip.
        (ring.kx_groups).sort_by_key(|group| group.name() != NamedGroup::X25519);
        // Losing a race to install the same provider is harmless.
        let _ = ring.clone().install_default();
        Arc::new(ring)
    })
}

pub fn now() -> Moment {
    jiff::Timestamp::now().into()
}

/// An error with its causes, on one line. Causes that a message already quotes are left out.
pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
