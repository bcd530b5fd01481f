//! Checks one node's offers against the hour that followed each.

use std::{collections::VecDeque, iter, time::Duration};

use super::{each, shares};
use crate::model::{
    calibration::{HORIZON, is_overrun},
    time::Moment,
    units::Resources,
};

pub struct Step {
    pub at: Moment,
    pub size: Resources,
    /// The part of `size` within the agent's limits.
    pub ceiling: Resources,
    pub used: Resources,
    pub requested: Resources,
    /// One for each rule.
    pub offers: Box<[Resources]>,
}

impl Step {
    /// The part of `offer` that pods had requested, and that no scheduler could have filled.
    pub fn reclaimed(&self, offer: Resources) -> Resources {
        offer.saturating_sub(self.size.saturating_sub(self.requested))
    }
}

/// A step and the highest usage of the hour after it.
pub struct Judged {
    pub step: Step,
    /// Until the node's next step.
    pub lasted: Duration,
    peak: Resources,
}

impl Judged {
    /// On CPU and on memory.
    pub fn overruns(&self, offer: Resources) -> [bool; 2] {
        let (peak, ceiling) = (self.peak, self.step.ceiling);
        [
            is_overrun(offer.cpu, peak.cpu, ceiling.cpu),
            is_overrun(offer.memory, peak.memory, ceiling.memory),
        ]
    }
}

/// The steps whose hour has not yet passed, with their peaks so far.
#[derive(Default)]
pub struct Waiting(VecDeque<(Step, Option<Resources>)>);

impl Waiting {
    /// Yields the steps that this one completes, but none that only silence followed.
    pub fn push(&mut self, step: Step) -> impl Iterator<Item = Judged> {
        let now = step.at;
        for (earlier, peak) in &mut self.0 {
            if now <= earlier.at + HORIZON {
                *peak = Some(peak.unwrap_or_default().max(step.used));
            }
        }
        self.0.push_back((step, None));
        iter::from_fn(move || {
            let (step, peak) = self.0.pop_front_if(|(step, _)| now >= step.at + HORIZON)?;
            let lasted = self.0.front()?.0.at.since(step.at);
            Some(peak.map(|peak| Judged { step, lasted, peak }))
        })
        .flatten()
    }

    /// Yields the last hour's steps, judged by what little is known. The last one lasts `period`.
    pub fn drain(&mut self, period: Duration) -> impl Iterator<Item = Judged> {
        iter::from_fn(move || {
            let (step, peak) = self.0.pop_front()?;
            let lasted = self
                .0
                .front()
                .map_or(period, |(next, _)| next.at.since(step.at));
            Some(Judged {
                peak: peak.unwrap_or(step.used),
                step,
                lasted,
            })
        })
    }
}

/// Sums over steps, for one rule and one resource.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub share: f64,
    /// Of amounts times the seconds for which they stood.
    pub offered: f64,
    pub reclaimed: f64,
    pub overruns: u64,
}

#[derive(Default)]
pub struct Tally {
    pub steps: u64,
    /// From the first step to the end of the last.
    pub span: Option<(Moment, Moment)>,
    /// For how long the node was there, and its size times that.
    pub seconds: f64,
    pub size: [f64; 2],
    /// For each rule, then for the oracle.
    pub sums: Vec<[Sums; 2]>,
}

impl Tally {
    pub fn add(&mut self, judged: &Judged) {
        let step = &judged.step;
        self.steps += 1;
        self.span.get_or_insert((step.at, step.at)).1 = step.at + judged.lasted;
        let seconds = judged.lasted.as_secs_f64();
        self.seconds += seconds;
        self.size =
            [0, 1].map(|resource| self.size[resource] + each(step.size)[resource] * seconds);
        self.sums.resize(step.offers.len() + 1, Default::default());
        let oracle = step.ceiling.saturating_sub(judged.peak);
        for (sums, offer) in self
            .sums
            .iter_mut()
            .zip(step.offers.iter().chain([&oracle]))
        {
            let (shares, overruns) = (shares(*offer, step.size), judged.overruns(*offer));
            for (resource, sums) in sums.iter_mut().enumerate() {
                sums.share += shares[resource];
                sums.offered += each(*offer)[resource] * seconds;
                sums.reclaimed += each(step.reclaimed(*offer))[resource] * seconds;
                sums.overruns += u64::from(overruns[resource]);
            }
        }
    }
}
