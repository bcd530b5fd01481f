//! The settings that the agent enforces: its flags, under the node's ColocationPolicy.

use std::time::Duration;

use crate::{api::report::Guidance, model::limits::Limits};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub limits: Limits,
    /// Zero never evicts.
    pub cpu_starvation: Duration,
    pub eviction_cooldown: Duration,
    /// Whether the operator has told us the node's policy. Until then these may be the wrong ones.
    pub confirmed: bool,
}

impl Settings {
    pub(super) fn under(self, guidance: Option<Guidance>) -> Self {
        let Some(policy) = guidance.map(|guidance| guidance.settings) else {
            return self;
        };
        let starvation = (policy.cpu_starvation_seconds).map(|it| Duration::from_secs(it.into()));
        Self {
            limits: policy.applied_to(self.limits),
            cpu_starvation: starvation.unwrap_or(self.cpu_starvation),
            confirmed: true,
            ..self
        }
    }
}
