//! The resource record: a BE pod's be-* amounts as an annotation, for programs on the node that see
//! a pod's annotations but not its spec.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::resources::ResourceList;

/// Containers that ask for nothing are left out.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub init_containers: BTreeMap<CompactString, RecordEntry>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub containers: BTreeMap<CompactString, RecordEntry>,
    /// What `spec.resources` held, which can't name be-*. openFuyao's record lacks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<RecordEntry>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordEntry {
    pub requests: ResourceList,
    #[serde(skip_serializing_if = "ResourceList::is_empty")]
    pub limits: ResourceList,
}

impl Record {
    /// Whether two annotations hold the same JSON, however it is laid out.
    pub fn same(one: Option<&str>, other: Option<&str>) -> bool {
        let parse = |text: Option<&str>| serde_json::from_str::<serde_json::Value>(text?).ok();
        one == other || parse(one).is_some_and(|one| Some(one) == parse(other))
    }
}
