//! A list of requests or limits, as it is read from a pod and as it is written back.

use std::fmt;

use compact_str::CompactString;
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};

use super::amounts::Resource;

/// Each array is indexed by [`Resource`].
#[derive(Default)]
pub struct ResourceList {
    native: [Option<CompactString>; 2],
    be: [Option<CompactString>; 2],
    /// Whether it names any other resource, such as an NPU.
    pub has_others: bool,
}

impl ResourceList {
    pub const EMPTY: Self = Self {
        native: [None, None],
        be: [None, None],
        has_others: false,
    };

    pub fn native(&self, resource: Resource) -> Option<&str> {
        self.native[resource as usize].as_deref()
    }

    pub fn be(&self, resource: Resource) -> Option<&str> {
        self.be[resource as usize].as_deref()
    }

    /// Whether it asks for more than nothing of the native resource.
    pub fn has_native(&self, resource: Resource) -> bool {
        self.native(resource)
            .is_some_and(|text| resource.parse_native(text) != Ok(0))
    }
}

/// Appends a JSON object. The names are ours and the quantities have been parsed, so neither needs
/// escaping.
pub fn write_list<'a>(json: &mut String, entries: impl Iterator<Item = (&'static str, &'a str)>) {
    json.push('{');
    for (index, (name, quantity)) in entries.enumerate() {
        json.push_str(if index == 0 { "\"" } else { ",\"" });
        json.push_str(name);
        json.push_str("\":\"");
        json.push_str(quantity);
        json.push('"');
    }
    json.push('}');
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Name {
    Cpu,
    Memory,
    #[serde(rename = "kubernetes.io/be-cpu")]
    BeCpu,
    #[serde(rename = "kubernetes.io/be-memory")]
    BeMemory,
    #[serde(other)]
    Other,
}

impl<'de> Deserialize<'de> for ResourceList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::EMPTY)
    }
}

impl<'de> Visitor<'de> for ResourceList {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of quantities")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key()? {
            let slot = match name {
                Name::Cpu => &mut self.native[Resource::Cpu as usize],
                Name::Memory => &mut self.native[Resource::Memory as usize],
                Name::BeCpu => &mut self.be[Resource::Cpu as usize],
                Name::BeMemory => &mut self.be[Resource::Memory as usize],
                Name::Other => {
                    self.has_others = true;
                    map.next_value::<IgnoredAny>()?;
                    continue;
                }
            };
            *slot = map.next_value()?;
        }
        Ok(self)
    }
}
