//! Learns, for one resource of one node, how much to hold back for the next hour.
//!
//! It keeps several *bases*, each a guess at the next hour's peak, and for each a decaying count
//! of how often the real peak exceeded it, and by how much. A quantile of that is the margin that
//! the base needs for a given risk. At equal risk, the base that holds back least is the best.
//!
//! Every amount is a share of the node's allocatable.

use std::sync::LazyLock;

use crate::model::units::Risk;

// The bases, the edges and the hours are part of the stored format.
pub const BASES: usize = 5;
pub const EDGES: usize = 24;
pub const HOURS: usize = 24;
const FIRST_EDGE: f32 = 0.004;
const EDGE_GROWTH: f32 = 1.27;

// What is left after one scored forecast, of which there are 288 a day.
/// A half-life of five days.
pub const EVIDENCE_DECAY: f32 = 0.999_518_8;
/// A half-life of one day.
const BASE_DECAY: f32 = 0.997_596;
/// Four fifths after a day, in which each hour has twelve scored forecasts.
const RISE_DECAY: f32 = 0.981_6;

/// One surprise is assumed beyond those seen. Like a real one, it spoils an hour of forecasts.
pub const UNSEEN_FORECASTS: f32 = 12.0;
/// Its size is exponential with this mean.
const UNSEEN_SIZE: f32 = 0.012;
/// A quantile that rests on n overruns is uncertain by this many lengths of the tail, over the
/// square root of n + 1. That much is added to it.
const UNCERTAINTY: f32 = 0.8;
const FEEDBACK_GAIN: f32 = 0.001;
/// Feedback may aim at a twentieth of the risk, but at no more than 1.5 times it.
pub const FEEDBACK_RANGE: (f32, f32) = (-3.0, 0.4);

static EDGE: LazyLock<[f32; EDGES]> =
    LazyLock::new(|| std::array::from_fn(|edge| FIRST_EDGE * EDGE_GROWTH.powi(edge as i32)));
static UNSEEN: LazyLock<[f32; EDGES]> =
    LazyLock::new(|| EDGE.map(|edge| UNSEEN_FORECASTS * (-edge / UNSEEN_SIZE).exp()));

/// What is known when a forecast is made. Both peaks include the charge for pods in warm-up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signals {
    /// The peak of the last five minutes.
    pub recent: f32,
    pub last_hour: f32,
    /// The sum of the percentile estimates.
    pub estimated: f32,
    /// Of the day, in UTC.
    pub hour: u8,
    /// The learner's [rise](Learner::rise_after) for that hour. It is noted, since by the time of
    /// the scoring it may already include the very peak that it should have foretold.
    pub rise: f32,
}

impl Signals {
    fn bases(self) -> [f32; BASES] {
        let idle = (self.estimated - self.last_hour).max(0.0);
        [
            // Smooth load.
            self.recent,
            // Load with a daily rhythm.
            self.recent + self.rise,
            // Bursty load, of which a part, or all, may wake at once.
            self.last_hour + idle / 3.0,
            self.last_hour + idle * 2.0 / 3.0,
            self.last_hour + idle,
        ]
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Forecast {
    pub base: f32,
    pub margin: f32,
}

impl Forecast {
    /// Moves `weight` of the way to `other`.
    pub fn towards(self, other: Self, weight: f32) -> Self {
        Self {
            base: self.base + (other.base - self.base) * weight,
            margin: self.margin + (other.margin - self.margin) * weight,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Learner {
    /// The decayed number of scored forecasts.
    pub(super) evidence: f32,
    /// How many of those exceeded each base by more than each edge.
    pub(super) exceeded: [[f32; EDGES]; BASES],
    /// The decayed mean of each base.
    pub(super) mean_bases: [f32; BASES],
    /// The decayed largest rise that followed each hour of the day.
    pub(super) rises: [f32; HOURS],
    /// The logarithm of the factor by which misses and hits have moved the risk aimed at.
    pub(super) feedback: f32,
}

impl Learner {
    pub fn forecast(&self, signals: Signals, risk: Risk) -> Forecast {
        let margins = (self.exceeded.each_ref()).map(|counts| self.margin(counts, risk));
        // By the mean base: taking whichever is lowest just now would add up their risks.
        let cost = |base: &usize| self.mean_bases[*base] + margins[*base];
        let best = (0..BASES).min_by(|left, right| cost(left).total_cmp(&cost(right)));
        let best = best.unwrap_or_default();
        Forecast {
            base: signals.bases()[best],
            margin: margins[best],
        }
    }

    /// The margin that meets `risk`, moved by the feedback, with its own uncertainty on top.
    fn margin(&self, counts: &[f32; EDGES], risk: Risk) -> f32 {
        let (risk, forecasts) = (risk.get() as f32, self.evidence + UNSEEN_FORECASTS);
        let quantile = |allowed| quantile(&*EDGE, |edge| counts[edge] + UNSEEN[edge], allowed);
        let margin = quantile(risk * forecasts * self.feedback.exp());
        let tail = margin - quantile(risk.sqrt() * forecasts);
        margin + UNCERTAINTY / (risk * forecasts + 1.0).sqrt() * tail.max(0.0)
    }

    /// Takes in the `peak` of the hour after `signals`, and whether it `missed`: exceeded the forecast.
    pub fn learn(&mut self, signals: Signals, peak: f32, missed: bool, risk: Risk) {
        self.evidence = self.evidence * EVIDENCE_DECAY + 1.0;
        let share_of_mean = (1.0 - BASE_DECAY).max(1.0 / self.evidence);
        for (index, base) in signals.bases().into_iter().enumerate() {
            self.mean_bases[index] += (base - self.mean_bases[index]) * share_of_mean;
            for (count, edge) in self.exceeded[index].iter_mut().zip(*EDGE) {
                *count = *count * EVIDENCE_DECAY + f32::from(peak - base > edge);
            }
        }
        let rise = &mut self.rises[usize::from(signals.hour)];
        *rise = (*rise * RISE_DECAY).max(peak - signals.recent);

        let risk = risk.get() as f32;
        let step = FEEDBACK_GAIN * (risk - f32::from(missed)) / risk.sqrt();
        self.feedback =
            (self.feedback * EVIDENCE_DECAY + step).clamp(FEEDBACK_RANGE.0, FEEDBACK_RANGE.1);
    }

    pub fn rise_after(&self, hour: u8) -> f32 {
        self.rises[usize::from(hour)]
    }
}

/// The excess that only `allowed` forecasts exceeded. `count` says how many exceeded each of `edges`.
pub fn quantile(edges: &[f32], count: impl Fn(usize) -> f32, allowed: f32) -> f32 {
    match (0..edges.len()).find(|edge| count(*edge) <= allowed) {
        None => edges[edges.len() - 1].max(1.0),
        Some(0) => edges[0],
        Some(edge) => {
            let part = (count(edge - 1) - allowed) / (count(edge - 1) - count(edge));
            edges[edge - 1] + (edges[edge] - edges[edge - 1]) * part
        }
    }
}
