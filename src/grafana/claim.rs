//! Which thing in which Grafana is an object's own. Nothing is deleted without such a claim.
//!
//! It is an annotation, written before the first push, because the CRDs' status has no room for it.

use kube::{Resource, ResourceExt};
use serde::{Deserialize, Serialize};

use super::client::is_segment;
use crate::api::text::short_hash;
use crate::runtime::watch::key_of;

/// The key names the format's version.
pub const ANNOTATION: &str = "colocation.openfuyao.com/grafana-claim.v1";
/// Part of the stored format: links to dashboards depend on it.
const HASH_BYTES: usize = 12;
/// Grafana's limit.
const MAX_UID_LENGTH: usize = 40;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// The object's UID, so that a copy of the object claims nothing.
    pub owner: String,
    /// `namespace/name`
    pub binding: String,
    /// In Grafana.
    pub uid: String,
    /// The [`fingerprint`] of the last push, if it succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pushed: Option<String>,
}

impl Claim {
    pub fn of(object: &impl Resource) -> Option<Self> {
        let claim: Self = serde_json::from_str(object.annotations().get(ANNOTATION)?).ok()?;
        (object.meta().uid.as_ref() == Some(&claim.owner) && is_segment(&claim.uid))
            .then_some(claim)
    }

    pub fn is_on(&self, binding: &str, uid: &str) -> bool {
        self.binding == binding && self.uid == uid
    }

    /// `occupied` is whether Grafana already has something where this claim points.
    pub fn step_from(&self, before: Option<Self>, occupied: bool) -> Step {
        match before {
            None => Step::Take,
            Some(before) if before.is_on(&self.binding, &self.uid) => Step::Stay,
            Some(before) if before.binding == self.binding => Step::Rename(before),
            // Two bindings may name one Grafana, and then the old copy is the new one.
            Some(before) if before.uid == self.uid && occupied => Step::Take,
            Some(before) => Step::Move(before),
        }
    }
}

/// How a new claim follows an object's last one, whose copy is to be deleted if it is given here.
#[derive(Debug, PartialEq)]
pub enum Step {
    Take,
    Stay,
    /// To another UID in the same Grafana.
    Rename(Claim),
    /// To another binding.
    Move(Claim),
}

/// How Grafana counts one thing: any save raises the version, and a new thing has a new id.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Revision {
    pub id: i64,
    pub version: i64,
}

/// Changes with the object's spec, its binding, its Secret and its copy in Grafana. Comparing
/// contents instead would never settle, because Grafana rewrites some of what it is sent.
pub fn fingerprint(object: &impl Resource, binding_revision: &str, copy: Revision) -> String {
    let generation = object.meta().generation.unwrap_or_default();
    let Revision { id, version } = copy;
    short_hash(
        &format!("{generation}/{binding_revision}/{id}/{version}"),
        HASH_BYTES,
    )
}

/// For an object that names no UID: the same wherever and whenever it is created.
pub fn derived_uid(object: &impl Resource) -> String {
    short_hash(&key_of(object), HASH_BYTES)
}

pub fn is_uid(text: &str) -> bool {
    (1..=MAX_UID_LENGTH).contains(&text.len())
        && (text.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;

    use super::*;

    #[test]
    fn a_derived_uid_never_changes() {
        let mut object = ConfigMap::default();
        object.metadata.namespace = Some("shop".into());
        object.metadata.name = Some("checkout".into());
        // printf shop/checkout | sha256sum
        assert_eq!(derived_uid(&object), "1dfc2ea56f23fbee33054f9c");
    }
}
