//! What a replay found.

use std::fs::File;

use compact_str::CompactString;
use serde::Serialize;

use super::{
    Settings,
    rules::Rule,
    score::{Sums, Tally},
    timeline::Timeline,
    totals::Totals,
};
use crate::model::time::Moment;

pub struct NodeOutcome {
    pub name: CompactString,
    /// Empty if the node had no step in the time that is scored.
    pub tally: Tally,
    pub timeline: Timeline,
}

pub struct Outcome {
    pub(super) settings: Settings,
    pub(super) rules: Vec<Rule>,
    /// In order of name.
    pub(super) nodes: Vec<NodeOutcome>,
    pub(super) totals: Totals,
    /// Each namespace with the mean millicores and bytes that it requested but didn't use.
    pub(super) unused: Vec<(CompactString, [f64; 2])>,
    pub(super) span: (Moment, Moment),
    pub(super) rows: u64,
    /// Set if there was too little after the first day to leave it out.
    pub(super) is_short: bool,
    /// What casts doubt on the figures.
    pub(super) warnings: Vec<String>,
    /// A temporary file of CSV.
    pub offers: Option<File>,
}

/// For one rule and one resource. Shares are from 0 to 1.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Figures {
    pub offered: f64,
    /// The mean of the cluster's total, in millicores or bytes.
    pub offered_total: i64,
    /// The part of that which pods had requested.
    pub reclaimed_total: i64,
    pub overrun: f64,
    pub worst_node_overrun: f64,
    /// `None` if no node was overrun.
    pub worst_node: Option<String>,
}

impl NodeOutcome {
    /// Its mean offer as a share, and its overrun rate. `None` if it was never scored.
    pub(super) fn rates(&self, rule: usize, resource: usize) -> Option<(f64, f64)> {
        let (sums, steps) = (
            self.tally.sums.get(rule)?[resource],
            self.tally.steps as f64,
        );
        Some((sums.share / steps, sums.overruns as f64 / steps))
    }
}

impl Outcome {
    pub(super) fn figures(&self, rule: usize, resource: usize) -> Figures {
        let scored = || self.nodes.iter().filter(|node| node.tally.steps > 0);
        let sum = |of: fn(Sums) -> f64| {
            scored()
                .map(|node| of(node.tally.sums[rule][resource]))
                .sum::<f64>()
        };
        let steps = scored().map(|node| node.tally.steps).sum::<u64>() as f64;
        let rates = scored()
            .rev()
            .filter_map(|node| Some((node.rates(rule, resource)?.1, node)));
        let worst = rates
            .filter(|(rate, _)| *rate > 0.0)
            .max_by(|left, right| left.0.total_cmp(&right.0));
        Figures {
            offered: sum(|it| it.share) / steps,
            offered_total: (sum(|it| it.offered) / self.seconds()).round() as i64,
            reclaimed_total: (sum(|it| it.reclaimed) / self.seconds()).round() as i64,
            overrun: sum(|it| it.overruns as f64) / steps,
            worst_node_overrun: worst.map_or(0.0, |(rate, _)| rate),
            worst_node: worst.map(|(_, node)| node.name.to_string()),
        }
    }

    /// The mean size of a node.
    pub(super) fn node_size(&self, resource: usize) -> f64 {
        let tallies = || self.nodes.iter().map(|node| &node.tally);
        tallies().map(|it| it.size[resource]).sum::<f64>()
            / tallies().map(|it| it.seconds).sum::<f64>()
    }

    /// The length of the time that is scored.
    fn seconds(&self) -> f64 {
        let spans = self.nodes.iter().filter_map(|node| node.tally.span);
        let whole = spans.reduce(|left, right| (left.0.min(right.0), left.1.max(right.1)));
        whole.map_or(1.0, |(first, end)| end.since(first).as_secs_f64())
    }
}
