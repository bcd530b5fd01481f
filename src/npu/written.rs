//! The annotation that tells our values of shared keys from a user's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::api::npu::keys;

/// The values that we gave to shared keys. Any other value there is the user's.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Written {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

impl Written {
    /// Reads it from a node's annotations. If it is damaged, every value counts as the user's.
    pub fn read(annotations: &BTreeMap<String, String>) -> Self {
        let text = annotations.get(keys::WRITTEN);
        text.and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default()
    }
}
