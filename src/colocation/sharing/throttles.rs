//! Tells BE pods what their node's agent holds back, since their owners can't read its NodeHeadroom.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{claim::Stage, ledger::Ledger};
use crate::{
    model::state::SharedState,
    runtime::{events::Events, tasks::every},
};

/// A pod is told again before the API server drops the Event, which it does after an hour.
const REPEAT: Duration = Duration::from_mins(50);
/// Leaves room in the queue for other Events.
const EVENTS_PER_PERIOD: usize = 200;

/// Publishes an Event for each pod and throttle, until it is dropped.
pub async fn announce(events: Events, state: SharedState, ledger: Arc<Ledger>, period: Duration) {
    let (mut periods, mut told) = (every(period), HashMap::<_, Instant>::new());
    loop {
        periods.tick().await;
        told.retain(|_, at| at.elapsed() < REPEAT);
        let most = told.len() + EVENTS_PER_PERIOD;
        for claim in ledger.claims() {
            let Stage::Bound(name) = &claim.stage else {
                continue;
            };
            let state = state.read();
            let throttles = state.node(name).into_iter().flat_map(|it| &it.throttles);
            for throttle in throttles.filter(|it| it.reason != "Unsupported") {
                let key = (claim.uid.clone(), throttle.labels().join("/"));
                if told.len() < most && !told.contains_key(&key) {
                    told.insert(key, Instant::now());
                    let note =
                        format!("On {name}, for {}: {}", throttle.resource, throttle.message);
                    events.normal(claim.reference(), "Throttled", note);
                }
            }
        }
    }
}
