//! What several sections of a policy have in common.

use std::{borrow::Cow, collections::BTreeMap};

use k8s_openapi::{
    api::core::v1::{EnvVar, Toleration, Volume, VolumeMount},
    apimachinery::pkg::{api::resource::Quantity, util::intstr::IntOrString},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// An integer that the API server keeps from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounded<const MIN: u32, const MAX: u32, const DEFAULT: u32>(pub u32);

impl<const MIN: u32, const MAX: u32, const DEFAULT: u32> Default for Bounded<MIN, MAX, DEFAULT> {
    fn default() -> Self {
        Self(DEFAULT)
    }
}

impl<const MIN: u32, const MAX: u32, const DEFAULT: u32> JsonSchema for Bounded<MIN, MAX, DEFAULT> {
    fn schema_name() -> Cow<'static, str> {
        format!("From{MIN}To{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer", "format": "int32", "minimum": MIN, "maximum": MAX})
    }
}

/// A number of nodes, or a percentage of the NPU nodes that is rounded up.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("pattern" = "^(100|[1-9][0-9]?)%$", "x-kubernetes-validations" = [{
    "rule": "type(self) == string || (self >= 1 && self <= 5000)",
    "message": "must be a number from 1 to 5000, or a percentage such as 25%",
}]))]
pub struct NodeLimit(IntOrString);

impl Default for NodeLimit {
    fn default() -> Self {
        Self(IntOrString::String("25%".into()))
    }
}

impl NodeLimit {
    /// The limit among this many nodes.
    pub fn of(&self, nodes: usize) -> usize {
        match &self.0 {
            IntOrString::Int(count) => usize::try_from(*count).unwrap_or(0),
            IntOrString::String(text) => (text.trim_end_matches('%').parse())
                .map_or(0, |percent: usize| (nodes * percent).div_ceil(100)),
        }
    }
}

/// With false, the component's objects are removed and none is created.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Managed(pub bool);

impl Default for Managed {
    fn default() -> Self {
        Self(true)
    }
}

/// `[registry/]repository[:tag]`. Without a repository, the other two amend the default image.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Image {
    #[schemars(pattern(r"^[A-Za-z0-9._:/\[\]-]*$"))]
    pub registry: String,
    #[schemars(pattern(r"^[A-Za-z0-9._:/@\[\]-]*$"))]
    pub repository: String,
    #[schemars(pattern(r"^[A-Za-z0-9._:@-]*$"))]
    pub tag: String,
    #[schemars(extend("enum" = ["", "Always", "IfNotPresent", "Never"]))]
    pub image_pull_policy: String,
    pub image_pull_secrets: Vec<String>,
}

impl Image {
    /// The tag that the policy gives, by itself or as part of `repository`.
    pub fn named_tag(&self) -> Option<&str> {
        match self.tag.as_str() {
            "" => tag_of(&self.repository),
            tag => Some(tag),
        }
    }
}

/// The tag of a whole image reference.
pub fn tag_of(reference: &str) -> Option<&str> {
    let name = reference.split('@').next()?.rsplit('/').next()?;
    Some(name.split_once(':')?.1)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Placement {
    /// Merged into the pod's node selector.
    pub node_selector: BTreeMap<String, String>,
    /// Added to the pod's tolerations.
    pub tolerations: Vec<Toleration>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Basics {
    pub managed: Managed,
    pub image_spec: Image,
    #[serde(flatten)]
    pub placement: Placement,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Workload {
    #[serde(flatten)]
    pub basics: Basics,
    /// Merged into the container's environment by name.
    pub env: Vec<EnvVar>,
    pub command_spec: Command,
    pub volume_spec: Volumes,
    pub resources: Resources,
}

/// Replaces the container's command and arguments.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Command {
    pub command: Vec<String>,
    pub args: Vec<String>,
}

/// Merged into the pod's volumes and the container's mounts by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Volumes {
    pub volumes: Vec<Volume>,
    pub volume_mounts: Vec<VolumeMount>,
}

/// Merged into the container's resources by key.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Resources {
    #[schemars(schema_with = "quantities")]
    pub limits: BTreeMap<String, Quantity>,
    #[schemars(schema_with = "quantities")]
    pub requests: BTreeMap<String, Quantity>,
}

fn quantities(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "additionalProperties": {
        "x-kubernetes-int-or-string": true,
        "pattern": r"^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$",
    }})
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Log {
    pub log_level: LogLevel,
    /// An absolute path on the node, at least one directory deep.
    #[schemars(pattern(r"^((/[^/:$]+){2,})?$"))]
    pub log_file: String,
    /// How many old files are kept.
    pub rotate: Bounded<1, 30, 30>,
    /// For how many days they are kept.
    pub max_age: Bounded<7, 700, 7>,
    pub compress: bool,
}

/// Log settings of a program that can't compress its logs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.compress) || !self.compress",
    "message": "compress must be false: only the trainer can compress its logs",
}]))]
pub struct PlainLog(pub Log);

/// The numbers are those of MindCluster's `-logLevel`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum LogLevel {
    Debug = -1,
    #[default]
    Info = 0,
    Warning = 1,
    Error = 2,
    Critical = 3,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Toggle {
    pub enabled: bool,
}
