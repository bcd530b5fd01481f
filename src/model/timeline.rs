//! The model's time: the wall clock without its steps.
//!
//! A step back would keep old usage fresh, and a step ahead would age every history. So after a
//! step the timeline goes on as it was, and closes the gap by a hundredth of the time that passes.

use std::time::Duration;

use super::time::Moment;

/// How far the clocks of a cluster may differ and still agree.
pub const CLOCK_SKEW: Duration = Duration::from_secs(30);
/// The timeline follows a smaller step at once.
const SMALLEST_STEP: Duration = Duration::from_secs(5);
const SLEW_PER_SECOND: Duration = Duration::from_millis(10);

/// One reading of both of the machine's clocks.
#[derive(Clone, Copy, Debug)]
pub struct Clocks {
    pub wall: Moment,
    /// On the monotonic clock.
    pub uptime: Duration,
}

#[derive(Clone, Debug)]
pub struct Timeline {
    /// The time at an uptime of zero.
    origin: Moment,
    /// The uptime up to which the gap to the wall clock has been worked off.
    slewed_until: Duration,
    /// Whether another machine's clock has ever agreed with ours.
    is_confirmed: bool,
}

/// Takes a sender's timestamps onto the timeline. It changes nothing unless a clock has stepped.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shift {
    millis: i64,
}

impl Shift {
    pub fn apply(self, stamp: Moment) -> Moment {
        Moment::from_unix_millis(stamp.unix_millis().saturating_add(self.millis))
    }

    pub fn undo(self, at: Moment) -> Moment {
        Moment::from_unix_millis(at.unix_millis().saturating_sub(self.millis))
    }
}

impl Timeline {
    pub fn new(clocks: Clocks) -> Self {
        Self {
            origin: clocks.wall - clocks.uptime,
            slewed_until: clocks.uptime,
            is_confirmed: false,
        }
    }

    pub fn now(&mut self, Clocks { wall, uptime }: Clocks) -> Moment {
        let wanted = wall - uptime;
        if wanted.distance(self.origin) < SMALLEST_STEP {
            (self.origin, self.slewed_until) = (wanted, uptime);
        } else {
            let seconds = uptime.saturating_sub(self.slewed_until).as_secs();
            let slew = SLEW_PER_SECOND.saturating_mul(seconds.try_into().unwrap_or(u32::MAX));
            self.slewed_until += Duration::from_secs(seconds);
            self.origin = wanted.clamp(self.origin - slew, self.origin + slew);
        }
        self.origin + uptime
    }

    /// The shift for a sender whose newest timestamp is `stamp`: none if its clock is nearer to
    /// the timeline than to our wall clock, and otherwise the step that both have made.
    pub fn shift_for(&mut self, stamp: Moment, clocks: Clocks) -> Shift {
        // A clock that was wrong when we started has been set right, and nothing rests on it yet.
        if !self.is_confirmed && stamp.distance(clocks.wall) <= CLOCK_SKEW {
            *self = Self {
                is_confirmed: true,
                ..Self::new(clocks)
            };
        }
        let now = self.now(clocks);
        match stamp.distance(now) <= stamp.distance(clocks.wall) {
            true => Shift::default(),
            false => Shift {
                millis: now.unix_millis() - clocks.wall.unix_millis(),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{
        testing::{START, minute},
        time::DAY,
    };

    const HOUR: Duration = Duration::from_hours(1);

    fn clocks(wall: Moment, minutes: u64) -> Clocks {
        Clocks {
            wall,
            uptime: Duration::from_mins(minutes),
        }
    }

    #[test]
    fn a_step_moves_no_report_whether_or_not_the_sender_steps_too() {
        for stepped in [minute(1) - HOUR, minute(1) + 9 * DAY] {
            for stamp in [minute(1), stepped] {
                let mut timeline = Timeline::new(clocks(START, 0));
                assert_eq!(
                    timeline.shift_for(START, clocks(START, 0)),
                    Shift::default()
                );
                let shift = timeline.shift_for(stamp, clocks(stepped, 1));
                assert!(shift.apply(stamp).distance(minute(1)) < Duration::from_secs(1));
                assert_eq!(shift.undo(shift.apply(stamp)), stamp);
                assert_eq!(timeline.now(clocks(minute(2), 2)), minute(2), "and back");
            }
        }
    }

    #[test]
    fn a_step_that_lasts_is_worked_off() {
        let mut timeline = Timeline::new(clocks(START, 0));
        let wall = |at| minute(at) - HOUR;
        assert_eq!(timeline.now(clocks(wall(100), 100)), minute(99));
        assert_eq!(timeline.now(clocks(wall(6000), 6000)), wall(6000));
    }

    #[test]
    fn a_clock_that_was_wrong_from_the_start_is_given_up_at_the_first_report() {
        let mut timeline = Timeline::new(clocks(START + 9 * DAY, 0));
        assert_eq!(
            timeline.shift_for(minute(1), clocks(minute(1), 1)),
            Shift::default()
        );
        assert_eq!(timeline.now(clocks(minute(2), 2)), minute(2));
    }
}
