//! Which PriorityClass a pod of each level gets.

use std::sync::Arc;

use k8s_openapi::api::scheduling::v1 as scheduling;
use kube::ResourceExt;

use super::refusal::Refusal;
use crate::{
    api::pod::Pod,
    model::qos::QosLevel,
    runtime::webhook::{Patch, pointer},
};

/// The preemptionPolicy of a pod that has none.
pub const PREEMPT_LOWER_PRIORITY: &str = "PreemptLowerPriority";

#[derive(PartialEq)]
pub struct PriorityClass {
    pub name: String,
    pub value: i32,
    pub preemption_policy: String,
    /// The API server gives it to each pod that names no class.
    pub is_default: bool,
}

impl From<&scheduling::PriorityClass> for PriorityClass {
    fn from(class: &scheduling::PriorityClass) -> Self {
        let policy = class.preemption_policy.as_deref();
        Self {
            name: class.name_any(),
            value: class.value,
            preemption_policy: policy.unwrap_or(PREEMPT_LOWER_PRIORITY).into(),
            is_default: class.global_default == Some(true),
        }
    }
}

/// The cluster's classes, and the rule for LS and HLS pods.
#[derive(Default)]
pub struct Priorities {
    pub classes: Vec<Arc<PriorityClass>>,
    /// Whether LS and HLS pods get their level's class too, with which they preempt other pods.
    pub for_every_level: bool,
}

impl Priorities {
    pub fn class(&self, name: &str) -> Option<&PriorityClass> {
        let found = self.classes.iter().find(|class| class.name == name);
        found.map(Arc::as_ref)
    }

    /// The class that `pod` must be given at `level`, or `None` if it keeps what it has.
    pub fn replacement<Raw>(
        &self,
        pod: &Pod<Raw>,
        level: QosLevel,
    ) -> Result<Option<&'static str>, Refusal> {
        let (wanted, short) = match level {
            QosLevel::Be => ("priority-be", "be"),
            _ if !self.for_every_level => return Ok(None),
            QosLevel::Hls => ("priority-hls", "hls"),
            QosLevel::Ls => ("priority-ls", "ls"),
        };
        let found = pod.spec.priority_class_name.as_str();
        let class = self.class(found);
        if found == wanted || found == short {
            Ok(None)
        } else if found.is_empty() || class.is_some_and(|class| class.is_default) {
            Ok(Some(wanted))
        } else if level != QosLevel::Be {
            Err(Refusal::NotLevelsClass(found.into(), level, wanted))
        } else if class.map_or(pod.spec.priority, |class| class.value) < 0 {
            Ok(None)
        } else {
            Err(Refusal::PriorityNotNegative(found.into()))
        }
    }

    /// Sets the class, with its number and policy. The API server fills those in only between its
    /// two rounds of webhooks, and this may be the second.
    pub fn assign(&self, name: &str, patch: &mut Patch) {
        let [priority, policy] = ["priority", "preemptionPolicy"].map(|it| pointer!["spec", it]);
        patch.set(pointer!["spec", "priorityClassName"], name);
        if let Some(class) = self.class(name) {
            patch.set(priority, class.value);
            patch.set(policy, class.preemption_policy.as_str());
        } else {
            patch.clear(priority);
            patch.clear(policy);
        }
    }
}
