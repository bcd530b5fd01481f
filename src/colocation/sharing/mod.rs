//! Shares the offers among namespaces. Admission puts a scheduling gate on each BE pod, and the
//! leader lifts it once there is room for the pod, within its quota and its share.

mod accounts;
mod claim;
mod gatekeeper;
mod ledger;
mod promises;
mod quotas;
mod requests;
mod round;
#[cfg(test)]
mod tests;
mod throttles;

use std::{sync::Arc, time::Duration};

use self::{accounts::Accountant, gatekeeper::Gatekeeper};
pub use self::{
    ledger::{Ledger, Rules},
    promises::Promises,
    requests::{gated, lift_gate},
};
use super::offers::Publisher;
use crate::{model::state::SharedState, runtime::cluster::Cluster};

/// Lifts gates while this replica leads, and does the accounts and tells of throttles every `period`.
pub(super) fn start(
    cluster: &Cluster,
    state: &SharedState,
    ledger: &Arc<Ledger>,
    publisher: &Arc<Publisher>,
    period: Duration,
) -> prometheus::Result<()> {
    let accountant = Arc::new(Accountant::new(cluster, state, ledger, publisher)?);
    cluster.spawn_while_leading("accounts", move || accountant.clone().run(period));
    let shared = (
        cluster.clone(),
        state.clone(),
        ledger.clone(),
        publisher.clone(),
    );
    let (events, states, pods) = (cluster.events.clone(), state.clone(), ledger.clone());
    cluster.spawn_while_leading("throttle events", move || {
        throttles::announce(events.clone(), states.clone(), pods.clone(), period)
    });
    cluster.spawn_while_leading("gates", move || {
        let (cluster, state, ledger, publisher) = shared.clone();
        Gatekeeper::new(cluster, state, ledger, publisher).run()
    });
    Ok(())
}
