//! Shows a member's state in its MemberCluster, its metric and the log.

use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, Resource, ResourceExt,
    api::{DeleteParams, Patch},
};
use prometheus::GaugeVec;
use tokio::sync::watch;
use tracing::{info, warn};

use crate::{
    api::member::{LastError, MemberCluster, MemberClusterSpec, MemberClusterStatus},
    runtime::{
        cluster::Cluster,
        metrics::Metrics,
        now,
        requests::{apply_params, explain, has_code},
    },
};

const RETRY_PERIOD: Duration = Duration::from_secs(5);
/// A member's API server chooses much of what an error says.
const MAX_MESSAGE_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Starting,
    Running,
    Standby,
    Failing,
    Refused,
}

pub struct Report {
    status: watch::Sender<Option<MemberClusterStatus>>,
    phase: GaugeVec,
    /// Keeps the gauge served.
    _metrics: Metrics,
}

impl Report {
    pub fn new(metrics: Metrics) -> prometheus::Result<Self> {
        Ok(Self {
            status: watch::Sender::default(),
            phase: metrics.gauges(
                "headroom_member_phase",
                "1 for the phase that a member cluster is in.",
                &["phase"],
            )?,
            _metrics: metrics,
        })
    }

    /// Never waits for the hub's API server.
    pub fn set(&self, phase: Phase, message: impl Into<String>) {
        let (name, mut message) = (format!("{phase:?}"), message.into());
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        let before = self.status.borrow().clone();
        if before
            .as_ref()
            .is_some_and(|before| before.phase == name && before.message == message)
        {
            return;
        }
        let last_error = if matches!(phase, Phase::Failing | Phase::Refused) {
            warn!(phase = name, detail = message, "a member is in trouble");
            Some(LastError {
                message: message.clone(),
                time: now(),
            })
        } else {
            info!(phase = name, detail = message, "a member's state changed");
            before.and_then(|before| before.last_error)
        };
        self.phase.reset();
        self.phase.with_label_values(&[&name]).set(1.0);
        self.status.send_replace(Some(MemberClusterStatus {
            phase: name,
            message,
            last_error,
            update_time: now(),
        }));
    }

    /// Keeps the MemberCluster of `secret` up to date, for ever.
    pub async fn publish(&self, hub: &Cluster, secret: &Secret) {
        let mut object = MemberCluster::new(&secret.name_any(), MemberClusterSpec {});
        object.metadata.owner_references = Some(secret.owner_ref(&()).into_iter().collect());
        let api = Api::<MemberCluster>::namespaced(
            hub.client.clone(),
            &secret.namespace().unwrap_or_default(),
        );
        let mut changes = self.status.subscribe();
        changes.mark_changed();
        while changes.changed().await.is_ok() {
            object.status = changes.borrow_and_update().clone();
            if hub.options.dry_run || object.status.is_none() {
                continue;
            }
            if let Err(error) = api
                .patch(&object.name_any(), &apply_params(), &Patch::Apply(&object))
                .await
            {
                warn!(error = explain(&error), "cannot write a MemberCluster");
                tokio::time::sleep(RETRY_PERIOD).await;
                changes.mark_changed();
            }
        }
    }
}

/// Deletes the MemberCluster of a Secret that is no member's any more.
pub async fn withdraw(hub: &Cluster, namespace: &str, name: &str) {
    let api = Api::<MemberCluster>::namespaced(hub.client.clone(), namespace);
    if !hub.options.dry_run
        && let Err(error) = api.delete(name, &DeleteParams::default()).await
        && !has_code(&error, 404)
    {
        warn!(
            namespace,
            name,
            error = explain(&error),
            "cannot delete a MemberCluster"
        );
    }
}
