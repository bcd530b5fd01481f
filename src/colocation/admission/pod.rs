//! The parts of a pod that admission reads. Patches name only what they change, so the rest of the
//! pod is never parsed and can't be lost.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::{Deserialize, Deserializer, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{object::only_from_objects, resource_list::ResourceList};
use crate::model::pod::Role;

pub type Labels = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(remote = "Self", default)]
pub struct Pod {
    pub metadata: Metadata,
    pub spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self", default, rename_all = "camelCase")]
pub struct Metadata {
    /// Only profiles need them parsed.
    labels: Option<Box<RawValue>>,
    pub annotations: Option<BTreeMap<CompactString, CompactString>>,
    #[serde(deserialize_with = "nullable")]
    pub owner_references: Vec<Owner>,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self", default)]
pub struct Owner {
    pub kind: CompactString,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self", default, rename_all = "camelCase")]
pub struct Spec {
    #[serde(deserialize_with = "nullable")]
    init_containers: Vec<Container>,
    #[serde(deserialize_with = "nullable")]
    containers: Vec<Container>,
    pub resources: Option<Requirements>,
    #[serde(deserialize_with = "nullable")]
    pub volumes: Vec<Volume>,
    pub affinity: Option<Affinity>,
    pub scheduler_name: CompactString,
    pub priority_class_name: CompactString,
    pub priority: Option<IgnoredAny>,
    pub preemption_policy: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self", default, rename_all = "camelCase")]
pub struct Container {
    pub name: CompactString,
    pub resources: Option<Requirements>,
    #[serde(deserialize_with = "nullable")]
    pub env: Vec<Variable>,
    restart_policy: CompactString,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self", default)]
pub struct Requirements {
    #[serde(deserialize_with = "nullable")]
    pub requests: ResourceList,
    #[serde(deserialize_with = "nullable")]
    pub limits: ResourceList,
}

#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase")]
pub struct Variable {
    pub value_from: Option<Source>,
}

/// Where a variable or a file gets its value.
#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase")]
pub struct Source {
    pub resource_field_ref: Option<Box<ResourceField>>,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self", default, rename_all = "camelCase")]
pub struct ResourceField {
    pub container_name: CompactString,
    pub resource: CompactString,
    pub divisor: CompactString,
}

/// A volume, or one source of a projected volume.
#[derive(Deserialize)]
#[serde(remote = "Self")]
pub struct Volume {
    #[serde(rename = "downwardAPI")]
    pub downward_api: Option<DownwardFiles>,
    pub projected: Option<Projected>,
}

#[derive(Deserialize)]
#[serde(remote = "Self")]
pub struct DownwardFiles {
    #[serde(default, deserialize_with = "nullable")]
    pub items: Vec<Source>,
}

#[derive(Deserialize)]
#[serde(remote = "Self")]
pub struct Projected {
    #[serde(default, deserialize_with = "nullable")]
    pub sources: Vec<Volume>,
}

#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase")]
pub struct Affinity {
    pub node_affinity: Option<NodeAffinity>,
}

#[derive(Deserialize)]
#[serde(remote = "Self")]
pub struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Option<NodeSelector>,
}

#[derive(Deserialize)]
#[serde(remote = "Self")]
pub struct NodeSelector {
    #[serde(rename = "nodeSelectorTerms", default, deserialize_with = "nullable")]
    pub terms: Vec<Term>,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self", default, rename_all = "camelCase")]
pub struct Term {
    #[serde(deserialize_with = "nullable")]
    pub match_expressions: Vec<Expression>,
    #[serde(deserialize_with = "nullable")]
    pub match_fields: Vec<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(remote = "Self", default)]
pub struct Expression {
    pub key: String,
    pub operator: CompactString,
    #[serde(deserialize_with = "nullable")]
    pub values: Vec<CompactString>,
}

only_from_objects! {
    Pod, Metadata, Owner, Spec, Container, Requirements, Variable, Source, ResourceField,
    Volume, DownwardFiles, Projected, Affinity, NodeAffinity, NodeSelector, Term, Expression
}

/// A container, and where it stands in its pod.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub role: Role,
    pub index: usize,
    pub container: &'a Container,
}

impl Pod {
    pub fn labels(&self) -> Labels {
        let text = self.metadata.labels.as_deref().map_or("", RawValue::get);
        serde_json::from_str(text).unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        Some(self.metadata.annotations.as_ref()?.get(key)?)
    }

    /// In the order in which they start.
    pub fn members(&self) -> impl Iterator<Item = Member<'_>> {
        let init = self.spec.init_containers.iter().enumerate();
        let init = init.map(
            |(index, container)| match container.restart_policy.as_str() {
                "Always" => (Role::Sidecar, index, container),
                _ => (Role::Init, index, container),
            },
        );
        let main = self.spec.containers.iter().enumerate();
        init.chain(main.map(|(index, container)| (Role::Main, index, container)))
            .map(|(role, index, container)| Member {
                role,
                index,
                container,
            })
    }

    /// Each container's resources, then the pod's own.
    pub fn all_resources(&self) -> impl Iterator<Item = (Option<Member<'_>>, &Requirements)> {
        let members = self
            .members()
            .map(|member| (Some(member), member.resources()));
        members.chain(self.spec.resources.iter().map(|own| (None, own)))
    }
}

impl<'a> Member<'a> {
    pub fn name(self) -> &'a str {
        &self.container.name
    }

    pub fn resources(self) -> &'a Requirements {
        static NONE: Requirements = Requirements {
            requests: ResourceList::EMPTY,
            limits: ResourceList::EMPTY,
        };
        self.container.resources.as_ref().unwrap_or(&NONE)
    }

    /// The field of the spec that lists it.
    pub fn list(self) -> &'static str {
        match self.role {
            Role::Init | Role::Sidecar => "initContainers",
            Role::Main => "containers",
        }
    }
}

impl Requirements {
    /// Each list, with the name of its field.
    pub fn lists(&self) -> [(&'static str, &ResourceList); 2] {
        [("requests", &self.requests), ("limits", &self.limits)]
    }
}

/// Go writes an empty list as `null`.
fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
