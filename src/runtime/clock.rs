//! Reads the machine's clocks for a [`Timeline`].

use std::{sync::Arc, time::Instant};

use parking_lot::Mutex;

use super::now;
use crate::model::{
    time::Moment,
    timeline::{Clocks, Shift, Timeline},
};

/// The time for everything that the model is told. It makes no steps.
#[derive(Clone)]
pub struct Clock {
    started: Instant,
    timeline: Arc<Mutex<Timeline>>,
}

impl Default for Clock {
    fn default() -> Self {
        let started = Instant::now();
        let timeline = Arc::new(Mutex::new(Timeline::new(read(started))));
        Self { started, timeline }
    }
}

impl Clock {
    pub fn now(&self) -> Moment {
        self.timeline.lock().now(read(self.started))
    }

    /// See [`Timeline::shift_for`].
    pub fn shift_for(&self, stamp: Moment) -> Shift {
        self.timeline.lock().shift_for(stamp, read(self.started))
    }
}

fn read(started: Instant) -> Clocks {
    Clocks {
        wall: now(),
        uptime: started.elapsed(),
    }
}
