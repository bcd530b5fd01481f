//! The metrics of offers.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use prometheus::Histogram;

use super::recommendation::Recommendation;
use crate::{
    model::{
        calibration::Overruns,
        pod::Pod,
        qos::Class,
        reason::{Protection, Reason},
        state::NodeName,
        units::Resources,
    },
    runtime::{
        metrics::Metrics,
        snapshot::{Series, Snapshot},
    },
};

const CLUSTER_TERMS: [&str; 11] = [
    "allocatable",
    "overhead",
    "past_limits",
    "hls_requests",
    "demand",
    "measured",
    "system_excess",
    "offer",
    "be_requests",
    "be_measured",
    "other_policy_offer",
];
/// Few, since each is two series for every node.
const NODE_TERMS: [&str; 3] = ["offer", "measured", "other_policy_offer"];

type Fill = Box<dyn Fn(&Overview, &mut Series<'_>) + Send + Sync>;

pub struct OfferMetrics {
    pub pass_seconds: Histogram,
    overview: Arc<Mutex<Overview>>,
}

/// What the last pass saw. Empty on a standby, so that sums over replicas count nothing twice.
#[derive(Default)]
pub struct Overview {
    nodes: Vec<(NodeName, [Resources; NODE_TERMS.len()], Overruns)>,
    totals: Option<[Resources; CLUSTER_TERMS.len()]>,
    counts: HashMap<(Reason, Protection), u32>,
}

impl Overview {
    pub fn add(&mut self, name: &NodeName, wanted: &Recommendation<'_>) {
        let (node, sums) = (wanted.node, &wanted.decision.breakdown);
        let offer = node.offer().published().amounts().unwrap_or_default();
        let be_measured = node
            .pods()
            .iter()
            .filter(|pod| pod.class == Class::BestEffort)
            .map(Pod::latest)
            .sum();
        let terms = [
            sums.allocatable,
            sums.margin(),
            sums.past_limits(),
            sums.hls_requests,
            sums.demand(),
            sums.measured,
            sums.system_excess,
            offer,
            sums.be_requests,
            be_measured,
            sums.other_room(),
        ];
        self.totals
            .get_or_insert_default()
            .iter_mut()
            .zip(terms)
            .for_each(|(total, term)| *total += term);
        self.nodes.push((
            name.clone(),
            [offer, sums.measured, sums.other_room()],
            node.offer().overruns(),
        ));
        *self
            .counts
            .entry((wanted.decision.reason, node.protection))
            .or_default() += 1;
    }
}

impl OfferMetrics {
    pub fn register(registry: &Metrics) -> prometheus::Result<Self> {
        let overview = Arc::<Mutex<Overview>>::default();
        let gauges = |name: &str, help, labels, fill: Fill| {
            let overview = overview.clone();
            registry.register(Snapshot::gauges(name, help, labels, move |gauges| {
                fill(&overview.lock(), gauges)
            })?)
        };
        let cores: fn(&Resources) -> f64 = |amounts| amounts.cpu.cores();
        for (unit, value) in [
            ("cpu_cores", cores),
            ("memory_bytes", |amounts| amounts.memory.0 as f64),
        ] {
            let fill = move |overview: &Overview, gauges: &mut Series<'_>| {
                for (term, total) in CLUSTER_TERMS.iter().zip(overview.totals.iter().flatten()) {
                    gauges.add(&[term], value(total));
                }
            };
            gauges(
                &format!("headroom_cluster_{unit}"),
                "The terms of the offers, summed over nodes.",
                &["term"],
                Box::new(fill),
            )?;
            let fill = move |overview: &Overview, gauges: &mut Series<'_>| {
                for (node, terms, _) in &overview.nodes {
                    for (term, amounts) in NODE_TERMS.iter().zip(terms) {
                        gauges.add(&[node, term], value(amounts));
                    }
                }
            };
            gauges(
                &format!("headroom_node_{unit}"),
                "Each node's offer, measured usage, and what the other policy would offer.",
                &["node", "term"],
                Box::new(fill),
            )?;
        }
        let fill = |overview: &Overview, gauges: &mut Series<'_>| {
            for ((reason, protection), count) in &overview.counts {
                gauges.add(
                    &[&format!("{reason:?}"), &format!("{protection:?}")],
                    (*count).into(),
                );
            }
        };
        gauges(
            "headroom_nodes",
            "Nodes, by the reason for their offer.",
            &["reason", "protection"],
            Box::new(fill),
        )?;

        let fill = |overview: &Overview, gauges: &mut Series<'_>| {
            for (node, _, overruns) in &overview.nodes {
                for (resource, ratio) in Resources::NAMES
                    .iter()
                    .zip(overruns.ratios().into_iter().flatten())
                {
                    gauges.add(&[node, resource], ratio);
                }
            }
        };
        gauges(
            "headroom_node_overrun_ratio",
            "The share of each node's offers that were overrun in the last one to two weeks.",
            &["node", "resource"],
            Box::new(fill),
        )?;

        Ok(Self {
            pass_seconds: registry.seconds(
                "headroom_recommender_pass_duration_seconds",
                "Time to decide every node's offer.",
            )?,
            overview,
        })
    }

    pub fn show(&self, overview: Overview) {
        *self.overview.lock() = overview;
    }
}
