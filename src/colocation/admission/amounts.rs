//! What a container asks for, under either name of each resource.

use compact_str::{CompactString, ToCompactString};

use super::{
    containers::ContainerRef,
    refusal::{Field, Refusal},
};
use crate::{
    api::pod::{RecordEntry, Resource, ResourceList},
    model::{
        pod::pod_total,
        quantity,
        units::{Bytes, Millicores, Resources},
    },
};

/// Each container of a pod, with what it asks for.
pub type ContainerAmounts<'a> = Vec<(ContainerRef<'a>, Amounts)>;

/// The requests or the limits of a whole pod, by the scheduler's rule.
pub fn total(containers: &ContainerAmounts<'_>, pick: fn(&Amounts) -> Resources) -> Resources {
    pod_total((containers.iter()).map(|(container, amounts)| (container.role, pick(amounts))))
}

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

    pub fn at_least(self, other: &Self) -> Self {
        if self.units < other.units {
            other.clone()
        } else {
            self
        }
    }
}

/// The request and limit for one resource. A limit never comes without a request.
#[derive(Clone, Default)]
pub struct Requirement {
    pub request: Option<Quantity>,
    pub limit: Option<Quantity>,
}

impl Requirement {
    /// A limit of 0 is none. A missing request is the limit, as the API server has it.
    fn new(request: Option<Quantity>, limit: Option<Quantity>) -> Self {
        let limit = limit.filter(|limit| limit.units > 0);
        let request = request.filter(|request| request.units > 0 || limit.is_some());
        Self {
            request: request.or_else(|| limit.clone()),
            limit,
        }
    }

    /// Takes each native amount that is not 0. An old amount gives way where it would leave the
    /// request above the limit.
    fn overridden_by(self, request: Option<Quantity>, limit: Option<Quantity>) -> Self {
        let is_set = |amount: &Quantity| amount.units > 0;
        match (request.clone().filter(is_set), limit.filter(is_set)) {
            (None, None) => self,
            (None, Some(limit)) => {
                let kept = self.request.or(request);
                Self::new(kept.filter(|kept| kept.units <= limit.units), Some(limit))
            }
            (Some(request), None) => {
                let limit = self.limit.map(|old| old.at_least(&request));
                Self::new(Some(request), limit)
            }
            (request, limit) => Self::new(request, limit),
        }
    }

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
    /// Reads requests and limits. Where a resource is there under both names, be-* wins, as the
    /// other may be a LimitRange's default. But once we have `converted` it, a native amount comes
    /// from a later webhook, and wins.
    pub fn read(
        lists: [(&str, &ResourceList); 2],
        owner: Option<ContainerRef<'_>>,
        converted: bool,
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
            let (be_request, be_limit) = read(Form::Be)?;
            let be = Requirement::new(be_request, be_limit);
            amounts[resource] = if be.is_empty() || converted {
                let (request, limit) = read(Form::Native)?;
                be.overridden_by(request, limit)
            } else {
                be
            };
        }
        Ok(amounts)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Requirement::is_empty)
    }

    pub fn requests(&self) -> Resources {
        let [cpu, memory] = self.0.each_ref().map(Requirement::requested);
        Resources::new(Millicores(cpu), Bytes(memory))
    }

    /// 0 is no limit.
    pub fn limits(&self) -> Resources {
        let [cpu, memory] =
            (self.0.each_ref()).map(|it| it.limit.as_ref().map_or(0, |it| it.units));
        Resources::new(Millicores(cpu), Bytes(memory))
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
