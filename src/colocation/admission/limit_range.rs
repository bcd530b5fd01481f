//! Holds a BE pod's amounts to its namespace's LimitRanges, which see only its native zeros.

use k8s_openapi::api::core::v1 as core;
use kube::ResourceExt;

use super::{
    amounts::{Amounts, ContainerAmounts, Quantity, total},
    refusal::{Field, Refusal},
};
use crate::api::pod::Resource;

/// What one LimitRange says about cpu and memory.
#[derive(PartialEq)]
pub struct LimitRange {
    name: String,
    maxima: Vec<Maximum>,
    /// A `min` or a `maxLimitRequestRatio` that no request of 0 can meet.
    refuses_zero: Option<(&'static str, Resource)>,
}

#[derive(PartialEq)]
struct Maximum {
    per_pod: bool,
    resource: Resource,
    /// Millicores or bytes.
    units: i64,
    text: String,
}

impl From<&core::LimitRange> for LimitRange {
    fn from(object: &core::LimitRange) -> Self {
        let mut range = Self {
            name: object.name_any(),
            maxima: Vec::new(),
            refuses_zero: None,
        };
        let items = object.spec.iter().flat_map(|spec| &spec.limits);
        for item in items.filter(|item| matches!(item.type_.as_str(), "Container" | "Pod")) {
            for resource in Resource::ALL {
                let [min, ratio, max] = [&item.min, &item.max_limit_request_ratio, &item.max]
                    .map(|list| Some(&list.as_ref()?.get(resource.native_name())?.0));
                if min.is_some_and(|text| resource.parse_native(text) != Ok(0)) {
                    range.refuses_zero = Some(("min", resource));
                } else if ratio.is_some() {
                    range.refuses_zero = Some(("maxLimitRequestRatio", resource));
                }
                range.maxima.extend(max.and_then(|text| {
                    Some(Maximum {
                        per_pod: item.type_ == "Pod",
                        resource,
                        units: resource.parse_native(text).ok()?,
                        text: text.clone(),
                    })
                }));
            }
        }
        range
    }
}

impl LimitRange {
    /// The most that one container may have, in millicores or bytes.
    pub fn container_maximum(&self, resource: Resource) -> Option<i64> {
        let maxima = self.maxima.iter();
        let own = maxima.filter(|maximum| !maximum.per_pod && maximum.resource == resource);
        own.map(|maximum| maximum.units).min()
    }

    /// Refuses what the API server would refuse if these amounts were native, and every pod if the
    /// API server will refuse its zeros.
    pub fn check(
        &self,
        containers: &ContainerAmounts<'_>,
        pod_level: &Amounts,
    ) -> Result<(), Refusal> {
        if let Some((rule, resource)) = self.refuses_zero {
            return Err(Refusal::ZeroOutOfRange(
                self.name.clone(),
                rule,
                resource.native_name(),
            ));
        }
        for maximum in &self.maxima {
            let (resource, name) = (maximum.resource, maximum.resource.native_name());
            let refusal = |subject: String, kind| Refusal::OverMaximum {
                subject,
                range: self.name.clone(),
                maximum: format!("{name} usage per {kind} is {}", maximum.text),
            };
            if maximum.per_pod {
                let limit = match resource.of(pod_level.limits()) {
                    0 => resource.of(total(containers, Amounts::limits)),
                    shared => shared,
                };
                let request = resource.of(total(containers, Amounts::requests));
                if limit == 0 {
                    return Err(refusal(format!("a pod without a {name} limit"), "Pod"));
                } else if limit.max(request) > maximum.units {
                    return Err(refusal(format!("the containers' total {name}"), "Pod"));
                }
                continue;
            }
            for (container, amounts) in containers {
                let requirement = &amounts[resource];
                for (list, amount) in [
                    ("requests", &requirement.request),
                    ("limits", &requirement.limit),
                ] {
                    if amount
                        .as_ref()
                        .is_some_and(|Quantity { units, .. }| *units > maximum.units)
                    {
                        let field = Field::new(Some(*container), list, name);
                        return Err(refusal(field.to_string(), "Container"));
                    }
                }
            }
        }
        Ok(())
    }
}
