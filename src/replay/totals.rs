//! What the whole cluster had at each moment, to tell how much of it could be counted on.

use std::{collections::BTreeMap, time::Duration};

use super::{each, score::Judged};
use crate::model::{time::Moment, tuning::OfferPolicy, units::Resources};

/// The time between two looks at the cluster.
const SLOT: Duration = Duration::from_mins(5);
/// A step that lasts longer is a gap in the data.
const LONGEST_STEP: Duration = Duration::from_hours(6);
/// The share of the time for which an amount has to be there to count as reliable.
pub const RELIABILITY: f64 = 0.95;

/// The reclaimed millicores and bytes, and the jobs that fit.
pub type Amounts = [f64; 3];

/// By slot since the start, then by policy.
#[derive(Default)]
pub struct Totals(BTreeMap<u64, [Amounts; OfferPolicy::ALL.len()]>);

impl Totals {
    pub fn add(&mut self, start: Moment, judged: &Judged, job: Option<Resources>) {
        let step = &judged.step;
        let slot = |at: Moment| at.since(start).as_secs().div_ceil(SLOT.as_secs());
        for slot in slot(step.at)..slot(step.at + judged.lasted.min(LONGEST_STEP)) {
            for (total, offer) in self.0.entry(slot).or_default().iter_mut().zip(&step.offers) {
                let [cpu, memory] = each(step.reclaimed(*offer));
                let jobs = job.map_or(0, |job| {
                    (offer.cpu.0 / job.cpu.0).min(offer.memory.0 / job.memory.0)
                });
                *total = [total[0] + cpu, total[1] + memory, total[2] + jobs as f64];
            }
        }
    }

    /// The mean of one of a policy's [`Amounts`], and how much of it was reliably there.
    pub fn mean_and_reliable(&self, policy: usize, amount: usize) -> (f64, f64) {
        let mut values: Vec<_> = self.0.values().map(|it| it[policy][amount]).collect();
        values.sort_by(f64::total_cmp);
        let reliable = values.get((values.len() as f64 * (1.0 - RELIABILITY)) as usize);
        (
            values.iter().sum::<f64>() / values.len().max(1) as f64,
            reliable.copied().unwrap_or_default(),
        )
    }
}
