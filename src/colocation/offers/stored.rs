//! The NodeHeadrooms as they are stored: when one is behind, and what it tells the next leader.

use kube::ResourceExt;
use tracing::warn;

use super::recommendation::Recommendation;
use crate::{
    api::node_headroom::{SlimNodeHeadroom, SlimStatus},
    model::{
        calibration::{Calibration, FORECASTS_PER_HOUR, Pool},
        node::{Handover, Node},
        offer::Published,
        throttle::are_alike,
        time::Moment,
    },
};

#[derive(PartialEq)]
pub struct StoredHeadroom {
    node_uid: Box<str>,
    pub status: Option<SlimStatus>,
}

impl From<&SlimNodeHeadroom> for StoredHeadroom {
    fn from(object: &SlimNodeHeadroom) -> Self {
        let owner = object.owner_references().first();
        Self {
            node_uid: owner.map_or("", |node| &node.uid).into(),
            status: object.status.clone(),
        }
    }
}

impl StoredHeadroom {
    /// Its copy of what the cluster had learned.
    pub fn pool(&self) -> Option<Pool> {
        Pool::load(self.status.as_ref()?.learned.as_ref()?)
    }
}

/// The stored status, unless it is that of an earlier node of the same name.
fn about<'a>(stored: Option<&'a StoredHeadroom>, node: &Node) -> Option<&'a SlimStatus> {
    let (stored, facts) = stored.zip(node.facts.as_ref())?;
    (stored.status.as_ref()).filter(|_| stored.node_uid == facts.uid)
}

/// Begins a term for `node`, from what the last leader stored.
pub fn take_over(
    name: &str,
    node: &mut Node,
    stored: Option<&StoredHeadroom>,
    dry_run: bool,
    now: Moment,
) {
    let status = about(stored, node);
    // What a dry run has learned holds for a real one too.
    match status.and_then(|it| Some(Calibration::load(it.learned.as_ref()?, it.overruns))) {
        Some(Ok(calibration)) => node.restore(calibration),
        Some(Err(error)) => {
            warn!(node = name, %error, "cannot read what the node had learned; it starts anew")
        }
        None => {}
    }
    let handover = (status.filter(|status| status.dry_run == dry_run)).map(|status| Handover {
        offer: status.offer,
        reason: status.reason,
        protection: status.protection,
        last_report: status.last_report_time,
        limits: status.limits.filter(|_| status.limits_reported),
        system_excess: status.breakdown.system_excess,
    });
    if dry_run {
        node.observe(Published::exactly(handover.map(|handover| handover.offer)));
    }
    node.throttles = status
        .map(|it| it.throttles.clone().into())
        .unwrap_or_default();
    node.begin_term(handover, now);
}

/// Whether the NodeHeadroom has to be written or deleted. What was learned costs a write only once
/// an hour.
pub fn is_behind(
    stored: Option<&StoredHeadroom>,
    wanted: Option<&Recommendation<'_>>,
    dry_run: bool,
) -> bool {
    let Some((wanted, offer)) = wanted.and_then(|it| Some((it, it.decision.offer?))) else {
        return stored.is_some();
    };
    let (node, tuning) = (wanted.node, &wanted.tuning);
    about(stored, node).is_none_or(|status| {
        let saved = status.learned.as_ref().map_or(0, |it| it.scored_forecasts);
        let overruns = node.offer().overruns();
        (status.offer, status.reason) != (offer, wanted.decision.reason)
            || (status.protection, status.dry_run) != (node.protection, dry_run)
            || (status.policy, status.risks) != (Some(tuning.policy), Some(tuning.risks))
            || (status.overruns.cpu, status.overruns.memory) != (overruns.cpu, overruns.memory)
            || status.colocation_policy.as_ref() != wanted.policy.as_ref().map(|it| &it.name)
            || status.limits != Some(node.enforcer(tuning).limits())
            || status.limits_reported != node.agent_limits.is_some()
            || !are_alike(&status.throttles, &node.throttles)
            || saved.abs_diff(node.offer().scored_forecasts()) >= FORECASTS_PER_HOUR
    })
}
