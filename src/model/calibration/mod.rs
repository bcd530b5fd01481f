//! What a node learns from its usage: the margin that meets a risk, and how its offers fared.
//!
//! Every five minutes it notes a forecast and the offer that stands. An hour later the real peak
//! is known, and makes both a score for the learners and a check of that offer.
//!
//! A node's own learners know best while its pods stay put. As far as the node or its pods are new,
//! the cluster's [`Pool`] speaks for it.

mod learner;
mod pool;
mod stored;
#[cfg(test)]
mod tests;

use std::{collections::VecDeque, ops::AddAssign, time::Duration};

pub use pool::Pool;
use serde::{Deserialize, Serialize};
pub use stored::Learned;

use self::{
    learner::{Forecast, HOURS, Learner, Signals},
    pool::Guess,
};
use super::{
    breakdown::{Breakdown, Reserve, SETTLING_TIME},
    time::Moment,
    tuning::{OfferPolicy, Risks, Tuning},
    units::{Amount, Bytes, Millicores, Resources, Risk},
    volatility::root,
};

/// How far ahead an offer has to hold.
pub const HORIZON: Duration = Duration::from_hours(1);
/// After a longer silence, the peak of the hour is not known.
pub const LONGEST_GAP: Duration = Duration::from_mins(30);
const FORECAST_PERIOD: Duration = Duration::from_mins(5);
pub const FORECASTS_PER_HOUR: u64 = HORIZON.as_secs() / FORECAST_PERIOD.as_secs();
/// Reached a day after the first report, as the first score takes an hour.
const FIRST_DAY_FORECASTS: u64 = 23 * FORECASTS_PER_HOUR;
/// A node trusts its own learners as this power of the share of its pods that have settled.
const SETTLED_POWER: i32 = 4;
/// A node's counts are halved at two weeks of checks, so that they tell of the present.
const MOST_CHECKS: u32 = 14 * 24 * FORECASTS_PER_HOUR as u32;

/// Whether a BE job that took the whole `offer` met the agent's limits at other pods' `peak`.
pub fn is_overrun<A: Amount>(offer: A, peak: A, ceiling: A) -> bool {
    offer > A::default() && offer + peak > ceiling
}

/// How many offers were checked, and how many of those were overrun on each resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overruns {
    pub checked: u32,
    pub cpu: u32,
    pub memory: u32,
}

impl Overruns {
    /// For CPU and for memory; `None` before the first check.
    pub fn ratios(self) -> Option<[f64; 2]> {
        let ratio = |count: u32| f64::from(count) / f64::from(self.checked);
        (self.checked > 0).then(|| [self.cpu, self.memory].map(ratio))
    }
}

impl AddAssign for Overruns {
    fn add_assign(&mut self, other: Self) {
        self.checked = self.checked.saturating_add(other.checked);
        self.cpu = self.cpu.saturating_add(other.cpu);
        self.memory = self.memory.saturating_add(other.memory);
    }
}

/// What the node and the pool say of one resource's next hour, and from what.
#[derive(Clone, Copy, Debug)]
struct Opinions {
    signals: Signals,
    guess: Guess,
    own: Forecast,
    /// The pool's part in `blended`.
    weight: f32,
    blended: Forecast,
}

/// A forecast whose hour has not yet passed. Arrays hold CPU, then memory.
#[derive(Clone, Debug)]
struct Open {
    at: Moment,
    opinions: [Opinions; 2],
    /// The share of the node that could be lent if sampled pods used nothing.
    lendable: [f32; 2],
    /// The highest [`need`] since.
    peak_need: [f32; 2],
    /// The highest usage since, HLS pods included.
    peak_used: Resources,
    /// Known at the next report, once the decision on this one was published.
    offer: Option<Resources>,
}

#[derive(Clone, Debug, Default)]
pub struct Calibration {
    learners: [Learner; 2],
    scored_forecasts: u64,
    overruns: Overruns,
    /// Oldest first; at most an hour of them.
    open: VecDeque<Open>,
    last_report: Moment,
}

impl Calibration {
    pub fn scored_forecasts(&self) -> u64 {
        self.scored_forecasts
    }

    pub fn overruns(&self) -> Overruns {
        self.overruns
    }

    /// Takes in the report made `at`, summed in `sums`, before `published` is changed for it.
    /// Returns the checks that this completed.
    pub fn update(
        &mut self,
        at: Moment,
        sums: &Breakdown,
        published: Resources,
        pool: &mut Pool,
        risks: Risks,
    ) -> Overruns {
        if at <= self.last_report {
            return Overruns::default();
        }
        if at.since(self.last_report) > LONGEST_GAP {
            self.open.clear();
        }
        self.last_report = at;
        let (need, used) = (need(sums), sums.used());
        for open in &mut self.open {
            open.offer.get_or_insert(published);
            if at <= open.at + HORIZON {
                open.peak_need = [0, 1].map(|index| open.peak_need[index].max(need[index]));
                open.peak_used = open.peak_used.max(used);
            }
        }
        let mut checks = Overruns::default();
        while let Some(open) = self.open.pop_front_if(|open| at >= open.at + HORIZON) {
            checks += self.close(&open, sums.ceiling, pool, risks);
        }
        let period = |at| periods(at, FORECAST_PERIOD);
        if self.open.back().map(|open| period(open.at)) != Some(period(at)) {
            self.open_forecast(sums, pool, risks);
        }
        checks
    }

    /// `sums`, with what the calibrated policy holds back.
    pub fn applied_to(&self, sums: Breakdown, pool: &Pool, tuning: &Tuning) -> Breakdown {
        let opinions = self.opinions(&sums, self.open.iter().nth_back(1), pool, tuning.risks);
        let forecasts = opinions.map(|opinions| opinions.blended);
        let bases = amounts(forecasts.map(|forecast| forecast.base), &sums);
        let margins = amounts(forecasts.map(|forecast| forecast.margin), &sums);
        let demand = bases.saturating_sub(sums.system_cost).max(sums.measured);
        // A drop smaller than the update threshold is not published, so the margin must cover it.
        let margin = margins.max(tuning.min_change);
        let calibrated = if self.scored_forecasts.max(pool.periods) < FIRST_DAY_FORECASTS {
            let policy = OfferPolicy::Calibrated;
            let past_limits = Breakdown { policy, ..sums }.past_limits();
            Reserve {
                demand: demand.max(sums.estimated),
                margin: margin.max(sums.overhead.saturating_sub(past_limits)),
            }
        } else {
            Reserve { demand, margin }
        };
        Breakdown { calibrated, ..sums }
    }

    fn open_forecast(&mut self, sums: &Breakdown, pool: &Pool, risks: Risks) {
        let opinions = self.opinions(sums, self.open.back(), pool, risks);
        self.open.reserve_exact(1);
        self.open.push_back(Open {
            at: self.last_report,
            opinions,
            lendable: shares(sums.ceiling.saturating_sub(sums.hls_requests), sums),
            peak_need: [0.0; 2],
            peak_used: Resources::ZERO,
            offer: None,
        });
    }

    fn close(
        &mut self,
        open: &Open,
        ceiling: Resources,
        pool: &mut Pool,
        risks: Risks,
    ) -> Overruns {
        pool.advance_to(periods(open.at, FORECAST_PERIOD));
        for (index, it) in open.opinions.into_iter().enumerate() {
            let (peak, risk) = (open.peak_need[index], each(risks)[index]);
            // An offer of nothing can't be overrun.
            let missed = |Forecast { base, margin }| base + margin < peak.min(open.lendable[index]);
            self.learners[index].learn(it.signals, peak, missed(it.own), risk);
            pool.tails[index].learn(it.guess, peak, it.weight, missed(it.blended), risk);
        }
        self.scored_forecasts = self.scored_forecasts.saturating_add(1);
        let (offer, peak) = (open.offer.unwrap_or_default(), open.peak_used);
        let check = Overruns {
            checked: 1,
            cpu: is_overrun(offer.cpu, peak.cpu, ceiling.cpu).into(),
            memory: is_overrun(offer.memory, peak.memory, ceiling.memory).into(),
        };
        let counts = &mut self.overruns;
        if counts.checked >= MOST_CHECKS {
            for count in [&mut counts.checked, &mut counts.cpu, &mut counts.memory] {
                *count /= 2;
            }
        }
        *counts += check;
        check
    }

    /// `previous` is the forecast of the period before this one, whose peak is the recent one.
    fn opinions(
        &self,
        sums: &Breakdown,
        previous: Option<&Open>,
        pool: &Pool,
        risks: Risks,
    ) -> [Opinions; 2] {
        let (signals, outlook) = (self.signals(sums, previous), &sums.outlook);
        let [idle, rise, requested] = [
            outlook.idle.saturating_sub(sums.warming),
            root(outlook.variance),
            outlook.requests,
        ]
        .map(|it| shares(it, sums));
        let unrequested = 1.0 - requested[0].max(requested[1]);
        let learned =
            self.scored_forecasts as f32 / SETTLING_TIME.div_duration_f32(FORECAST_PERIOD);
        let unsettled = parts(outlook.unsettled, outlook.size);
        [0, 1].map(|index| {
            let (signals, risk) = (signals[index], each(risks)[index]);
            let guess = Guess::new(signals.recent, idle[index], rise[index], unrequested);
            let trust = learned.min((1.0 - unsettled[index]).powi(SETTLED_POWER));
            let weight = if pool.periods < FIRST_DAY_FORECASTS {
                0.0
            } else {
                1.0 - trust
            };
            let own = self.learners[index].forecast(signals, risk);
            let blended = own.towards(pool.tails[index].forecast(guess, risk), weight);
            Opinions {
                signals,
                guess,
                own,
                weight,
                blended,
            }
        })
    }

    fn signals(&self, sums: &Breakdown, previous: Option<&Open>) -> [Signals; 2] {
        let (need, warming) = (need(sums), shares(sums.warming, sums));
        let estimated = shares(sums.estimated + sums.system_cost, sums);
        let hour = periods(self.last_report, HORIZON).rem_euclid(HOURS as i64) as u8;
        [0, 1].map(|index| {
            let peak_since = |open: Option<&Open>| {
                let peak = open.map_or(0.0, |open| open.peak_need[index]);
                peak.max(need[index]) + warming[index]
            };
            Signals {
                recent: peak_since(previous),
                last_hour: peak_since(self.open.front()),
                estimated: estimated[index],
                hour,
                rise: self.learners[index].rise_after(hour),
            }
        })
    }
}

fn each(risks: Risks) -> [Risk; 2] {
    [risks.cpu, risks.memory]
}

fn periods(at: Moment, period: Duration) -> i64 {
    at.unix_millis().div_euclid(period.as_millis() as i64)
}

/// The usage that is forecast: all but what HLS pods are charged anyway.
fn need(sums: &Breakdown) -> [f32; 2] {
    shares(sums.measured + sums.system_cost, sums)
}

/// Of the node's allocatable. More than all of it is no different from all of it.
fn shares(amounts: Resources, sums: &Breakdown) -> [f32; 2] {
    parts(amounts, sums.allocatable)
}

fn parts(amounts: Resources, whole: Resources) -> [f32; 2] {
    [
        (amounts.cpu.0, whole.cpu.0),
        (amounts.memory.0, whole.memory.0),
    ]
    .map(|(part, whole)| (part as f32 / whole.max(1) as f32).clamp(0.0, 1.0))
}

fn amounts([cpu, memory]: [f32; 2], sums: &Breakdown) -> Resources {
    let of = |share: f32, whole: i64| (f64::from(share.min(1.0)) * whole as f64).round() as i64;
    Resources::new(
        Millicores(of(cpu, sums.allocatable.cpu.0)),
        Bytes(of(memory, sums.allocatable.memory.0)),
    )
}
