//! Checks one node's offers against the hour that followed each.

use std::collections::VecDeque;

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
    /// One for each rule.
    pub offers: Box<[Resources]>,
}

/// A step and the highest usage of the hour after it.
pub struct Judged {
    pub step: Step,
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
        std::iter::from_fn(move || self.0.pop_front_if(|(step, _)| now >= step.at + HORIZON))
            .filter_map(|(step, peak)| Some(Judged { step, peak: peak? }))
    }

    /// The last hour's steps, judged by what little is known.
    pub fn rest(self) -> impl Iterator<Item = Judged> {
        self.0.into_iter().map(|(step, peak)| Judged {
            peak: peak.unwrap_or(step.used),
            step,
        })
    }
}

/// Sums over steps, for one rule and one resource.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub share: f64,
    pub amount: f64,
    pub overruns: u64,
}

#[derive(Default)]
pub struct Tally {
    pub steps: u64,
    /// The first step and the last.
    pub span: Option<(Moment, Moment)>,
    /// For each rule, then for the oracle.
    pub sums: Vec<[Sums; 2]>,
}

impl Tally {
    pub fn add(&mut self, judged: &Judged) {
        let step = &judged.step;
        self.steps += 1;
        self.span.get_or_insert((step.at, step.at)).1 = step.at;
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
                sums.amount += each(*offer)[resource];
                sums.overruns += u64::from(overruns[resource]);
            }
        }
    }
}
