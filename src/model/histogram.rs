//! Histograms with exponential buckets, in which a sample's weight halves every day.
//!
//! The bucket edges, the half-life and the scale of stored weights are those of the Vertical Pod
//! Autoscaler, and are part of the checkpoint format.

use std::{collections::BTreeMap, marker::PhantomData, sync::LazyLock};

use super::{
    time::{DAY, Moment},
    units::{Amount, Bytes, Millicores, Share},
};

/// Enough for any amount.
const BUCKETS: usize = 512;
const GROWTH: f64 = 1.05;
/// The stored weight of the heaviest bucket.
const STORED_SCALE: f64 = 10_000.0;
/// Weights grow instead of decaying. They are scaled back after this many half-lives.
const REBASE_AFTER: f64 = 8.0;
/// A bucket at either end is dropped once it weighs less than this.
const EPSILON: f32 = 1e-4;
/// Leaves an `f32` room for more samples.
const MAX_TOTAL_WEIGHT: f64 = 1e36;

/// Where each bucket starts, in widths of the first one.
static STARTS: LazyLock<[f64; BUCKETS]> = LazyLock::new(|| {
    std::array::from_fn(|bucket| (GROWTH.powi(bucket as i32) - 1.0) / (GROWTH - 1.0))
});

pub trait Bucketed: Amount {
    const FIRST_BUCKET_WIDTH: f64;
}

impl Bucketed for Millicores {
    const FIRST_BUCKET_WIDTH: f64 = 10.0;
}

impl Bucketed for Bytes {
    const FIRST_BUCKET_WIDTH: f64 = 1e7;
}

/// Only the buckets from the lowest to the highest in use take memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram<A> {
    /// A sample at this moment has its nominal weight.
    reference: Moment,
    weights: Box<[f32]>,
    lowest: u16,
    unit: PhantomData<A>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredHistogram {
    pub reference: Option<Moment>,
    pub bucket_weights: BTreeMap<usize, u32>,
    pub total_weight: f64,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadHistogram {
    #[error("bucket {0} is out of range: the last is {last}", last = BUCKETS - 1)]
    Bucket(usize),
    #[error("the total weight {0} is negative or too large")]
    TotalWeight(f64),
}

impl<A: Bucketed> Histogram<A> {
    pub fn add(&mut self, value: A, weight: f32, at: Moment) {
        if self.weights.is_empty() || half_lives(self.reference, at) > REBASE_AFTER {
            self.rebase(at);
        }
        let grown = weight * self.growth(at);
        *self.slot(bucket_of(value)) += grown;
    }

    /// Takes back a sample that was added with the same arguments.
    pub fn remove(&mut self, value: A, weight: f32, at: Moment) {
        let grown = weight * self.growth(at);
        let slot = self.slot(bucket_of(value));
        // A checkpoint rounds weights, so a little may be left over.
        *slot = if *slot - grown > grown * 1e-3 {
            *slot - grown
        } else {
            0.0
        };
        self.trim(f32::MIN_POSITIVE);
    }

    /// Adds every sample of `other`, at `scale` times its weight.
    pub fn merge(&mut self, other: &Self, scale: f32) {
        if other.weights.is_empty() {
            return;
        }
        if self.weights.is_empty() || other.reference > self.reference {
            self.rebase(other.reference);
        }
        let scale = scale * self.growth(other.reference);
        for (bucket, weight) in other.buckets() {
            *self.slot(bucket) += weight * scale;
        }
    }

    /// The weight of all samples, in units of a sample of weight 1 that is added `at`.
    pub fn weight_at(&self, at: Moment) -> f64 {
        self.total_weight() * half_lives(at, self.reference).exp2()
    }

    /// Scales all samples down, if need be, so that they weigh at most `most` `at` that moment.
    pub fn limit_weight(&mut self, most: f32, at: Moment) {
        let scale = (f64::from(most) / self.weight_at(at)) as f32;
        if scale < 1.0 {
            self.weights.iter_mut().for_each(|weight| *weight *= scale);
        }
    }

    /// The upper edge of the first bucket at which the weight reaches `share`; 0 if empty.
    pub fn percentile(&self, share: Share) -> A {
        let threshold = share.get() * self.total_weight();
        let mut reached = 0.0;
        let found = self.buckets().find(|(_, weight)| {
            reached += f64::from(*weight);
            reached >= threshold
        });
        let edge = found.map_or(0.0, |(bucket, _)| STARTS[(bucket + 1).min(BUCKETS - 1)]);
        A::new((edge * A::FIRST_BUCKET_WIDTH) as i64)
    }

    pub fn store(&self) -> StoredHistogram {
        let heaviest = f64::from(self.weights.iter().copied().fold(0.0, f32::max));
        let scaled = self.buckets().map(|(bucket, weight)| {
            (
                bucket,
                (f64::from(weight) * STORED_SCALE / heaviest).round() as u32,
            )
        });
        StoredHistogram {
            reference: (!self.weights.is_empty()).then_some(self.reference),
            bucket_weights: scaled.filter(|(_, weight)| *weight > 0).collect(),
            total_weight: self.total_weight(),
        }
    }

    pub fn load(stored: &StoredHistogram) -> Result<Self, BadHistogram> {
        if !(0.0..=MAX_TOTAL_WEIGHT).contains(&stored.total_weight) {
            return Err(BadHistogram::TotalWeight(stored.total_weight));
        }
        let sum: f64 = stored.bucket_weights.values().copied().map(f64::from).sum();
        let mut histogram = Self {
            reference: stored.reference.unwrap_or_default(),
            ..Self::default()
        };
        for (&bucket, &weight) in &stored.bucket_weights {
            if bucket >= BUCKETS {
                return Err(BadHistogram::Bucket(bucket));
            }
            if weight > 0 {
                *histogram.slot(bucket) = (f64::from(weight) * stored.total_weight / sum) as f32;
            }
        }
        histogram.trim(f32::MIN_POSITIVE);
        Ok(histogram)
    }

    fn buckets(&self) -> impl Iterator<Item = (usize, f32)> {
        (usize::from(self.lowest)..).zip(self.weights.iter().copied())
    }

    fn total_weight(&self) -> f64 {
        self.weights
            .iter()
            .fold(0.0, |sum, weight| sum + f64::from(*weight))
    }

    fn growth(&self, at: Moment) -> f32 {
        half_lives(self.reference, at).exp2() as f32
    }

    fn rebase(&mut self, to: Moment) {
        let decay = half_lives(to, self.reference).exp2() as f32;
        self.weights.iter_mut().for_each(|weight| *weight *= decay);
        self.reference = to;
        self.trim(EPSILON);
    }

    fn slot(&mut self, bucket: usize) -> &mut f32 {
        let lowest = if self.weights.is_empty() {
            bucket
        } else {
            self.lowest.into()
        };
        let held = lowest..lowest + self.weights.len();
        if !held.contains(&bucket) {
            let start = held.start.min(bucket);
            let mut wider = vec![0.0; held.end.max(bucket + 1) - start];
            wider[held.start - start..held.end - start].copy_from_slice(&self.weights);
            (self.weights, self.lowest) = (wider.into(), start as u16);
        }
        &mut self.weights[bucket - usize::from(self.lowest)]
    }

    fn trim(&mut self, least: f32) {
        let heavy = |weight: &f32| *weight >= least;
        let start = self.weights.iter().position(heavy).unwrap_or(0);
        let end = self
            .weights
            .iter()
            .rposition(heavy)
            .map_or(0, |last| last + 1);
        if end - start < self.weights.len() {
            (self.weights, self.lowest) =
                (self.weights[start..end].into(), self.lowest + start as u16);
        }
    }
}

fn half_lives(from: Moment, to: Moment) -> f64 {
    (to.unix_millis() as f64 - from.unix_millis() as f64) / DAY.as_millis() as f64
}

pub fn bucket_of<A: Bucketed>(value: A) -> usize {
    let widths = value.get() as f64 / A::FIRST_BUCKET_WIDTH;
    STARTS
        .partition_point(|start| *start <= widths)
        .saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::{START, seeded};

    const P90: Share = Share::clamped(0.9);

    /// Millicores, and minutes after the start.
    type Samples = Vec<(i64, u64)>;

    fn samples() -> impl Strategy<Value = Samples> {
        prop::collection::vec((0..200_000i64, 0..30 * 1440u64), 1..200)
    }

    fn filled(samples: &[(i64, u64)]) -> Histogram<Millicores> {
        let mut histogram = Histogram::default();
        for &(value, minutes) in samples {
            histogram.add(
                Millicores(value),
                0.1,
                START + Duration::from_secs(60 * minutes),
            );
        }
        histogram
    }

    /// The weighted percentile of the samples themselves.
    fn exact(samples: &[(i64, u64)], share: f64) -> i64 {
        let mut sorted: Vec<_> = samples
            .iter()
            .map(|&(value, minutes)| (value, (minutes as f64 / 1440.0).exp2()))
            .collect();
        sorted.sort_by_key(|(value, _)| *value);
        let mut left = share * sorted.iter().map(|(_, weight)| weight).sum::<f64>();
        let reached = sorted.iter().find(|(_, weight)| {
            left -= weight;
            left <= 0.0
        });
        reached.unwrap().0
    }

    /// At least the true percentile and at most a bucket above it, give or take `slack` in rank.
    fn is_close(
        histogram: &Histogram<Millicores>,
        samples: &[(i64, u64)],
        share: f64,
        slack: f64,
    ) -> bool {
        let highest = exact(samples, share + slack) as f64 * 1.05 + 10.0;
        (exact(samples, share - slack)..=highest as i64)
            .contains(&histogram.percentile(Share::clamped(share)).0)
    }

    #[test]
    fn a_percentile_is_the_upper_edge_of_its_bucket() {
        assert_eq!(filled(&[]).percentile(P90), Millicores(0));
        // 10 * (1.05^n - 1) / 0.05 for n = 1, 2, 37 and 175.
        for (value, edge) in [
            (0, 10),
            (9, 10),
            (10, 20),
            (1000, 1016),
            (1_000_000, 1_021_109),
        ] {
            assert_eq!(
                filled(&[(value, 0)]).percentile(P90),
                Millicores(edge),
                "{value}"
            );
        }
    }

    #[test]
    fn no_amount_is_too_large_to_be_charged() {
        for bytes in [12 << 40, 1 << 60, i64::MAX] {
            let mut histogram = Histogram::default();
            histogram.add(Bytes(bytes), 1.0, START);
            assert!(
                (bytes..=bytes.saturating_add(bytes / 19)).contains(&histogram.percentile(P90).0)
            );
        }
    }

    #[test]
    fn an_old_peak_is_outweighed_after_four_days() {
        assert_eq!(
            filled(&[(1000, 0), (0, 3 * 1440)]).percentile(P90),
            Millicores(1016)
        );
        assert_eq!(
            filled(&[(1000, 0), (0, 4 * 1440)]).percentile(P90),
            Millicores(10)
        );
    }

    #[test]
    fn years_of_samples_neither_overflow_nor_keep_old_buckets() {
        let days: Samples = (0..2000)
            .map(|day| (if day < 1000 { 50_000 } else { 1000 }, day * 1440))
            .collect();
        let histogram = filled(&days);
        assert_eq!(
            (histogram.percentile(P90), histogram.weights.len()),
            (Millicores(1016), 1)
        );
    }

    #[test]
    fn a_stored_histogram_is_checked() {
        let load = |bucket, total_weight| {
            let stored = StoredHistogram {
                reference: None,
                bucket_weights: [(bucket, 1)].into(),
                total_weight,
            };
            Histogram::<Bytes>::load(&stored).map(drop)
        };
        assert_eq!(load(511, 1.0), Ok(()));
        assert_eq!(load(512, 1.0), Err(BadHistogram::Bucket(512)));
        assert_eq!(load(0, -1.0), Err(BadHistogram::TotalWeight(-1.0)));
        assert_eq!(load(0, 1e300), Err(BadHistogram::TotalWeight(1e300)));
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn percentiles_follow_the_decayed_samples(samples in samples(), share in 0.05..0.95) {
            prop_assert!(is_close(&filled(&samples), &samples, share, 0.005));
        }

        #[test]
        fn merging_equals_adding(left in samples(), right in samples(), share in 0.05..0.95) {
            let mut merged = filled(&left);
            merged.merge(&filled(&right), 1.0);
            prop_assert!(is_close(&merged, &[left, right].concat(), share, 0.005));
        }

        #[test]
        fn storing_keeps_percentiles_and_settles(samples in samples(), share in 0.05..0.95) {
            let stored = filled(&samples).store();
            let loaded = Histogram::load(&stored).unwrap();
            prop_assert!(is_close(&loaded, &samples, share, 0.01));
            prop_assert_eq!(loaded.store().bucket_weights, stored.bucket_weights);
        }
    }
}
