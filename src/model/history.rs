//! What one container has used: every CPU sample, and each day's memory peak.

use std::{iter, time::Duration};

use super::{
    histogram::Histogram,
    time::{DAY, Moment},
    tuning::Percentiles,
    units::{Bytes, Millicores, Resources},
    volatility::Volatility,
};

// Both weights are part of the checkpoint format.
const CPU_SAMPLE_WEIGHT: f32 = 0.1;
const MEMORY_PEAK_WEIGHT: f32 = 1.0;

/// A history without a sample for this long is forgotten.
pub const RETENTION: Duration = DAY.saturating_mul(8);
/// After a longer gap, a new sample can soon outweigh all earlier ones, so warm-up begins again.
const LONGEST_WARM_GAP: Duration = DAY;
/// Leaves room for a nightly job that runs late.
const LONGEST_HEAD_START_GAP: Duration = Duration::from_hours(36);
/// After this long, inherited CPU samples weigh too little to hide a container's own.
const OWN_CPU_KEPT: Duration = DAY.saturating_mul(3);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    pub cpu: Histogram<Millicores>,
    /// The part of `cpu` that is not inherited, while the rest could outweigh it.
    pub own_cpu: Option<Box<Histogram<Millicores>>>,
    pub memory: Histogram<Bytes>,
    /// Already in `memory`, where a higher sample replaces it until its window ends.
    pub open_peak: Option<Peak>,
    /// The container's own samples. `None` if all that it has is inherited.
    pub span: Option<Span>,
    pub volatility: Volatility,
    /// For how long its workload had been watched before it. That counts towards its warm-up.
    pub head_start: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peak {
    pub bytes: Bytes,
    pub window_end: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub first: Moment,
    pub last: Moment,
    pub samples: u64,
}

impl History {
    /// The pooled usage of `relatives`, weighing as much as one of them. By itself it ends no warm-up.
    pub fn inherited(relatives: &[&Self]) -> Self {
        let mut history = Self {
            own_cpu: Some(Box::default()),
            volatility: Volatility::inherited(relatives.iter().map(|it| it.volatility)),
            ..Self::default()
        };
        for relative in relatives {
            history.merge_histograms(relative, 1.0 / relatives.len() as f32);
        }
        history
    }

    /// Ignores a sample that is no newer than the last, so that none counts twice.
    pub fn record(&mut self, at: Moment, usage: Resources) {
        if self.last_sample() >= Some(at) {
            return;
        }
        let unbroken = self
            .span
            .filter(|span| at.since(span.last) <= LONGEST_WARM_GAP);
        if unbroken != self.span {
            self.head_start = Duration::ZERO;
        }
        self.volatility.record(at, usage);
        let first = unbroken.map_or(at, |span| span.first);
        let samples = self.span.map_or(0, |span| span.samples).saturating_add(1);
        self.span = Some(Span {
            first,
            last: at,
            samples,
        });

        self.own_cpu.take_if(|_| at.since(first) > OWN_CPU_KEPT);
        for histogram in iter::once(&mut self.cpu).chain(self.own_cpu.as_deref_mut()) {
            histogram.add(usage.cpu, CPU_SAMPLE_WEIGHT, at);
        }

        let window_end = match self.open_peak {
            Some(peak) if at >= peak.window_end => {
                let days_passed = at.since(peak.window_end).as_secs() / DAY.as_secs() + 1;
                peak.window_end + Duration::from_secs(days_passed * DAY.as_secs())
            }
            Some(peak) if usage.memory <= peak.bytes => return,
            Some(peak) => {
                self.memory
                    .remove(peak.bytes, MEMORY_PEAK_WEIGHT, peak.window_end);
                peak.window_end
            }
            None => at + DAY,
        };
        self.open(Peak {
            bytes: usage.memory,
            window_end,
        });
    }

    /// Adds the newest peak. All earlier ones together weigh no more than it does: decay sees to
    /// that for a container's own, but not for those of many short-lived siblings.
    fn open(&mut self, peak: Peak) {
        self.memory
            .limit_weight(MEMORY_PEAK_WEIGHT, peak.window_end);
        self.memory
            .add(peak.bytes, MEMORY_PEAK_WEIGHT, peak.window_end);
        self.open_peak = Some(peak);
    }

    /// Checks a loaded history: its last sample must be in both histograms, or it would pass for
    /// a warm history of nothing. Gives the open peak its full weight.
    pub fn checked(mut self) -> Option<Self> {
        let holds_last_sample = |last| {
            self.cpu.weight_at(last) >= f64::from(CPU_SAMPLE_WEIGHT) / 2.0
                && self.memory.weight_at(last) >= f64::from(MEMORY_PEAK_WEIGHT) / 2.0
        };
        if !self.last_sample().is_none_or(holds_last_sample) {
            return None;
        }
        if let Some(peak) = self.open_peak {
            self.memory
                .remove(peak.bytes, MEMORY_PEAK_WEIGHT, peak.window_end);
            self.open(peak);
        }
        Some(self)
    }

    /// Ends the warmth of a container that has had no sample for too long by `now`.
    pub fn cool_if_silent(&mut self, now: Moment) {
        if let Some(span) = (self.span.as_mut()).filter(|it| now.since(it.last) > LONGEST_WARM_GAP)
        {
            (span.first, self.head_start) = (span.last, Duration::ZERO);
        }
    }

    /// Takes in a saved history of the same container. Two that overlap in time share samples,
    /// so only one is kept: the saved one if it is fuller, or if another leader has carried it on.
    /// Hence loading the same one again changes nothing.
    pub fn restore(&mut self, saved: Self) {
        let (Some(ours), Some(theirs)) = (self.span, saved.span) else {
            if self.span.is_none() {
                *self = saved;
            }
            return;
        };
        if ours.first.since(theirs.last) > LONGEST_WARM_GAP {
            return;
        }
        if theirs.first.since(ours.last) > LONGEST_WARM_GAP {
            *self = saved;
        } else if theirs.last < ours.first || ours.last < theirs.first {
            self.merge_histograms(&saved, 1.0);
            if ours.last < theirs.first {
                self.open_peak = saved.open_peak;
            }
            self.span = Some(Span {
                first: ours.first.min(theirs.first),
                last: ours.last.max(theirs.last),
                samples: ours.samples.saturating_add(theirs.samples),
            });
        } else if theirs.samples > ours.samples
            || (theirs.first <= ours.first && theirs.last > ours.last)
        {
            *self = saved;
        }
    }

    pub fn estimate(&self, percentiles: Percentiles) -> Resources {
        let own_cpu = self
            .own_cpu
            .as_ref()
            .map(|own| own.percentile(percentiles.cpu));
        Resources::new(
            self.cpu
                .percentile(percentiles.cpu)
                .max(own_cpu.unwrap_or_default()),
            self.memory.percentile(percentiles.memory),
        )
    }

    /// For how long the container itself has been sampled without a long gap.
    pub fn age(&self) -> Duration {
        (self.span).map_or(Duration::ZERO, |span| span.last.since(span.first))
    }

    pub fn is_warm(&self, warm_up: Duration) -> bool {
        let is_known = self.span.is_some() || !self.head_start.is_zero();
        is_known && self.age() + self.head_start >= warm_up
    }

    /// The head start that it gives to a sibling that begins at `now`.
    pub fn head_start_for_sibling(&self, now: Moment) -> Duration {
        match self
            .last_sample()
            .filter(|last| now.since(*last) <= LONGEST_HEAD_START_GAP)
        {
            Some(_) => (self.age() + self.head_start).min(RETENTION),
            None => Duration::ZERO,
        }
    }

    pub fn last_sample(&self) -> Option<Moment> {
        self.span.map(|span| span.last)
    }

    pub fn is_expired(&self, now: Moment) -> bool {
        self.last_sample()
            .is_some_and(|last| now.since(last) > RETENTION)
    }

    fn merge_histograms(&mut self, other: &Self, scale: f32) {
        self.cpu.merge(&other.cpu, scale);
        self.memory.merge(&other.memory, scale);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{minute, resources};

    fn sampled(minutes: std::ops::Range<u64>) -> History {
        let mut history = History::default();
        minutes.for_each(|at| history.record(minute(at), resources(1000, 1000)));
        history
    }

    #[test]
    fn each_day_keeps_only_its_highest_memory_sample() {
        let mut history = History::default();
        for (at, mebibytes) in [(0, 100), (1, 4000), (2, 200), (1440, 100), (1441, 300)] {
            history.record(minute(at), resources(0, mebibytes));
        }
        // 300 MiB falls in bucket 19 and 4000 MiB in bucket 63, which is a day older.
        assert_eq!(
            history.memory.store().bucket_weights,
            [(19, 10_000), (63, 5_000)].into()
        );
    }

    #[test]
    fn a_repeated_or_late_sample_is_ignored() {
        let mut history = sampled(0..3);
        history.record(minute(2), resources(9000, 9000));
        history.record(minute(1), resources(9000, 9000));
        assert_eq!(history, sampled(0..3));
    }

    #[test]
    fn restoring_never_counts_a_sample_twice() {
        for (ours, saved, samples) in [
            (0..0, 0..5, 5),
            (0..9, 0..5, 9),
            (0..5, 0..9, 9),
            (5..9, 0..5, 9),
            (0..5, 5..9, 9),
            (4..6, 0..5, 5),
        ] {
            let mut history = sampled(ours);
            history.restore(sampled(saved.clone()));
            history.restore(sampled(saved));
            assert_eq!(history.span.unwrap().samples, samples);
            let weight = history.cpu.store().total_weight;
            assert!((weight - 0.1 * samples as f64).abs() < 0.01, "{weight}");
        }
    }
}
