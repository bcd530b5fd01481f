//! What the whole cluster learns, for nodes that know too little about their present pods.
//!
//! Each node makes a [`Guess`] from what its pods' workloads are known to do. The pool counts by how
//! many scales the real peaks exceeded the bases. A quantile of that, times a node's scale, is the
//! margin that the node needs.

use std::sync::LazyLock;

use super::learner::{EVIDENCE_DECAY, Forecast, UNSEEN_FORECASTS, quantile};
use crate::model::units::Risk;

// The edges, and how a guess is made, are part of the stored format.
pub const EDGES: usize = 32;
const FIRST_EDGE: f32 = 0.1;
const EDGE_GROWTH: f32 = 1.22;
/// The part of what pods are below their estimates that the base expects to wake.
const WAKING: f32 = 0.75;
// The scale's parts: of the pods' hourly rise, of the room for new pods, and of the node.
const OF_RISE: f32 = 0.4;
const OF_UNREQUESTED: f32 = 0.1;
const OF_NODE: f32 = 0.03;
/// The mean size of the one assumed surprise, which is about that of a node's own.
const UNSEEN_SCALES: f32 = 0.1;
/// A quantile that rests on n overruns is uncertain by this many times its distance to that of
/// `NEARBY_RISK` times the risk, over the square root of n + 1. So a tail that ends costs little.
const UNCERTAINTY: f32 = 1.6;
const NEARBY_RISK: f32 = 3.0;

/// Times the root of the risk: the rarer misses are, the less their number says.
const FEEDBACK_GAIN: f64 = 25.0;
/// Feedback may aim at a seventh of the risk, but at no more than twice it.
const FEEDBACK_RANGE: (f64, f64) = (-2.0, 0.7);
/// Three surprises' worth of misses are assumed to have come as expected.
const FEEDBACK_PRIOR: f64 = 36.0;

static EDGE: LazyLock<[f32; EDGES]> =
    LazyLock::new(|| std::array::from_fn(|edge| FIRST_EDGE * EDGE_GROWTH.powi(edge as i32)));
static UNSEEN: LazyLock<[f32; EDGES]> =
    LazyLock::new(|| EDGE.map(|edge| UNSEEN_FORECASTS * (-edge / UNSEEN_SCALES).exp()));

/// The next hour's peak, and how far off that may be. Every amount is a share of the node.
#[derive(Clone, Copy, Debug, Default)]
pub struct Guess {
    base: f32,
    scale: f32,
}

impl Guess {
    pub fn new(recent: f32, idle: f32, rise: f32, unrequested: f32) -> Self {
        Self {
            base: recent + WAKING * idle,
            scale: OF_RISE * rise + OF_UNREQUESTED * unrequested + OF_NODE,
        }
    }
}

/// For one resource. Its counts are decayed, and too large for `f32`s to count on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tail {
    pub(super) evidence: f64,
    /// How many peaks exceeded their base by more than each edge.
    pub(super) exceeded: [f64; EDGES],
    /// The misses that the risks allowed, and those that happened, as far as they were the pool's.
    pub(super) allowed: f64,
    pub(super) missed: f64,
}

impl Tail {
    pub fn forecast(&self, guess: Guess, risk: Risk) -> Forecast {
        let spared = (self.allowed - self.missed) / (self.allowed + FEEDBACK_PRIOR);
        let feedback =
            (FEEDBACK_GAIN * risk.get().sqrt() * spared).clamp(FEEDBACK_RANGE.0, FEEDBACK_RANGE.1);
        let count = |edge: usize| self.exceeded[edge] as f32 + UNSEEN[edge];
        let overruns = risk.get() as f32 * (self.evidence as f32 + UNSEEN_FORECASTS);
        let [aimed, nearby] = [feedback.exp() as f32, NEARBY_RISK]
            .map(|times| quantile(&*EDGE, count, overruns * times));
        let scales = aimed + UNCERTAINTY / (overruns + 1.0).sqrt() * (aimed - nearby).max(0.0);
        Forecast {
            base: guess.base,
            margin: (scales * guess.scale).min(1.0),
        }
    }

    /// Takes in the `peak` of the hour after `guess`. `weight` is the pool's part in the forecast
    /// that was made, and `missed` whether the peak exceeded that.
    pub fn learn(&mut self, guess: Guess, peak: f32, weight: f32, missed: bool, risk: Risk) {
        self.evidence += 1.0;
        for (count, edge) in self.exceeded.iter_mut().zip(*EDGE) {
            *count += f64::from(peak - guess.base > edge * guess.scale);
        }
        self.allowed += f64::from(weight) * risk.get();
        self.missed += f64::from(weight) * f64::from(missed);
    }

    pub(super) fn counts_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        [&mut self.evidence, &mut self.allowed, &mut self.missed]
            .into_iter()
            .chain(&mut self.exceeded)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pool {
    /// For CPU, then memory.
    pub(super) tails: [Tail; 2],
    /// In how many periods of five minutes it has learned, and the number of the last.
    pub(super) periods: u64,
    pub(super) last_period: i64,
}

impl Pool {
    /// Decays the counts once for each period in which any node teaches it.
    pub(super) fn advance_to(&mut self, period: i64) {
        if period > self.last_period {
            (self.periods, self.last_period) = (self.periods.saturating_add(1), period);
            let counts = self.tails.iter_mut().flat_map(Tail::counts_mut);
            counts.for_each(|count| *count *= f64::from(EVIDENCE_DECAY));
        }
    }

    /// Takes over what an earlier leader saved, unless this pool has learned for longer.
    pub fn restore(&mut self, saved: Self) {
        if saved.periods > self.periods {
            // Its clock may have been ahead.
            *self = Self {
                last_period: 0,
                ..saved
            };
        }
    }
}
