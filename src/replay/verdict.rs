//! The answer of a replay in plain sentences, with the setting to use.

use serde::Serialize;

use super::{
    each,
    outcome::Outcome,
    rules::{CALIBRATED, PERCENTILE},
    totals::RELIABILITY,
};
use crate::model::{tuning::OfferPolicy, units::Bytes};

pub const UNUSED_COLUMNS: [&str; 3] = ["Namespace", "Unused CPU", "Unused memory"];
const NAMESPACES_SHOWN: usize = 5;
const HOURS_IN_A_MONTH: f64 = 730.0;
/// Millicores in a core, and bytes in a GiB.
const PRICED_UNITS: [f64; 2] = [1000.0, (1u64 << 30) as f64];
/// A policy holds the risks if it is overrun at most this many times as often as they say.
const RISK_TOLERANCE: f64 = 2.0;

/// Amounts are in millicores and bytes.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    /// The one to use, which all that follows is about.
    policy: OfferPolicy,
    reliably_reclaimed: Pair,
    nodes_worth: Pair,
    #[serde(skip_serializing_if = "Option::is_none")]
    jobs: Option<Jobs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    worth_per_month: Option<f64>,
    pub most_unused: Vec<Unused>,
    pub sentences: Vec<String>,
    /// YAML.
    pub colocation_policy: String,
}

#[derive(Clone, Copy, Serialize)]
struct Pair {
    cpu: f64,
    memory: f64,
}

#[derive(Serialize)]
struct Jobs {
    mean: f64,
    reliable: f64,
}

#[derive(Serialize)]
pub struct Unused {
    namespace: String,
    #[serde(flatten)]
    amounts: Pair,
}

impl From<[f64; 2]> for Pair {
    fn from([cpu, memory]: [f64; 2]) -> Self {
        Self { cpu, memory }
    }
}

/// Millicores (0) or bytes (1), for people.
pub fn amount(resource: usize, units: f64) -> String {
    match resource {
        0 => format!("{:.1} cores", units / 1000.0),
        _ => Bytes(units as i64).to_string(),
    }
}

fn both([cpu, memory]: [f64; 2]) -> String {
    format!("{} and {}", amount(0, cpu), amount(1, memory))
}

impl Verdict {
    /// A row of [`UNUSED_COLUMNS`] for each namespace.
    pub fn unused_table(&self) -> impl Iterator<Item = [String; 3]> {
        self.most_unused
            .iter()
            .map(|Unused { namespace, amounts }| {
                [
                    namespace.escape_debug().to_string(),
                    amount(0, amounts.cpu),
                    amount(1, amounts.memory),
                ]
            })
    }
}

impl Outcome {
    pub(super) fn verdict(&self) -> Verdict {
        let rule = self.best_rule();
        let (policy, percent) = (OfferPolicy::ALL[rule], 100.0 * RELIABILITY);
        let reclaimed = self.reclaimed(rule);
        let reliable = [0, 1].map(|resource| self.totals.mean_and_reliable(rule, resource).1);
        let [cpu, memory] = self.in_nodes(reclaimed);
        let mut sentences = vec![
            format!(
                "headroom would reclaim {} of memory that pods request but don't use: {cpu:.1} nodes' worth of CPU and {memory:.1} of memory.",
                both(reclaimed)
            ),
            format!(
                "{percent}% of the time, at least {} are there.",
                both(reliable)
            ),
        ];
        let jobs = self.settings.job.map(|job| {
            let (mean, reliable) = self.totals.mean_and_reliable(rule, 2);
            let size = both(each(job));
            sentences.push(format!("{mean:.1} jobs of {size} fit into the offers on average, and {reliable} for {percent}% of the time."));
            Jobs { mean, reliable }
        });
        let priced = |resource: usize| {
            Some(self.settings.prices[resource]? * reclaimed[resource] / PRICED_UNITS[resource])
        };
        let worth_per_month = (0..2)
            .filter_map(priced)
            .reduce(|sum, it| sum + it)
            .map(|it| it * HOURS_IN_A_MONTH);
        sentences.extend(worth_per_month.map(|worth| {
            format!("At your prices, what is reclaimed is worth {worth:.2} a month.")
        }));
        sentences.extend([self.advice(rule), "To use it, apply this:".into()]);
        Verdict {
            policy,
            reliably_reclaimed: reliable.into(),
            nodes_worth: [cpu, memory].into(),
            jobs,
            worth_per_month,
            most_unused: self.most_unused(),
            sentences,
            colocation_policy: self.colocation_policy(policy),
        }
    }

    fn reclaimed(&self, rule: usize) -> [f64; 2] {
        [0, 1].map(|resource| self.figures(rule, resource).reclaimed_total as f64)
    }

    fn in_nodes(&self, amounts: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|resource| amounts[resource] / self.node_size(resource))
    }

    /// How many times as often as its risk the worse of the two resources was overrun.
    fn excess(&self, rule: usize) -> f64 {
        let excess = |resource| {
            self.figures(rule, resource).overrun / self.rules[CALIBRATED].setting(resource).1
        };
        excess(0).max(excess(1))
    }

    /// Of the policies that hold the risks, the one that reclaims most; failing that, the safer.
    fn best_rule(&self) -> usize {
        let score = |rule| {
            let reclaimed: f64 = self.in_nodes(self.reclaimed(rule)).iter().sum();
            (-self.excess(rule).max(RISK_TOLERANCE), reclaimed)
        };
        if !self.is_short && score(CALIBRATED) > score(PERCENTILE) {
            CALIBRATED
        } else {
            PERCENTILE
        }
    }

    fn advice(&self, rule: usize) -> String {
        if self.is_short {
            return "Keep the default policy, percentile: a day of usage is too little to choose by.".into();
        }
        let rates = |rule| {
            let [cpu, memory] = [0, 1].map(|resource| 100.0 * self.figures(rule, resource).overrun);
            format!("{cpu:.2}% of the time on CPU and {memory:.2}% on memory")
        };
        let (advice, other, rival) = match rule {
            CALIBRATED => (
                "Use the calibrated policy",
                "The default, percentile,",
                PERCENTILE,
            ),
            _ => (
                "Keep the default policy, percentile",
                "The calibrated policy",
                CALIBRATED,
            ),
        };
        let caveat = if self.excess(rule) > RISK_TOLERANCE {
            " Neither holds the risks on this usage, so offer less to be safe."
        } else {
            ""
        };
        format!(
            "{advice}: a job that took a whole offer would be squeezed {}. {other} reclaims {}, with {}.{caveat}",
            rates(rule),
            both(self.reclaimed(rival)),
            rates(rival)
        )
    }

    fn most_unused(&self) -> Vec<Unused> {
        let nodes = |amounts| self.in_nodes(amounts).iter().sum::<f64>();
        let mut all: Vec<_> = self
            .unused
            .iter()
            .filter(|(_, it)| nodes(*it) > 0.0)
            .collect();
        all.sort_by(|left, right| nodes(right.1).total_cmp(&nodes(left.1)));
        let unused = |(namespace, amounts): &(_, [f64; 2])| Unused {
            namespace: format!("{namespace}"),
            amounts: amounts.map(f64::round).into(),
        };
        all.into_iter().take(NAMESPACES_SHOWN).map(unused).collect()
    }

    /// The settings of this replay that a ColocationPolicy can hold.
    fn colocation_policy(&self, policy: OfferPolicy) -> String {
        let tuning = &self.settings.tuning;
        let margin = match policy {
            OfferPolicy::Percentile => format!("overhead: {}", tuning.overhead.get()),
            OfferPolicy::Calibrated => format!(
                "cpuRisk: {}\n  memoryRisk: {}",
                tuning.risks.cpu.get(),
                tuning.risks.memory.get()
            ),
        };
        format!(
            "apiVersion: colocation.openfuyao.com/v1alpha1
kind: ColocationPolicy
metadata:
  name: from-replay
spec:
  policy: {}
  {margin}
  cpuPercentile: {}
  memoryPercentile: {}
  agent: {{cpuTarget: {}, memoryWatermark: {}}}
",
            policy.as_str(),
            tuning.percentiles.cpu.get(),
            tuning.percentiles.memory.get(),
            tuning.limits.cpu_target.get(),
            tuning.limits.memory_watermark.get(),
        )
    }
}
