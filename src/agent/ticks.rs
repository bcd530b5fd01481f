//! When the agent's loop runs: each second, in step with the kernel's quota periods.
//!
//! The kernel refills a quota that is written, and again as its period starts. A pod whose quota
//! is written in mid-period would get it twice.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tokio::time::Instant;

pub const TICK: Duration = Duration::from_secs(1);
/// Periods of one second start in the first 100 ms of each second of the monotonic clock.
const PHASE: Duration = Duration::from_millis(50);

pub fn next_tick() -> Instant {
    let clock = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
    Instant::now() + wait_from(clock)
}

/// At least half a tick, so that there is usage to measure also after a start or a stall.
fn wait_from(clock: Duration) -> Duration {
    let earliest = clock + TICK / 2;
    let whole_seconds = (earliest - PHASE).as_secs() + 1;
    Duration::from_secs(whole_seconds) + PHASE - clock
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_return_to_their_phase_and_never_come_in_a_burst() {
        for (clock, next) in [
            (0, 1050),
            (7049, 8050),
            (7053, 8050),
            (7549, 8050),
            (7551, 9050),
            (7999, 9050),
        ] {
            let [clock, next] = [clock, next].map(Duration::from_millis);
            assert_eq!(clock + wait_from(clock), next, "at {clock:?}");
        }
    }
}
