//! Decides how fast BE pods may use one disk, from how much slower it has become for other pods.

use std::time::Duration;

use crate::model::units::{Bytes, Share};

/// What BE pods may always read, and write, in a second.
pub const FLOOR: Bytes = Bytes::mebibytes(9);
/// The share of a second for which other pods may wait longer than they would without BE pods.
const TOLERATED_WAIT: f64 = 0.01;
/// Other pods suffer once requests take this many times as long as usual.
const SLOW: f64 = 1.5;
/// They don't while requests take at most this many times as long.
const FINE: f64 = 1.25;
/// Fewer requests than this, in one second alone, are no use of the disk.
const STRAY_REQUESTS: f64 = 20.0;
/// For how many ticks other pods must be fine before the limit rises by `PROBE` a tick.
const FINE_TICKS: u32 = 5;
const PROBE: f64 = 1.1;
/// For how many ticks they must leave the disk alone before it rises by `RELEASE` a tick.
const IDLE_TICKS: u32 = 2;
const RELEASE: f64 = 4.0;
/// A limit that BE pods stay far below is lifted after this many ticks.
const UNUSED_TICKS: u32 = 30;

/// One second on one disk.
#[derive(Clone, Copy, Debug)]
pub struct Second {
    /// The mean of all requests. No stock kernel tells it by cgroup.
    pub latency: Duration,
    /// The requests of the pods that aren't BE.
    pub others_requests: f64,
    /// The longest that one of those pods waits for I/O, where PSI tells.
    pub others_stall: Option<Share>,
    pub be_rate: Bytes,
}

#[derive(Debug, Default)]
pub struct Governor {
    /// For all BE pods together, in bytes a second.
    pub limit: Option<Bytes>,
    /// The latency without BE pods, in seconds.
    usual: Option<f64>,
    had_requests: bool,
    ticks_at_floor: u32,
    fine_ticks: u32,
    idle_ticks: u32,
    unused_ticks: u32,
}

impl Governor {
    pub fn advance(&mut self, now: Second) {
        let (latency, requests) = (now.latency.as_secs_f64(), now.others_requests);
        let in_use = requests >= STRAY_REQUESTS || requests > 0.0 && self.had_requests;
        self.had_requests = requests > 0.0;
        if in_use {
            self.learn(latency, now.be_rate);
        }
        // Nobody waits for background writeback, which PSI can tell.
        let waits = in_use
            && requests * latency >= TOLERATED_WAIT / 2.0
            && (now.others_stall).is_none_or(|stall| stall.get() >= TOLERATED_WAIT);
        let usual = self.usual.unwrap_or(0.0);
        let extra_wait = requests * (latency - usual);
        let tolerated = |factor: f64| TOLERATED_WAIT.max(requests * usual * (factor - 1.0));
        count(&mut self.idle_ticks, !waits);
        count(
            &mut self.fine_ticks,
            !waits || extra_wait <= tolerated(FINE),
        );

        if waits && extra_wait > tolerated(SLOW) && now.be_rate > FLOOR {
            let rate = self
                .limit
                .map_or(now.be_rate, |limit| limit.min(now.be_rate));
            let factor = (tolerated(SLOW) / extra_wait).min(0.5);
            (self.limit, self.unused_ticks) = (Some(times(rate, factor).max(FLOOR)), 0);
        } else if let Some(limit) = self.limit {
            self.limit = self.relaxed(limit, now.be_rate);
        }
        count(&mut self.ticks_at_floor, self.limit == Some(FLOOR));
    }

    fn relaxed(&mut self, limit: Bytes, be_rate: Bytes) -> Option<Bytes> {
        let is_used = be_rate >= times(limit, 0.5);
        count(&mut self.unused_ticks, !is_used);
        if self.idle_ticks >= IDLE_TICKS {
            (self.unused_ticks < IDLE_TICKS)
                .then(|| times(limit, if is_used { RELEASE } else { 1.0 }))
        } else if is_used && self.fine_ticks >= FINE_TICKS {
            Some(times(limit, PROBE))
        } else {
            (self.unused_ticks < UNUSED_TICKS).then_some(limit)
        }
    }

    /// Follows the latency while BE pods do next to nothing: down fast, and up slowly. At the floor
    /// they still add to it, so there it is believed less.
    fn learn(&mut self, latency: f64, be_rate: Bytes) {
        let (first, rise) = match self.limit {
            None if be_rate < times(FLOOR, 0.25) => (latency, 0.1),
            Some(_) if self.ticks_at_floor > 1 => (latency / SLOW, 0.01),
            _ => return,
        };
        let follow =
            |usual: f64| usual + (latency - usual) * if latency < usual { 0.5 } else { rise };
        self.usual = Some(self.usual.map_or(first, follow));
    }
}

fn count(ticks: &mut u32, holds: bool) {
    *ticks = if holds { ticks.saturating_add(1) } else { 0 };
}

pub fn times(rate: Bytes, factor: f64) -> Bytes {
    Bytes((rate.0 as f64 * factor) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A disk of 900 MiB/s whose requests take 130 µs, and `harm` µs more for each MiB/s of BE pods.
    struct Disk {
        governor: Governor,
        harm: f64,
        stall: Option<Share>,
    }

    impl Disk {
        fn new(harm: f64) -> Self {
            Self {
                governor: Governor::default(),
                harm,
                stall: None,
            }
        }

        /// The MiB/s that BE pods get in each second.
        fn run(&mut self, seconds: usize, others_requests: f64, wanted: i64) -> Vec<i64> {
            let second = |_| {
                let rate = (self.governor.limit).map_or(wanted, |limit| wanted.min(limit.0 >> 20));
                self.governor.advance(Second {
                    latency: Duration::from_secs_f64((130.0 + self.harm * rate as f64) / 1e6),
                    others_requests,
                    others_stall: self.stall,
                    be_rate: Bytes::mebibytes(rate),
                });
                rate
            };
            (0..seconds).map(second).collect()
        }
    }

    #[test]
    fn a_writer_is_held_while_a_database_suffers_and_let_go_when_it_rests() {
        for seconds_alone in [0, 5] {
            let mut disk = Disk::new(10.0);
            disk.run(seconds_alone, 500.0, 0);
            assert_eq!(disk.run(30, 500.0, 900)[1..], [9; 29]);
            assert_eq!(disk.run(10, 0.0, 900)[6..], [900; 4]);
            assert_eq!(disk.governor.limit, None);
        }
    }

    #[test]
    fn nothing_is_held_back_where_nobody_suffers() {
        let mut fast = Disk::new(0.05);
        fast.run(5, 5000.0, 0);
        assert_eq!(fast.run(30, 5000.0, 900), [900; 30]);

        let mut writing_back = Disk {
            stall: Some(Share::clamped(0.0)),
            ..Disk::new(10.0)
        };
        assert_eq!(writing_back.run(30, 500.0, 900), [900; 30]);

        let mut at_rest = Disk::new(10.0);
        for _ in 0..10 {
            at_rest.run(1, 3.0, 900);
            assert_eq!(at_rest.run(1, 0.0, 900), [900]);
        }
    }

    #[test]
    fn a_wrong_suspicion_wears_off() {
        let mut disk = Disk::new(0.0);
        assert_eq!(disk.run(150, 5000.0, 900).last(), Some(&900));
        assert_eq!(disk.governor.limit, None);
    }

    #[test]
    fn a_light_neighbour_costs_less_than_a_busy_one() {
        let rates = Disk::new(10.0).run(120, 5.0, 900);
        assert!(
            rates[5..].iter().all(|rate| (50..300).contains(rate)),
            "{rates:?}"
        );
    }

    #[test]
    fn a_limit_outlasts_a_pause_but_not_the_job() {
        let mut disk = Disk::new(10.0);
        disk.run(5, 500.0, 900);
        disk.run(20, 500.0, 0);
        assert_eq!(disk.governor.limit, Some(FLOOR));
        disk.run(20, 500.0, 0);
        assert_eq!(disk.governor.limit, None);
    }
}
