//! Tells when a cgroup has run out of memory at its own limit, and not at a child's.

use std::{
    fs::File,
    os::fd::{AsRawFd, OwnedFd},
};

use rustix::event::{EventfdFlags, eventfd};

use super::{Cgroup, Version, field, limit::write, read};

pub enum OomWatch {
    /// v1 counts only in the victim's cgroup, which goes with its container, so it has to signal.
    Signalled(OwnedFd),
    Counted(u64),
}

impl OomWatch {
    /// `None` if the kernel can't tell.
    pub fn start(cgroup: &Cgroup) -> Option<Self> {
        if cgroup.version == Version::V2 {
            return count(cgroup).map(Self::Counted);
        }
        let control = File::open(cgroup.memory.join("memory.oom_control")).ok()?;
        let events = eventfd(0, EventfdFlags::NONBLOCK | EventfdFlags::CLOEXEC).ok()?;
        let request = format!("{} {}", events.as_raw_fd(), control.as_raw_fd());
        write(&cgroup.memory.join("cgroup.event_control"), &request).ok()?;
        Some(Self::Signalled(events))
    }

    /// Whether it has happened since the last call.
    pub fn has_fired(&mut self, cgroup: &Cgroup) -> bool {
        match self {
            Self::Counted(seen) => {
                count(cgroup).is_some_and(|now| now > std::mem::replace(seen, now))
            }
            // The signal also comes when an ancestor runs out, and when the cgroup is removed.
            Self::Signalled(events) => {
                let has_met_limit =
                    || read(&cgroup.memory.join("memory.failcnt"), |it| Some(it != "0"));
                rustix::io::read(events, &mut [0; 8]).is_ok() && has_met_limit().unwrap_or(false)
            }
        }
    }
}

fn count(cgroup: &Cgroup) -> Option<u64> {
    read(&cgroup.memory.join("memory.events.local"), |text| {
        field(text, "oom")
    })
    .ok()
}
