//! Which ColocationProfile selects a pod.

use std::{cmp::Reverse, collections::BTreeMap};

use kube::{
    ResourceExt,
    core::{ParseExpressionError, Selector, SelectorExt},
};

use crate::{
    api::{colocation_profile::ColocationProfile, keys::QOS_LEVEL, pod::AdmissionPod},
    model::qos::{QosLevel, UnknownLevel},
};

pub type Labels = BTreeMap<String, String>;

/// A ColocationProfile, parsed.
#[derive(PartialEq)]
pub struct Profile {
    pub name: String,
    pub level: QosLevel,
    priority: i32,
    namespaces: Selector,
    pods: Selector,
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidProfile {
    #[error("spec.qosLevel: {0}")]
    Level(#[from] UnknownLevel),
    #[error("spec.{0}: {1}")]
    Selector(&'static str, ParseExpressionError),
}

impl TryFrom<&ColocationProfile> for Profile {
    type Error = InvalidProfile;

    fn try_from(profile: &ColocationProfile) -> Result<Self, InvalidProfile> {
        let spec = profile.spec.clone();
        let parse = |field, selector| {
            Selector::try_from(selector).map_err(|error| InvalidProfile::Selector(field, error))
        };
        Ok(Self {
            name: profile.name_any(),
            level: spec.qos_level.parse()?,
            priority: spec.priority,
            namespaces: parse("namespaceSelector", spec.namespace_selector)?,
            pods: parse("podSelector", spec.pod_selector.unwrap_or_default())?,
        })
    }
}

/// Whether a profile may give `pod` its level. A pod that a Node owns mirrors a static pod.
pub fn is_eligible(pod: &AdmissionPod) -> bool {
    let mut owners = pod.owner_references().iter();
    pod.annotation(QOS_LEVEL).is_none()
        && !owners.any(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node"))
}

/// The profile for a pod with these labels. The highest priority wins; among equals, the first by name.
pub fn select<'a>(
    profiles: impl Iterator<Item = &'a Profile>,
    namespace: &Labels,
    pod: &Labels,
) -> Option<&'a Profile> {
    profiles
        .filter(|profile| profile.namespaces.matches(namespace) && profile.pods.matches(pod))
        .min_by_key(|profile| (Reverse(profile.priority), &profile.name))
}
