//! Whether there is room for a pod that would otherwise stay native.
//!
//! An admitted pod reaches the watch a moment later, and every replica admits. So each notes the room
//! that it has promised on one Lease, whose version keeps two from promising the same.

use std::{collections::HashSet, sync::Arc, time::Duration};

use k8s_openapi::api::coordination::v1::Lease;
use kube::{Api, ResourceExt};
use serde::{Deserialize, Serialize};
use tokio::{sync::Mutex, time::timeout};
use tracing::warn;

use super::{
    claim::{Stage, Wish},
    ledger::Ledger,
    round::{RoundBuilder, explain},
};
use crate::{
    api::{
        keys::{PROMISE, PROMISES_LEASE},
        pod::AdmissionPod,
        quota_scopes::Scoped,
    },
    model::{
        sharing::{Room, Wait},
        state::SharedState,
        time::Moment,
        units::Resources,
    },
    runtime::{
        cluster::Cluster,
        now,
        requests::{self, has_code, post_params},
    },
};

/// By then the pod is in every replica's ledger, or was never created.
const LIFETIME: Duration = Duration::from_secs(15);
/// Keeps the annotation within its 256 KiB.
const MOST_PROMISES: usize = 400;
/// Half of what the API server gives the webhook for BE pods.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Promises {
    leases: Api<Lease>,
    ledger: Arc<Ledger>,
    state: SharedState,
    /// Spares this replica's own requests their conflicts.
    turn: Mutex<()>,
}

#[derive(Serialize, Deserialize)]
struct Promise {
    id: String,
    at: Moment,
    namespace: String,
    node: String,
    request: Resources,
}

impl Promises {
    pub fn new(cluster: &Cluster, ledger: &Arc<Ledger>, state: &SharedState) -> Self {
        Self {
            leases: Api::default_namespaced(cluster.unfenced_client()),
            ledger: ledger.clone(),
            state: state.clone(),
            turn: Mutex::default(),
        }
    }

    /// Promises `request` to a pod, and returns the promise's id; or says why there is no room.
    /// A dry run only looks.
    pub async fn make(
        &self,
        namespace: &str,
        pod: &AdmissionPod,
        (scoped, request): (Scoped<'_>, Resources),
        dry_run: bool,
    ) -> Result<String, String> {
        let wish = Wish::of(pod);
        let find =
            |promises: &[Promise]| self.find_room(namespace, &wish, scoped, request, promises);
        // On a full cluster, a pod costs no request.
        find(&[])?;
        let attempt = async || {
            let stored = self.leases.get_opt(PROMISES_LEASE).await?;
            let noted = stored.as_ref().and_then(|it| it.annotations().get(PROMISE));
            let mut promises: Vec<Promise> =
                (noted.and_then(|json| serde_json::from_str(json).ok())).unwrap_or_default();
            promises.retain(|it| now().since(it.at) < LIFETIME && it.at < now() + LIFETIME);
            let node = match find(&promises) {
                Ok(_) if promises.len() >= MOST_PROMISES => {
                    return Ok(Err("Too many such pods have come at once.".into()));
                }
                Ok(node) => node,
                Err(why) => return Ok(Err(why)),
            };
            let id = format!("{:016x}", fastrand::u64(..));
            if !dry_run {
                let (id, at, namespace) = (id.clone(), now(), namespace.into());
                promises.push(Promise {
                    id,
                    at,
                    namespace,
                    node,
                    request,
                });
                self.store(stored, &promises).await?;
            }
            kube::Result::Ok(Ok(id))
        };
        let attempts = async {
            let _turn = self.turn.lock().await;
            loop {
                match attempt().await {
                    Err(error) if has_code(&error, 409) => {}
                    outcome => return outcome.map_err(|error| requests::explain(&error)),
                }
            }
        };
        let outcome = timeout(PATIENCE, attempts).await;
        (outcome.unwrap_or_else(|late| Err(late.to_string()))).unwrap_or_else(|error| {
            warn!(error, "cannot promise room to a pod");
            Err("The operator could not reserve room for it.".into())
        })
    }

    async fn store(&self, stored: Option<Lease>, promises: &[Promise]) -> kube::Result<()> {
        let (exists, mut lease) = (stored.is_some(), stored.unwrap_or_default());
        lease.metadata.name = Some(PROMISES_LEASE.into());
        let json = serde_json::to_string(promises).unwrap_or_default();
        lease.annotations_mut().insert(PROMISE.into(), json);
        let params = post_params();
        match exists {
            true => self
                .leases
                .replace(PROMISES_LEASE, &params, &lease)
                .await
                .map(drop),
            false => self.leases.create(&params, &lease).await.map(drop),
        }
    }

    /// The node that has room once every pod that already waits has had its turn.
    fn find_room(
        &self,
        namespace: &str,
        wish: &Wish,
        scoped: Scoped<'_>,
        request: Resources,
        promises: &[Promise],
    ) -> Result<String, String> {
        let (claims, mut builder) = (self.ledger.claims(), RoundBuilder::new(&self.ledger, false));
        builder.add_nodes(&self.state, |name| {
            let state = self.state.read();
            let node = state.node(name).filter(|node| node.is_colocation())?;
            let offer = node.offer().published().amounts().unwrap_or_default();
            Some(Room {
                offer,
                ..Room::default()
            })
        });
        let mut arrived = HashSet::new();
        for claim in &claims {
            builder.add(claim);
            if !matches!(claim.stage, Stage::Released(None)) {
                arrived.extend(claim.promise.as_deref());
            }
        }
        for it in promises.iter().filter(|it| !arrived.contains(&*it.id)) {
            builder.add_holder(&it.namespace, scoped, it.request, Some(&it.node));
        }
        builder.add_waiting(namespace, scoped, request, wish);
        let last = builder.round.decide(usize::MAX).pop();
        match last.map_or(Err(Wait::NoRoom), |(_, verdict)| verdict) {
            Ok(room) => Ok(builder.nodes[room].name.to_string()),
            Err(wait) => Err(explain(wait, &builder.quotas).1),
        }
    }
}
