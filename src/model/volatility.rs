//! How far a container's usage rises within an hour.

use std::time::Duration;

use super::{
    time::Moment,
    units::{Bytes, Millicores, Resources},
};

const HOUR: Duration = Duration::from_hours(1);
/// What is left of an hour's weight after the next: a half-life of three days.
const DECAY: f32 = 0.990_42;
/// Until this many hours are seen, a rise of `ASSUMED_RISE` of the container's size fades out.
const UNKNOWN_HOURS: f32 = 6.0;
const ASSUMED_RISE: f32 = 0.25;

/// Arrays hold millicores, then bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Volatility {
    /// The decayed mean square of each hour's peak less its first sample.
    mean_square: [f32; 2],
    /// The decayed number of hours in that mean.
    hours: f32,
    /// The hour under way, in hours since the epoch, with its first sample and its peak.
    hour: u32,
    first: [f32; 2],
    peak: [f32; 2],
}

impl Volatility {
    /// From a stored root mean square.
    pub fn new(rise: Resources, hours: f32) -> Self {
        Self {
            mean_square: floats(rise).map(|rise| rise * rise),
            hours: hours.clamp(0.0, 1.0 / (1.0 - DECAY)),
            ..Self::default()
        }
    }

    /// The arguments of [`Self::new`]; `None` before a whole hour is seen.
    pub fn store(&self) -> Option<(Resources, f32)> {
        (self.hours > 0.0).then(|| (root(self.mean_square), self.hours))
    }

    /// The mean of `relatives`, with as many hours as one of them.
    pub fn inherited(relatives: impl ExactSizeIterator<Item = Self>) -> Self {
        let (count, mut mean) = (relatives.len().max(1) as f32, Self::default());
        relatives.for_each(|relative| mean.add(relative.mean_square, relative.hours / count));
        mean
    }

    pub fn record(&mut self, at: Moment, usage: Resources) {
        let hour = (at.since(Moment::default()).as_secs() / HOUR.as_secs()) as u32;
        let usage = floats(usage);
        self.peak = [0, 1].map(|index| self.peak[index].max(usage[index]));
        if hour == self.hour {
            return;
        }
        if self.hour > 0 && hour == self.hour.saturating_add(1) {
            self.hours *= DECAY;
            self.add(
                [0, 1].map(|index| (self.peak[index] - self.first[index]).powi(2)),
                1.0,
            );
        }
        (self.hour, self.first, self.peak) = (hour, usage, usage);
    }

    /// The square of the rise to expect of a container of this `size`. Those of containers add up.
    pub fn variance(&self, size: Resources) -> [f32; 2] {
        let unknown = (1.0 - self.hours / UNKNOWN_HOURS).max(0.0);
        let assumed = floats(size).map(|size| unknown * (ASSUMED_RISE * size).powi(2));
        [0, 1].map(|index| self.mean_square[index] + assumed[index])
    }

    fn add(&mut self, squares: [f32; 2], hours: f32) {
        self.hours += hours;
        for (mean, square) in self.mean_square.iter_mut().zip(squares) {
            *mean += (square - *mean) * (hours / self.hours.max(f32::MIN_POSITIVE));
        }
    }
}

fn floats(amounts: Resources) -> [f32; 2] {
    [amounts.cpu.0 as f32, amounts.memory.0 as f32]
}

/// The amounts of which these are the squares.
pub fn root(squares: [f32; 2]) -> Resources {
    let [cpu, memory] = squares.map(|square| square.sqrt().round() as i64);
    Resources::new(Millicores(cpu), Bytes(memory))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{minute, resources};

    #[test]
    fn an_assumed_rise_gives_way_to_the_measured_one_which_siblings_pass_on() {
        let (mut volatility, size) = (Volatility::default(), resources(4000, 0));
        assert_eq!(root(volatility.variance(size)).cpu.0, 1000);
        for at in 0..600 {
            volatility.record(
                minute(at),
                resources(if at % 60 == 30 { 400 } else { 100 }, 0),
            );
        }
        assert_eq!(root(volatility.variance(size)).cpu.0, 300);
        let (rise, hours) = volatility.store().unwrap();
        let inherited =
            Volatility::inherited([volatility, Volatility::new(rise, hours)].into_iter());
        assert_eq!(root(inherited.variance(size)).cpu.0, 300);
    }
}
