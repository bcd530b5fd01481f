//! What a decision depends on, besides the pod.

use std::sync::Arc;

use super::{limit_range::LimitRange, priority::Priorities, profiles::Profile, quota::FullQuota};
use crate::{
    colocation::sharing::Ledger,
    model::{state::SharedState, units::Resources},
};

pub struct Settings {
    /// The operator's own, which is exempt.
    pub namespace: String,
    pub scheduler_name: Option<String>,
    /// Whether LS and HLS pods get their level's PriorityClass.
    pub level_priorities: bool,
    /// The requests of a BE pod that asks for none of a resource.
    pub be_defaults: Resources,
}

impl Settings {
    pub(super) fn exempts(&self, namespace: &str) -> bool {
        namespace == "kube-system" || namespace == self.namespace
    }
}

/// The cluster, as it bears on the pods of one namespace.
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub state: &'a SharedState,
    pub ledger: &'a Ledger,
    pub namespace: &'a str,
    /// For a pod that falls back: the id of the promise of room, or why there is none.
    pub promise: Option<Result<String, String>>,
    pub priorities: Priorities,
    /// Those that select the namespace.
    pub profiles: Vec<Arc<Profile>>,
    pub limit_ranges: Vec<Arc<LimitRange>>,
    pub full_quotas: Vec<Arc<FullQuota>>,
}
