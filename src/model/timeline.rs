//! The model's time: the wall clock without its steps.
//!
//! A step back would keep old usage fresh, and a step ahead would age every history. So after a
//! step the timeline goes on as it was. If the nodes' clocks have stepped too, it closes the gap by
//! a hundredth of the time that passes.

use std::time::Duration;

use super::time::Moment;

/// How far the clocks of a cluster may differ and still agree.
pub const CLOCK_SKEW: Duration = Duration::from_secs(30);
/// The timeline follows a smaller step at once.
const SMALLEST_STEP: Duration = Duration::from_secs(5);
/// The time that it takes to close the gap by a second, in seconds.
const SLOWNESS: u32 = 100;
/// Of a longer silence, only this much counts towards that.
const LONGEST_SILENCE: Duration = Duration::from_mins(5);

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
        if stamp.distance(now) <= stamp.distance(clocks.wall) {
            return Shift::default();
        }
        let passed = clocks.uptime.saturating_sub(self.slewed_until);
        if passed >= Duration::from_secs(1) {
            let slew = passed.min(LONGEST_SILENCE) / SLOWNESS;
            self.origin =
                (clocks.wall - clocks.uptime).clamp(self.origin - slew, self.origin + slew);
            self.slewed_until = clocks.uptime;
        }
        Shift {
            millis: self.now(clocks).unix_millis() - clocks.wall.unix_millis(),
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
    fn a_step_that_lasts_is_worked_off_only_if_senders_made_it_too() {
        let wall = |at| minute(at) - HOUR;
        for (sender_steps, soon, later) in [
            (true, minute(99), wall(6000)),
            (false, minute(100), minute(6000)),
        ] {
            let mut timeline = Timeline::new(clocks(START, 0));
            timeline.shift_for(START, clocks(START, 0));
            let mut times = (1..=6000).map(|at| {
                let stamp = if sender_steps { wall(at) } else { minute(at) };
                timeline.shift_for(stamp, clocks(wall(at), at)).apply(stamp)
            });
            assert_eq!((times.nth(99), times.last()), (Some(soon), Some(later)));
        }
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
