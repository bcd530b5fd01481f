//! Builds the NodeHeadroom that explains a decision.

use std::fmt::Display;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::recommendation::Recommendation;
use crate::{
    api::node_headroom::{
        Contributor, NodeHeadroom, NodeHeadroomSpec, NodeHeadroomStatus, Summary, Terms,
    },
    model::{breakdown::Breakdown, qos::Class, units::Resources},
};

const CONTRIBUTORS: usize = 10;

/// `None` for a node that is losing its resources.
pub fn node_headroom(wanted: &Recommendation<'_>, dry_run: bool) -> Option<NodeHeadroom> {
    let (decision, node) = (&wanted.decision, wanted.node);
    let (offer, breakdown) = (decision.offer?, &decision.breakdown);
    let mut object = NodeHeadroom::new(wanted.name, NodeHeadroomSpec {});
    object.metadata.owner_references = Some(vec![OwnerReference {
        api_version: "v1".into(),
        kind: "Node".into(),
        name: wanted.name.into(),
        uid: node.facts.as_ref()?.uid.to_string(),
        ..OwnerReference::default()
    }]);
    object.status = Some(NodeHeadroomStatus {
        offer,
        reason: decision.reason,
        message: decision.reason.message().into(),
        protection: node.protection,
        colocation_policy: wanted.policy.as_ref().map(|policy| policy.name.clone()),
        dry_run,
        policy: breakdown.policy,
        risks: wanted.tuning.risks,
        limits: Some(node.enforcer(&wanted.tuning).limits()),
        limits_reported: node.agent_limits.is_some(),
        other_policy_offer: breakdown.other_room(),
        overruns: node.offer().overruns(),
        learned: node
            .offer()
            .calibration()
            .and_then(|calibration| calibration.store(wanted.pool)),
        breakdown: Terms {
            allocatable: breakdown.allocatable,
            overhead: breakdown.margin(),
            past_limits: Some(breakdown.past_limits()),
            hls_requests: breakdown.hls_requests,
            demand: breakdown.demand(),
            estimated: breakdown.estimated,
            measured: breakdown.measured,
            system_excess: breakdown.system_excess,
            room: breakdown.room(),
            be_requests: breakdown.be_requests,
        },
        contributors: contributors(wanted),
        throttles: node.throttles.to_vec(),
        summary: Summary {
            cpu: offer.cpu.to_string(),
            memory: offer.memory.to_string(),
            cpu_formula: formula(breakdown, |amounts| amounts.cpu),
            memory_formula: formula(breakdown, |amounts| amounts.memory),
        },
        last_report_time: node.newest_report(),
        update_time: wanted.at,
    });
    Some(object)
}

/// Such as `16000m - 1600m overhead - 2100m demand`. Terms that are 0 are left out.
fn formula<A: Display + Default + PartialEq>(
    breakdown: &Breakdown,
    resource: fn(Resources) -> A,
) -> String {
    let terms = [
        (breakdown.margin(), breakdown.policy.margin_name()),
        (breakdown.past_limits(), "limits"),
        (breakdown.hls_requests, "HLS"),
        (breakdown.demand(), "demand"),
        (breakdown.system_excess, "system"),
    ];
    let subtracted = terms
        .into_iter()
        .map(|(amounts, name)| (resource(amounts), name))
        .filter(|(amount, _)| *amount != A::default());
    subtracted.fold(
        resource(breakdown.allocatable).to_string(),
        |text, (amount, name)| format!("{text} - {amount} {name}"),
    )
}

fn contributors(wanted: &Recommendation<'_>) -> Vec<Contributor> {
    let mut all: Vec<_> = (wanted.node.pods().iter())
        .filter_map(|pod| {
            let (basis, charged) = match pod.class {
                Class::Hls => ("HLS", pod.requests),
                Class::Sampled if pod.is_warm(&wanted.tuning) => {
                    ("Estimate", pod.estimate(&wanted.tuning))
                }
                Class::Sampled => ("WarmUp", pod.estimate(&wanted.tuning)),
                Class::BestEffort => return None,
            };
            Some(Contributor {
                pod: pod.key.to_string(),
                basis: basis.into(),
                charged,
                requests: pod.requests,
                measured: pod.latest(),
            })
        })
        .collect();
    let node = wanted.decision.breakdown.allocatable;
    let largest_share = |pod: &Contributor| {
        let taken = pod.charged.max(pod.measured);
        f64::max(
            taken.cpu.0 as f64 / node.cpu.0.max(1) as f64,
            taken.memory.0 as f64 / node.memory.0.max(1) as f64,
        )
    };
    all.sort_by(|left, right| largest_share(right).total_cmp(&largest_share(left)));
    all.truncate(CONTRIBUTORS);
    all
}
