//! One disk: its limit for BE pods, and whether the kernel's throttle can be trusted to keep it.

use std::time::Duration;

use tracing::debug;

use super::governor::{Governor, Second, times};
use crate::{
    agent::{
        cgroup::{Io, IoLimit},
        host::DiskStats,
    },
    model::{
        throttle::Throttle,
        units::{Bytes, Share},
    },
};

/// Writes this far above twice what was expected have gone around the throttle.
const LEAK: Bytes = Bytes::mebibytes(16);

pub struct Disk {
    stats: DiskStats,
    governor: Governor,
    /// Whether a write of a limit has been tried, and why it failed.
    pub probe: Option<Result<(), String>>,
    /// How many cgroups share the limit.
    pub users: i64,
    /// See [`crate::agent::host::Host::safe_backlog`].
    safe_backlog: Option<Bytes>,
    pacing: Option<Pacing>,
    /// What BE pods put into the page cache for it in the last second.
    dirtied: Bytes,
    /// Whether the limit held for the whole of the last second.
    is_settled: bool,
}

/// Why buffered writes are slowed where they are made, by a CPU quota.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Pacing {
    /// Waiting in the throttle's queue, they would hold up the journal. So they aren't queued.
    Journal,
    /// The kernel writes them back in nobody's name, as v1 does.
    Writeback,
}

/// What the pods did on one disk since the last tick.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub elapsed: Duration,
    pub be: Io,
    pub others: Io,
    pub others_stall: Option<Share>,
    /// The page cache of BE pods that has yet to reach any disk, and how much that has grown.
    pub backlog: Bytes,
    pub backlog_growth: Bytes,
    /// Whether writes that no pod is named for are likely those of BE pods.
    pub owns_writeback: bool,
}

impl Disk {
    pub fn new(stats: DiskStats) -> Self {
        Self {
            stats,
            governor: Governor::default(),
            probe: None,
            users: 0,
            safe_backlog: None,
            pacing: None,
            dirtied: Bytes::ZERO,
            is_settled: false,
        }
    }

    /// `safe_backlog` is asked when a limit begins.
    pub fn advance(
        &mut self,
        stats: DiskStats,
        now: Traffic,
        safe_backlog: impl FnOnce(&str) -> Option<Bytes>,
    ) {
        let per_second = 1.0 / now.elapsed.as_secs_f64();
        let all = stats.io.saturating_sub(self.stats.io);
        let time = stats.time.saturating_sub(self.stats.time);
        self.stats = stats;
        // A cgroup's counters run ahead of its throttle, so under a limit only the disk's will do.
        let rest = all.saturating_sub(now.others);
        let before = self.governor.limit;
        let is_rest = now.owns_writeback || before.is_some() && self.users > 0;
        let be = if is_rest { rest } else { now.be };
        self.dirtied = times(rest.written + now.backlog_growth, per_second);
        let second = Second {
            latency: time.div_f64(all.requests.max(1) as f64),
            others_requests: now.others.requests as f64 * per_second,
            others_stall: now.others_stall,
            be_rate: times(be.cost(), per_second)
                .max(self.pacing.map_or(Bytes::ZERO, |_| self.dirtied)),
        };
        self.governor.advance(second);
        let Some(limit) = self.governor.limit else {
            (self.pacing, self.is_settled) = (None, false);
            return;
        };
        if before.is_none() {
            self.safe_backlog = safe_backlog(&self.stats.name);
        }
        // What the disk should have written, had the kernel named BE pods for all their writes.
        let expected = match before {
            None => Some(times(now.be.written, per_second)),
            Some(before) => self.is_settled.then_some(before),
        };
        let allowed = expected.map(|it| it + it + LEAK);
        if self.safe_backlog.is_some_and(|safe| now.backlog >= safe) {
            self.pacing = Some(Pacing::Journal);
        } else if now.owns_writeback
            && allowed.is_some_and(|it| times(rest.written, per_second) > it)
        {
            self.pacing.get_or_insert(Pacing::Writeback);
        }
        debug!(disk = self.stats.name, %limit, ?second, pacing = ?self.pacing, "throttled");
        self.is_settled = before.is_some_and(|before| before <= limit);
    }

    pub fn is_limited(&self) -> bool {
        self.governor.limit.is_some()
    }

    /// The limit of each cgroup: an equal part among those that use the disk.
    pub fn share(&self) -> IoLimit {
        let share = self
            .governor
            .limit
            .map(|it| Bytes(it.0 / self.users.max(1)));
        IoLimit {
            read: share,
            write: share.filter(|_| self.pacing != Some(Pacing::Journal)),
        }
    }

    /// By what factor buffered writers may speed up or must slow down, if they are paced.
    pub fn pace(&self) -> Option<f64> {
        let limit = self.pacing.and(self.governor.limit)?;
        Some((limit.0 as f64 / self.dirtied.0.max(1) as f64).min(2.0))
    }

    /// The limit for all BE pods together.
    pub fn limit(&self) -> Option<(&str, Bytes)> {
        Some((&self.stats.name, self.governor.limit?))
    }

    pub fn throttle(&self) -> Option<Throttle> {
        let throttle =
            |reason, message| Some(Throttle::new("disk", &self.stats.name, reason, message));
        if let Some(Err(error)) = &self.probe {
            return throttle(
                "Unsupported",
                format!("BE pods can't be throttled on it: {error}."),
            );
        }
        let limit = self.governor.limit?;
        let held =
            format!("BE pods may use {limit}/s of it, since they slowed other pods' requests");
        match self.pacing {
            None => throttle("NeighboursWait", format!("{held}.")),
            Some(Pacing::Journal) => throttle(
                "Paced",
                format!(
                    "{held}. Throttled writes would stall its ext4 journal, so buffered writers get less CPU instead."
                ),
            ),
            Some(Pacing::Writeback) => throttle(
                "Paced",
                format!(
                    "{held}. cgroup v1 can't throttle background writeback, so buffered writers also get less CPU."
                ),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{super::governor::FLOOR, *};

    /// A disk on which a database has suffered for four seconds, in each of which the disk wrote
    /// this many MiB besides, while BE pods held 200 MiB of unwritten cache.
    fn suffering(written: [i64; 4], safe_backlog: Option<i64>, is_background: bool) -> Disk {
        let stats = |io, time| DiskStats {
            name: "sda".into(),
            io,
            time,
        };
        let mut disk = Disk::new(stats(Io::default(), Duration::ZERO));
        disk.users = 2;
        for written in written.map(Bytes::mebibytes) {
            let be = Io {
                written,
                ..Io::default()
            };
            let others = Io {
                requests: 500,
                ..Io::default()
            };
            let now = Traffic {
                elapsed: Duration::from_secs(1),
                be: if is_background { Io::default() } else { be },
                others,
                backlog: Bytes::mebibytes(200),
                owns_writeback: true,
                ..Traffic::default()
            };
            let next = stats(
                disk.stats.io + be + others,
                disk.stats.time + Duration::from_secs(5),
            );
            disk.advance(next, now, |_| safe_backlog.map(Bytes::mebibytes));
        }
        disk
    }

    #[test]
    fn writes_are_paced_where_the_throttle_would_stall_a_journal_or_miss_them() {
        let (kept, leaking, half) = ([900, 200, 9, 9], [900; 4], Some(Bytes(FLOOR.0 / 2)));
        for (case, disk, write, pace) in [
            ("no journal", suffering(kept, None, false), half, None),
            (
                "a large journal",
                suffering(kept, Some(4000), false),
                half,
                None,
            ),
            (
                "a small journal",
                suffering(leaking, Some(64), false),
                None,
                Some(0.01),
            ),
            (
                "v1, in the background",
                suffering(leaking, None, true),
                half,
                Some(0.01),
            ),
        ] {
            assert_eq!(disk.share(), IoLimit { read: half, write }, "{case}");
            assert_eq!(disk.pace(), pace, "{case}");
        }
    }
}
