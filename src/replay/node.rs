//! What a replay keeps for one node.

use std::time::Duration;

use super::{
    feeder::Feeder,
    rhythm::Rhythm,
    rules::Memory,
    score::{Tally, Waiting},
    timeline::Timeline,
};
use crate::model::{time::Moment, units::Resources};

pub struct ReplayedNode {
    pub feeder: Feeder,
    pub rhythm: Rhythm,
    /// The first step that it missed, while it has no rows.
    pub absent_since: Option<Moment>,
    /// One for each rule.
    pub memories: Vec<Memory>,
    /// Its last row in the file of offers.
    pub written: Option<Resources>,
    pub waiting: Waiting,
    /// Of all its steps, and of those that count if the replay is long enough.
    pub tallies: [Tally; 2],
    pub timeline: Timeline,
}

impl ReplayedNode {
    pub fn new(feeder: Feeder, rules: usize) -> Self {
        Self {
            feeder,
            rhythm: Rhythm::default(),
            absent_since: None,
            memories: (0..rules).map(|_| Memory::default()).collect(),
            written: None,
            waiting: Waiting::default(),
            tallies: Default::default(),
            timeline: Timeline::default(),
        }
    }

    /// The times of the steps that it missed from `since` until its return `at`.
    pub fn missed_steps(&self, since: Moment, at: Moment) -> impl Iterator<Item = Moment> + use<> {
        let period = self.rhythm.usual_period().max(Duration::from_secs(1));
        std::iter::successors(Some(since), move |step| Some(*step + period))
            .take_while(move |step| *step + period / 2 < at)
    }
}
