//! Turns a cgroup's counters into rates and peaks.

use std::time::{Duration, Instant};

use super::cgroup::Cgroup;
use crate::model::units::{Bytes, Millicores, Resources};

/// The kernel updates CPU time by the tick, so over less than this a rate is mostly noise.
const SHORTEST_WINDOW: Duration = Duration::from_millis(200);

/// CPU use from one reading to the next.
#[derive(Default)]
pub struct CpuMeter(Option<(Instant, Duration)>);

impl CpuMeter {
    /// `None` the first time, too soon after the last, and when the cgroup has gone or is new.
    pub fn read(&mut self, cgroup: &Cgroup) -> Option<Millicores> {
        self.advance(cgroup.cpu_time().ok()?, Instant::now())
    }

    fn advance(&mut self, total: Duration, now: Instant) -> Option<Millicores> {
        if self.0.is_some_and(|(then, _)| now - then < SHORTEST_WINDOW) {
            return None;
        }
        let (then, earlier) = self.0.replace((now, total))?;
        let cores = total.checked_sub(earlier)?.div_duration_f64(now - then);
        Some(Millicores((cores * 1000.0).round() as i64))
    }
}

/// One container's mean CPU and peak working set between two reports, across its restarts.
#[derive(Default)]
pub struct ContainerMeter {
    cgroup: Option<Cgroup>,
    cpu: CpuMeter,
    last_usage: Option<Bytes>,
    peak: Bytes,
}

impl ContainerMeter {
    pub fn cgroup(&self) -> Option<&Cgroup> {
        self.cgroup.as_ref()
    }

    pub fn follow(&mut self, cgroup: Option<Cgroup>) {
        if cgroup != self.cgroup {
            self.cpu = CpuMeter::default();
            if let Some(cgroup) = &cgroup {
                self.cpu.read(cgroup);
            }
            self.cgroup = cgroup;
        }
    }

    pub fn sample_memory(&mut self) {
        // The statistics cost several times as much to read, and seldom could they show a new peak.
        if let Some(cgroup) = &self.cgroup
            && let Ok(usage) = cgroup.memory_usage()
            && self.last_usage.replace(usage) != Some(usage)
            && usage > self.peak
            && let Ok(memory) = cgroup.memory_of(usage)
        {
            self.peak = self.peak.max(memory.working_set());
        }
    }

    /// Ends the window. Without a rate the peak is kept for the next, so that an OOM is not missed.
    pub fn take(&mut self) -> Option<Resources> {
        self.last_usage = None;
        self.sample_memory();
        let cpu = self.cpu.read(self.cgroup.as_ref()?)?;
        self.last_usage = None;
        Some(Resources::new(cpu, std::mem::take(&mut self.peak)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_needs_two_readings_of_one_counter_some_time_apart() {
        let (mut meter, start) = (CpuMeter::default(), Instant::now());
        for (at, total, rate) in [
            (0, 5000, None),
            (10, 5020, None),
            (2000, 5500, Some(250)),
            (3000, 100, None),
            (4000, 2100, Some(2000)),
        ] {
            let read = meter.advance(
                Duration::from_millis(total),
                start + Duration::from_millis(at),
            );
            assert_eq!(read, rate.map(Millicores), "at {at}");
        }
    }
}
