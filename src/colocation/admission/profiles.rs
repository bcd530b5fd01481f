//! Which ColocationProfile selects a pod, and which pods it leaves alone.

use std::{cmp::Reverse, sync::Arc};

use kube::{
    ResourceExt,
    api::ObjectMeta,
    core::{ParseExpressionError, Selector, SelectorExt},
};

use super::{priority::Priorities, refusal::Refusal};
use crate::{
    api::{colocation_profile::ColocationProfile, constraints::Labels, keys::QOS_LEVEL, pod::Pod},
    model::{
        qos::{QosLevel, UnknownLevel},
        time::Moment,
    },
};

/// A ColocationProfile, parsed.
#[derive(PartialEq)]
pub struct Profile {
    pub name: String,
    pub level: QosLevel,
    /// Whether its pods are BE only if there is room.
    pub falls_back: bool,
    /// Pods that are older may have met another version of it, or none.
    pub changed: Option<Moment>,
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
            falls_back: spec.fallback.is_some(),
            changed: last_change(&profile.metadata),
            priority: spec.priority,
            namespaces: parse("namespaceSelector", spec.namespace_selector)?,
            pods: parse("podSelector", spec.pod_selector.unwrap_or_default())?,
        })
    }
}

impl Profile {
    pub fn selects_namespace(&self, labels: &Labels) -> bool {
        self.namespaces.matches(labels)
    }

    /// Checks that the level does this kind of pod no harm. Returns the pod's new class, if any.
    pub fn suits<Raw>(
        &self,
        pod: &Pod<Raw>,
        priorities: &Priorities,
    ) -> Result<Option<&'static str>, Refusal> {
        match self.level {
            QosLevel::Be if is_owned_by(pod, "StatefulSet") => {
                Err(Refusal::NotByDefault("of a StatefulSet"))
            }
            QosLevel::Be if pod.asks_for_devices() => {
                Err(Refusal::NotByDefault("with an accelerator or other device"))
            }
            level => priorities.replacement(pod, level),
        }
    }
}

/// Whether any profile may give `pod` its level. A pod that a Node owns mirrors a static pod.
pub fn is_eligible<Raw>(pod: &Pod<Raw>) -> bool {
    pod.annotation(QOS_LEVEL).is_none()
        && !pod.asks_for_be()
        && !is_owned_by(pod, "DaemonSet")
        && !is_owned_by(pod, "Node")
}

fn is_owned_by<Raw>(pod: &Pod<Raw>, kind: &str) -> bool {
    pod.owner_references()
        .iter()
        .any(|owner| owner.kind == kind)
}

/// The pod's profile, among those of its namespace. The highest priority wins; among equals, the
/// first by name.
pub fn select<'a, Raw>(profiles: &'a [Arc<Profile>], pod: &Pod<Raw>) -> Option<&'a Profile> {
    (profiles.iter().map(Arc::as_ref))
        .filter(|profile| profile.pods.matches(pod.labels()))
        .min_by_key(|profile| (Reverse(profile.priority), &profile.name))
}

/// When an object was last written, to the second.
pub fn last_change(metadata: &ObjectMeta) -> Option<Moment> {
    let writes = metadata.managed_fields.iter().flatten();
    (writes.flat_map(|entry| &entry.time))
        .chain(&metadata.creation_timestamp)
        .map(|time| time.0.into())
        .max()
}
