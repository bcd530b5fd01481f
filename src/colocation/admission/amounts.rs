//! What a container asks for, under either name of each resource.

use compact_str::{CompactString, ToCompactString};

use super::{
    containers::ContainerRef,
    refusal::{Field, Refusal},
};
use crate::{
    api::pod::{RecordEntry, Resource, ResourceList},
    model::quantity,
};

/// Each container of a pod, with what it asks for.
pub type ContainerAmounts<'a> = Vec<(ContainerRef<'a>, Amounts)>;

/// An amount of a be-* resource, spelled so that the API server leaves it as it is.
#[derive(Clone)]
pub struct Quantity {
    /// Millicores or bytes.
    pub units: i64,
    pub text: CompactString,
}

impl Quantity {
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
pub struct Requirement {
    pub request: Option<Quantity>,
    pub limit: Option<Quantity>,
}

impl Requirement {
    pub fn is_empty(&self) -> bool {
        self.request.is_none()
    }

    pub fn requested(&self) -> i64 {
        self.request.as_ref().map_or(0, |amount| amount.units)
    }
}

/// What a container or a pod asks for, in terms of be-*.
#[derive(Clone, Default)]
pub struct Amounts([Requirement; 2]);

impl std::ops::Index<Resource> for Amounts {
    type Output = Requirement;

    fn index(&self, resource: Resource) -> &Requirement {
        &self.0[resource as usize]
    }
}

impl std::ops::IndexMut<Resource> for Amounts {
    fn index_mut(&mut self, resource: Resource) -> &mut Requirement {
        &mut self.0[resource as usize]
    }
}

impl Amounts {
    /// Reads requests and limits. Where a resource is there under both names, be-* wins: the other
    /// may be a LimitRange's default. Native zeros ask for nothing.
    pub fn read(
        lists: [(&str, &ResourceList); 2],
        owner: Option<ContainerRef<'_>>,
    ) -> Result<Self, Refusal> {
        let mut amounts = Self::default();
        for resource in Resource::ALL {
            let read = |form: Form| -> Result<_, Refusal> {
                let amount = |(list, entries): (_, &ResourceList)| {
                    let (name, text) = match form {
                        Form::Native => (resource.native_name(), entries.native_text(resource)),
                        Form::Be => (resource.be_name(), entries.be_text(resource)),
                    };
                    let field = || Field::new(owner, list, name);
                    text.map(|text| read_amount(resource, form, text, field))
                        .transpose()
                };
                let [requests, limits] = lists;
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
            amounts[resource] = Requirement { request, limit };
        }
        Ok(amounts)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Requirement::is_empty)
    }

    /// The requests and limits under their be-* names.
    pub fn to_entry(&self) -> RecordEntry {
        let list = |pick: fn(&Requirement) -> &Option<Quantity>| ResourceList {
            be: (self.0.each_ref()).map(|it| pick(it).as_ref().map(|it| it.text.clone())),
            ..ResourceList::default()
        };
        RecordEntry {
            requests: list(|it| &it.request),
            limits: list(|it| &it.limit),
        }
    }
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
) -> Result<Quantity, Refusal> {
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
        Ok(Quantity { units, text })
    } else if (resource, form) == (Resource::Cpu, Form::Be) {
        Err(Refusal::FractionalMillicores(field()))
    } else {
        Ok(Quantity::new(resource, units))
    }
}
