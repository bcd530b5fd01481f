//! A CustomResourceDefinition whose schemas stay JSON. Parsed, they take forty times the memory.

use kube::{Resource, api::ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};

use super::{Crd, slim};

#[derive(Clone, Debug, Serialize, Deserialize, Resource)]
#[resource(inherit = Crd)]
#[serde(rename_all = "camelCase")]
pub struct PackedCrd {
    api_version: String,
    kind: String,
    #[serde(deserialize_with = "slim::metadata")]
    pub metadata: ObjectMeta,
    pub spec: Spec,
    #[serde(default, skip_serializing)]
    status: Status,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub versions: Vec<Version>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub name: String,
    pub storage: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<Box<RawValue>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct Status {
    conditions: Option<Vec<Condition>>,
}

#[derive(Clone, Debug, Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}

impl PackedCrd {
    pub fn is_established(&self) -> bool {
        (self.status.conditions.iter().flatten())
            .any(|condition| condition.r#type == "Established" && condition.status == "True")
    }
}

impl TryFrom<Crd> for PackedCrd {
    type Error = serde_json::Error;

    fn try_from(crd: Crd) -> serde_json::Result<Self> {
        serde_json::from_str(&serde_json::to_string(&crd)?)
    }
}
