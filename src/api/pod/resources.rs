//! Requests and limits, as a pod or a node spells them.

use std::fmt;

use compact_str::CompactString;
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{MapAccess, Visitor},
};

use crate::{
    api::{
        keys::{BE_CPU, BE_MEMORY},
        slim::{nullable, only_from_objects},
    },
    model::{
        quantity::{self, QuantityError},
        units::{Bytes, Millicores, Resources},
    },
};

/// A resource that has a be-* twin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Cpu,
    Memory,
}

impl Resource {
    pub const ALL: [Self; 2] = [Self::Cpu, Self::Memory];

    pub fn native_name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
        }
    }

    pub fn be_name(self) -> &'static str {
        match self {
            Self::Cpu => BE_CPU,
            Self::Memory => BE_MEMORY,
        }
    }

    /// Reads a quantity of cpu as millicores, or one of memory as bytes.
    pub fn parse_native(self, text: &str) -> Result<i64, QuantityError> {
        quantity::parse(text, if self == Self::Cpu { 3 } else { 0 })
    }

    /// This resource's part of `resources`, in millicores or bytes.
    pub fn of(self, resources: Resources) -> i64 {
        match self {
            Self::Cpu => resources.cpu.0,
            Self::Memory => resources.memory.0,
        }
    }
}

/// The `resources` of a container or a pod.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(remote = "Self", default)]
pub struct Requirements {
    #[serde(deserialize_with = "nullable")]
    pub requests: ResourceList,
    #[serde(deserialize_with = "nullable")]
    pub limits: ResourceList,
    /// Whether the field exists, as it must before a patch can add to it.
    #[serde(skip, default = "present")]
    pub is_present: bool,
}

only_from_objects!(Requirements);

fn present() -> bool {
    true
}

impl Requirements {
    /// Each list, with the name of its field.
    pub fn lists(&self) -> [(&'static str, &ResourceList); 2] {
        [("requests", &self.requests), ("limits", &self.limits)]
    }
}

/// The cpu, memory and be-* entries of a resource list. Each array is indexed by [`Resource`].
#[derive(Clone, Debug, Default)]
pub struct ResourceList {
    pub native: [Option<CompactString>; 2],
    pub be: [Option<CompactString>; 2],
    /// Whether it names any other resource.
    pub has_others: bool,
    /// Whether it holds more than 0 of a vendor's resource.
    pub has_devices: bool,
}

impl ResourceList {
    pub fn native_text(&self, resource: Resource) -> Option<&str> {
        self.native[resource as usize].as_deref()
    }

    pub fn be_text(&self, resource: Resource) -> Option<&str> {
        self.be[resource as usize].as_deref()
    }

    /// Whether it asks for more than 0 of the native resource.
    pub fn has_native(&self, resource: Resource) -> bool {
        resource.of(self.native()) != 0
    }

    pub fn cpu(&self) -> Option<Millicores> {
        units(self.native_text(Resource::Cpu), 3).map(Millicores)
    }

    pub fn memory(&self) -> Option<Bytes> {
        units(self.native_text(Resource::Memory), 0).map(Bytes)
    }

    pub fn be_cpu(&self) -> Option<Millicores> {
        let text = self.be_text(Resource::Cpu)?;
        Some(Millicores::from_be_quantity(text).unwrap_or(Millicores(i64::MAX)))
    }

    pub fn be_memory(&self) -> Option<Bytes> {
        units(self.be_text(Resource::Memory), 0).map(Bytes)
    }

    pub fn native(&self) -> Resources {
        Resources::new(
            self.cpu().unwrap_or_default(),
            self.memory().unwrap_or_default(),
        )
    }

    pub fn best_effort(&self) -> Resources {
        Resources::new(
            self.be_cpu().unwrap_or_default(),
            self.be_memory().unwrap_or_default(),
        )
    }

    /// Each name that has a quantity, with that quantity.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let native = Resource::ALL.map(|it| (it.native_name(), self.native_text(it)));
        let be = Resource::ALL.map(|it| (it.be_name(), self.be_text(it)));
        (native.into_iter().chain(be)).filter_map(|(name, text)| Some((name, text?)))
    }

    pub fn is_empty(&self) -> bool {
        self.entries().next().is_none()
    }
}

/// Reads a quantity. The API server has checked its spelling, so one that fails is too large.
fn units(text: Option<&str>, decimals: i32) -> Option<i64> {
    Some(quantity::parse(text?, decimals).unwrap_or(i64::MAX))
}

impl Serialize for ResourceList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.entries())
    }
}

impl<'de> Deserialize<'de> for ResourceList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for ResourceList {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of quantities")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<CompactString>()? {
            let slot = match name.as_str() {
                "cpu" => &mut self.native[Resource::Cpu as usize],
                "memory" => &mut self.native[Resource::Memory as usize],
                BE_CPU => &mut self.be[Resource::Cpu as usize],
                BE_MEMORY => &mut self.be[Resource::Memory as usize],
                _ => {
                    self.has_others = true;
                    let is_zero = map
                        .next_value::<Option<CompactString>>()?
                        .is_none_or(|it| it == "0");
                    self.has_devices |=
                        !is_zero && name.contains('/') && !name.contains("kubernetes.io/");
                    continue;
                }
            };
            *slot = map.next_value()?;
        }
        Ok(self)
    }
}
