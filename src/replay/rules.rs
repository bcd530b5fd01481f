//! The ways of making an offer that a replay compares.

use std::{collections::VecDeque, time::Duration};

use super::Settings;
use crate::model::{
    breakdown::Breakdown,
    calibration::Pool,
    node::Node,
    offer::Offer,
    time::Moment,
    tuning::{OfferPolicy, Risks, Tuning},
    units::{Bytes, Millicores, Resources, Risk, Share},
};

/// The places of the first rules, which have the settings that were asked for.
pub const PERCENTILE: usize = 0;
pub const CALIBRATED: usize = 1;
pub const KOORDINATOR: usize = 2;

const KOORDINATOR_DEFAULT: [f64; 2] = [0.6, 0.65];
const KOORDINATOR_WINDOW: Duration = Duration::from_mins(5);

#[derive(Clone, Copy)]
pub enum Rule {
    Ours(Tuning),
    /// A share of the node's CPU and of its memory, less the mean usage.
    Koordinator([f64; 2]),
}

impl Rule {
    /// The report adds other settings of each, for its curves.
    pub fn all(settings: &Settings) -> Vec<Self> {
        let tuning = settings.tuning;
        let percentile = |overhead| {
            Self::Ours(Tuning {
                policy: OfferPolicy::Percentile,
                overhead: Share::clamped(overhead),
                ..tuning
            })
        };
        let calibrated = |factor: f64| {
            let scaled = |risk: Risk| Risk::clamped(risk.get() * factor);
            Self::Ours(Tuning {
                policy: OfferPolicy::Calibrated,
                risks: Risks {
                    cpu: scaled(tuning.risks.cpu),
                    memory: scaled(tuning.risks.memory),
                },
                ..tuning
            })
        };
        let mut rules = vec![
            percentile(tuning.overhead.get()),
            calibrated(1.0),
            Self::Koordinator(KOORDINATOR_DEFAULT),
        ];
        if settings.report {
            rules.extend([0.0, 0.15, 0.2, 0.3].map(percentile));
            rules.extend([0.1, 0.3, 3.0, 10.0].map(calibrated));
            rules.extend([0.5, 0.7, 0.8, 0.85, 0.9].map(|share| Self::Koordinator([share; 2])));
        }
        rules
    }

    pub fn place_of(policy: OfferPolicy) -> usize {
        match policy {
            OfferPolicy::Percentile => PERCENTILE,
            OfferPolicy::Calibrated => CALIBRATED,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Ours(tuning) => tuning.policy.as_str(),
            Self::Koordinator(_) => "koordinator",
        }
    }

    /// The number that a user chooses for CPU (0) or memory (1), and what it is called.
    pub fn setting(&self, resource: usize) -> (&'static str, f64) {
        match self {
            Self::Ours(tuning) if tuning.policy == OfferPolicy::Calibrated => {
                let Risks { cpu, memory } = tuning.risks;
                ("risk", [cpu, memory][resource].get())
            }
            Self::Ours(tuning) => ("overhead", tuning.overhead.get()),
            Self::Koordinator(shares) => ("threshold", shares[resource]),
        }
    }
}

/// What one rule remembers about one node.
#[derive(Default)]
pub struct Memory {
    offer: Offer,
    recent: VecDeque<(Moment, Resources)>,
}

impl Memory {
    /// The offer once `node` has recorded the report made `at`, which `sums` adds up.
    pub fn offer(
        &mut self,
        rule: &Rule,
        pool: &mut Pool,
        node: &Node,
        sums: &Breakdown,
        at: Moment,
    ) -> Resources {
        match rule {
            Rule::Ours(tuning) => {
                if tuning.policy == OfferPolicy::Calibrated {
                    self.offer.calibrate(at, sums, pool, tuning);
                }
                let decision = node.decide_for(&self.offer, pool, tuning, at);
                let offer = decision.and_then(|decision| decision.offer);
                self.offer.publish(offer);
                offer.unwrap_or_default()
            }
            Rule::Koordinator(shares) => {
                let [cpu, memory] = shares.map(Share::clamped);
                let size = sums.allocatable;
                Resources::new(cpu.of(size.cpu), memory.of(size.memory))
                    .saturating_sub(self.mean_usage(sums.used(), at))
            }
        }
    }

    fn mean_usage(&mut self, used: Resources, at: Moment) -> Resources {
        self.recent
            .retain(|(then, _)| at.since(*then) < KOORDINATOR_WINDOW);
        self.recent.push_back((at, used));
        let total: Resources = self.recent.iter().map(|(_, used)| *used).sum();
        let count = self.recent.len() as i64;
        Resources::new(
            Millicores(total.cpu.0 / count),
            Bytes(total.memory.0 / count),
        )
    }
}
