//! When a node reports, to tell that it has missed its turn. Nodes need not share their times.

use std::time::Duration;

use crate::model::time::Moment;

/// The longest report period that the operator is made for.
pub const LONGEST_PERIOD: Duration = Duration::from_mins(5);

#[derive(Default)]
pub struct Rhythm {
    last: Option<(u64, Moment)>,
    /// Whether it took part in two steps running.
    is_in_step: bool,
    last_rows: Option<Moment>,
    pub period: Option<Duration>,
}

impl Rhythm {
    pub fn note(&mut self, step: u64, at: Moment) {
        self.is_in_step = self.last.is_some_and(|(last, _)| last + 1 == step);
        self.last = Some((step, at));
        if let Some(earlier) = self.last_rows.replace(at) {
            self.period = Some(at.since(earlier));
        }
    }

    /// The time between its steps, as far as that is known.
    pub fn usual_period(&self) -> Duration {
        self.period.unwrap_or(LONGEST_PERIOD)
    }

    /// Notes that it has missed a step, so that its absence isn't taken for its period.
    pub fn pause(&mut self, at: Moment) {
        self.period = self.period.or(self.last_rows.map(|last| at.since(last)));
        self.last_rows = None;
    }

    pub fn has_missed(&self, step: u64, at: Moment) -> bool {
        self.last.is_some_and(|(last_step, last_at)| {
            (self.is_in_step && last_step + 1 == step)
                || at.since(last_at) >= self.usual_period() * 3 / 2
        })
    }
}
