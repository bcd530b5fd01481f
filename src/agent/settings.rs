//! The settings that the agent enforces: its flags, under the node's ColocationPolicy.

use std::time::Duration;

use crate::{
    api::report::Guidance,
    model::{limits::Limits, units::Bytes},
};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub limits: Limits,
    /// Zero never evicts.
    pub cpu_starvation: Duration,
    pub eviction_cooldown: Duration,
    pub disk_control: bool,
    pub page_cache_control: bool,
    pub cpu_wait_control: bool,
    /// The Node's allocatable memory, once the operator has told it.
    pub allocatable_memory: Option<Bytes>,
    /// Whether the operator has told us the node's policy. Until then these may be the wrong ones.
    pub confirmed: bool,
}

impl Settings {
    /// The share of memory that BE pods can't push the node past: halfway from the watermark to full.
    pub(super) fn memory_ceiling(&self) -> f64 {
        self.limits.memory_watermark.get().midpoint(1.0)
    }

    pub(super) fn under(self, guidance: Option<Guidance>) -> Self {
        let Some(guidance) = guidance else {
            return self;
        };
        let (policy, allocatable) = (guidance.settings, guidance.allocatable.memory);
        let starvation = (policy.cpu_starvation_seconds).map(|it| Duration::from_secs(it.into()));
        Self {
            limits: policy.applied_to(self.limits),
            cpu_starvation: starvation.unwrap_or(self.cpu_starvation),
            disk_control: policy.disk_control.unwrap_or(self.disk_control),
            page_cache_control: policy.page_cache_control.unwrap_or(self.page_cache_control),
            cpu_wait_control: policy.cpu_wait_control.unwrap_or(self.cpu_wait_control),
            allocatable_memory: (allocatable > Bytes::ZERO).then_some(allocatable),
            confirmed: true,
            ..self
        }
    }
}
