//! Keeps a NodeHeadroom for each node, and reads what the last leader left in it.

use std::{collections::HashMap, sync::Arc};

use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Api, Resource, ResourceExt,
    api::{DeleteParams, Patch},
    runtime::watcher::Config,
};
use parking_lot::Mutex;

use super::{Colocation, explanation::explanation, learning, recommender::Verdict};
use crate::{
    api::node_headroom::{NodeHeadroom, Recorded, SlimNodeHeadroom},
    model::{
        node::{Handover, Node},
        offer::{Published, Reason},
        state::NodeName,
    },
    runtime::{
        cache::Index,
        controller::start_controller,
        now,
        requests::{apply_params, ignore_missing},
        watch::Listing,
        watch::{Watch, WatchStatus, key_of},
    },
};

#[derive(Default)]
pub struct Records(Mutex<HashMap<NodeName, Record>>);

#[derive(Clone, PartialEq)]
struct Record {
    node_uid: Box<str>,
    status: Option<Recorded>,
}

pub struct RecordWrite {
    before: Option<Record>,
    /// `None` deletes it.
    wanted: Option<NodeHeadroom>,
}

impl From<&SlimNodeHeadroom> for Record {
    fn from(object: &SlimNodeHeadroom) -> Self {
        let node_uid = object
            .owner_references()
            .first()
            .map_or("", |node| &node.uid)
            .into();
        Self {
            node_uid,
            status: object.status.clone(),
        }
    }
}

impl Record {
    /// A node of the same name that was recreated has nothing to do with its namesake's record.
    fn about(&self, node: &Node) -> Option<&Recorded> {
        let is_same_node = node.facts.as_ref()?.uid == self.node_uid;
        self.status.as_ref().filter(|_| is_same_node)
    }
}

impl Colocation {
    pub fn take_over(&self, name: &str, node: &mut Node) {
        let dry_run = self.cluster.options.dry_run;
        let records = self.records.0.lock();
        let status = records.get(name).and_then(|record| record.about(node));
        // What a dry run has learned holds for a real one too.
        status.inspect(|status| learning::restore(name, node, status));
        let handover = status
            .filter(|status| status.dry_run == dry_run)
            .map(|status| Handover {
                offer: status.offer,
                reason: status.reason,
                protection: status.protection,
                last_report: status.last_report_time,
            });
        if dry_run {
            node.published = Published::exactly(handover.map(|handover| handover.offer));
        }
        node.begin_term(handover, now());
    }

    /// Those whose node we don't know.
    pub fn orphaned_records(&self) -> Vec<NodeName> {
        let mut names: Vec<_> = self.records.0.lock().keys().cloned().collect();
        let state = self.state.read();
        names.retain(|name| state.node(name).is_none());
        names
    }

    pub fn record_is_behind(&self, name: &str, verdict: Option<&Verdict<'_>>) -> bool {
        let records = self.records.0.lock();
        let Some((verdict, offer)) =
            verdict.and_then(|verdict| Some((verdict, verdict.decision.offer?)))
        else {
            return records.contains_key(name);
        };
        let status = records
            .get(name)
            .and_then(|record| record.about(verdict.node));
        status.is_none_or(|status| {
            (status.offer, status.reason, status.protection)
                != (offer, verdict.decision.reason, verdict.node.protection)
                || status.dry_run != self.cluster.options.dry_run
                || learning::is_behind(status, verdict)
                || status.colocation_policy.as_ref()
                    != verdict.policy.as_ref().map(|policy| &policy.name)
        })
    }

    pub fn record_write(&self, name: &str, verdict: Option<&Verdict<'_>>) -> Option<RecordWrite> {
        self.record_is_behind(name, verdict).then(|| RecordWrite {
            before: self.records.0.lock().get(name).cloned(),
            wanted: verdict.and_then(|verdict| explanation(verdict, self.cluster.options.dry_run)),
        })
    }

    pub async fn write_record(&self, name: &str, write: RecordWrite) -> kube::Result<()> {
        let api = Api::<SlimNodeHeadroom>::all(self.cluster.client.clone());
        let after = match &write.wanted {
            Some(wanted) => {
                let written = api
                    .patch(name, &apply_params(), &Patch::Apply(wanted))
                    .await?;
                self.announce(write.before.as_ref(), wanted);
                Some(Record::from(&written))
            }
            None => {
                ignore_missing(api.delete(name, &DeleteParams::default()).await).map(|()| None)?
            }
        };
        // Unless the watch was quicker.
        let mut records = self.records.0.lock();
        if records.get(name) == write.before.as_ref() {
            match after {
                Some(record) => records.insert(name.into(), record),
                None => records.remove(name),
            };
        }
        Ok(())
    }

    /// An Event on the Node when its offer stops following usage, and when it does so again.
    fn announce(&self, before: Option<&Record>, record: &NodeHeadroom) {
        let Some(status) = &record.status else { return };
        let was = before
            .and_then(|record| record.status.as_ref())
            .map_or(Reason::NeverReported, |status| status.reason);
        if was == status.reason || (was.is_routine() && status.reason.is_routine()) {
            return;
        }
        let node = ObjectReference {
            api_version: Some("v1".into()),
            kind: Some("Node".into()),
            name: record.meta().name.clone(),
            uid: record
                .owner_references()
                .first()
                .map(|node| node.uid.clone()),
            ..ObjectReference::default()
        };
        if status.reason.is_routine() {
            self.cluster
                .events
                .normal(node, "OfferOpened", status.reason.message());
        } else {
            self.cluster
                .events
                .warning(node, "OfferRestricted", status.reason.message());
        }
    }
}

pub fn start(colocation: &Arc<Colocation>) -> WatchStatus {
    let cluster = &colocation.cluster;
    start_controller(
        cluster,
        Watch::new(&cluster.client, Api::all, Config::default()),
        Feed(colocation.clone()),
    )
}

struct Feed(Arc<Colocation>);

impl Index<SlimNodeHeadroom> for Feed {
    fn apply(&self, _: &str, object: &SlimNodeHeadroom) -> Result<(), String> {
        self.0
            .records
            .0
            .lock()
            .insert(key_of(object).into(), object.into());
        Ok(())
    }

    fn remove(&self, name: &str) {
        self.0.records.0.lock().remove(name);
    }

    fn retain(&self, listed: &Listing) {
        self.0
            .records
            .0
            .lock()
            .retain(|name, _| listed.contains(name));
    }
}
