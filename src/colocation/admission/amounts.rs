//! What a container asks for, under either name of each resource.

use compact_str::{CompactString, ToCompactString};

use super::{
    pod::{Member, Requirements},
    refusal::{Field, Refusal},
    resource_list::ResourceList,
};
use crate::{
    api::keys::{BE_CPU, BE_MEMORY},
    model::{
        quantity::{self, QuantityError},
        units::Resources,
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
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

    /// A quantity of cpu in millicores, or one of memory in bytes.
    pub fn parse_native(self, text: &str) -> Result<i64, QuantityError> {
        quantity::parse(text, if self == Self::Cpu { 3 } else { 0 })
    }

    pub fn of(self, resources: Resources) -> i64 {
        match self {
            Self::Cpu => resources.cpu.0,
            Self::Memory => resources.memory.0,
        }
    }
}

/// An amount of a be-* resource, spelled so that the API server leaves it as it is.
#[derive(Clone)]
pub struct Amount {
    /// Millicores or bytes.
    pub units: i64,
    pub text: CompactString,
}

impl Amount {
    pub fn new(resource: Resource, units: i64) -> Self {
        let (base, suffixes) = if resource == Resource::Memory && units % 1024 == 0 {
            (1024, ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"])
        } else {
            (1000, ["k", "M", "G", "T", "P", "E"])
        };
        let (mut number, mut suffix) = (units, "");
        for larger in suffixes {
            if number == 0 || number % base != 0 {
                break;
            }
            (number, suffix) = (number / base, larger);
        }
        let mut text = number.to_compact_string();
        text.push_str(suffix);
        Self { units, text }
    }
}

/// The request and limit for one resource. A limit never comes without a request.
#[derive(Clone, Default)]
pub struct Ask {
    pub request: Option<Amount>,
    pub limit: Option<Amount>,
}

impl Ask {
    pub fn is_empty(&self) -> bool {
        self.request.is_none()
    }

    pub fn requested(&self) -> i64 {
        self.request.as_ref().map_or(0, |amount| amount.units)
    }
}

/// What a container or a pod asks for, in terms of be-*.
#[derive(Clone, Default)]
pub struct Asks([Ask; 2]);

impl std::ops::Index<Resource> for Asks {
    type Output = Ask;

    fn index(&self, resource: Resource) -> &Ask {
        &self.0[resource as usize]
    }
}

impl std::ops::IndexMut<Resource> for Asks {
    fn index_mut(&mut self, resource: Resource) -> &mut Ask {
        &mut self.0[resource as usize]
    }
}

impl Asks {
    /// Where a resource is there under both names, be-* wins: the other may be a LimitRange's
    /// default. Native zeros ask for nothing.
    pub fn read(resources: &Requirements, owner: Option<Member<'_>>) -> Result<Self, Refusal> {
        let mut asks = Self::default();
        for resource in Resource::ALL {
            let read = |form: Form| -> Result<_, Refusal> {
                let amount = |(list, entries): (_, &ResourceList)| {
                    let (name, text) = match form {
                        Form::Native => (resource.native_name(), entries.native(resource)),
                        Form::Be => (resource.be_name(), entries.be(resource)),
                    };
                    let field = || Field::new(owner, list, name);
                    text.map(|text| read_amount(resource, form, text, field))
                        .transpose()
                };
                let [requests, limits] = resources.lists();
                Ok((amount(requests)?, amount(limits)?))
            };
            let (request, limit) = match read(Form::Be)? {
                (None, None) => {
                    let (request, limit) = read(Form::Native)?;
                    let limit = limit.filter(|limit| limit.units > 0);
                    let request = request.filter(|request| request.units > 0 || limit.is_some());
                    (request, limit)
                }
                explicit => explicit,
            };
            // As the API server does.
            let request = request.or_else(|| limit.clone());
            asks[resource] = Ask { request, limit };
        }
        Ok(asks)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Ask::is_empty)
    }

    pub fn requests(&self) -> Quantities<'_> {
        self.0
            .each_ref()
            .map(|ask| Some(&*ask.request.as_ref()?.text))
    }

    pub fn limits(&self) -> Quantities<'_> {
        self.0
            .each_ref()
            .map(|ask| Some(&*ask.limit.as_ref()?.text))
    }
}

/// The be-* quantity of each of [`Resource::ALL`].
pub type Quantities<'a> = [Option<&'a str>; 2];

/// Each quantity that is there, with its be-* name.
pub fn named(quantities: Quantities<'_>) -> impl Iterator<Item = (&'static str, &str)> {
    let pairs = Resource::ALL.into_iter().zip(quantities);
    pairs.filter_map(|(resource, text)| Some((resource.be_name(), text?)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Native,
    Be,
}

fn read_amount(
    resource: Resource,
    form: Form,
    text: &str,
    field: impl Fn() -> Field,
) -> Result<Amount, Refusal> {
    let in_cores = (resource, form) == (Resource::Cpu, Form::Native);
    let units = quantity::parse(text, if in_cores { 3 } else { 0 })
        .map_err(|error| Refusal::Unreadable(field(), error))?;
    // The API server spells every fraction with one of these.
    let is_fraction = || {
        text.bytes()
            .any(|byte| matches!(byte, b'm' | b'u' | b'n' | b'.' | b'-'))
    };
    if units < 0 {
        Err(Refusal::Negative(field()))
    } else if !in_cores && !is_fraction() {
        let text = text.into();
        Ok(Amount { units, text })
    } else if (resource, form) == (Resource::Cpu, Form::Be) {
        Err(Refusal::FractionalMillicores(field()))
    } else {
        Ok(Amount::new(resource, units))
    }
}
