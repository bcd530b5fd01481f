//! Converts a pod's cpu and memory to be-cpu and be-memory.

use serde_json::json;

use super::{
    amounts::{Amounts, ContainerAmounts, Quantity, total},
    containers::{ContainerRef, all_resources, container_refs},
    context::Context,
    downward,
    refusal::{Field, Refusal},
};
use crate::{
    api::{
        keys::RECORD,
        pod::{AdmissionPod, Record, RecordEntry, Requirements, Resource},
    },
    model::{pod::Role, units::Resources},
    runtime::webhook::{Admitted, Patch, pointer},
};

/// LimitRanger leaves this on a pod to which it gave defaults.
const LIMIT_RANGER: &str = "kubernetes.io/limit-ranger";

/// Each adds to the patch, so this bounds a request's memory.
const MAX_CONTAINERS: usize = 1000;

/// Patches the pod to ask for be-* alone.
pub fn convert(
    pod: &AdmissionPod,
    context: &Context<'_>,
    admitted: &mut Admitted,
) -> Result<(), Refusal> {
    let (containers, pod_level) = final_amounts(pod, context)?;
    let patch = &mut admitted.patch;
    for (container, amounts) in &containers {
        write_container(*container, amounts, patch);
    }
    if pod.spec.resources.is_present {
        clear_pod_level(&pod.spec.resources, patch);
    }
    downward::pin(pod, &containers, patch)?;
    patch.annotate(
        &pod.metadata,
        RECORD,
        &write_record(&containers, &pod_level),
    );
    if pod.annotation(LIMIT_RANGER).is_none() {
        let record = pod.record();
        let new = container_refs(pod).filter(|container| !is_converted(*container, &record));
        admitted.warnings.extend(new.flat_map(overruled));
    }
    Ok(())
}

/// What the pod will ask for, once it is converted.
pub fn requests(pod: &AdmissionPod, context: &Context<'_>) -> Result<Resources, Refusal> {
    Ok(total(&final_amounts(pod, context)?.0, Amounts::requests))
}

/// Refuses a pod whose amounts, once converted, a LimitRange forbids.
pub fn check_limit_ranges(pod: &AdmissionPod, context: &Context<'_>) -> Result<(), Refusal> {
    let (containers, pod_level) = final_amounts(pod, context)?;
    (context.limit_ranges.iter()).try_for_each(|range| range.check(&containers, &pod_level))
}

/// What each container will ask for, and the pod-level amounts for the record.
fn final_amounts<'a>(
    pod: &'a AdmissionPod,
    context: &Context<'_>,
) -> Result<(ContainerAmounts<'a>, Amounts), Refusal> {
    let mut containers = read_containers(pod)?;
    let pod_level = read_pod_level(pod)?;
    for resource in Resource::ALL {
        top_up(
            &mut containers,
            resource,
            pod_level[resource].requested(),
            Limits::Rise,
        );
        if let Some(limit) = &pod_level[resource].limit {
            share_limit(containers.iter_mut(), resource, limit);
        }
        // The scheduler would put a pod that asks for none on a node that offers none.
        if resource.of(total(&containers, Amounts::requests)) == 0 {
            let default = resource.of(context.settings.be_defaults);
            top_up(&mut containers, resource, default, Limits::Hold);
        }
        // A LimitRange gives its default limit only under the native name.
        let ranges = context.limit_ranges.iter();
        if let Some(most) = ranges.filter_map(|it| it.container_maximum(resource)).min() {
            let asking = containers
                .iter_mut()
                .filter(|(_, it)| it[resource].requested() > 0);
            share_limit(asking, resource, &Quantity::new(resource, most));
        }
    }
    Ok((containers, pod_level))
}

/// Refuses a pod that something has changed since [`convert`] last saw it.
pub fn verify(pod: &AdmissionPod) -> Result<(), Refusal> {
    for (owner, resources) in all_resources(pod) {
        for (list, entries) in resources.lists() {
            if let Some(native) = Resource::ALL
                .into_iter()
                .find(|resource| entries.has_native(*resource))
            {
                let field = Field::new(owner, list, native.native_name());
                return Err(Refusal::Unconverted(field));
            }
        }
    }
    let expected = write_record(&read_containers(pod)?, &recorded_pod_level(pod));
    if Record::same(pod.annotation(RECORD), Some(&expected)) {
        Ok(())
    } else {
        Err(Refusal::RecordMismatch)
    }
}

fn read_containers(pod: &AdmissionPod) -> Result<ContainerAmounts<'_>, Refusal> {
    if container_refs(pod).count() > MAX_CONTAINERS {
        return Err(Refusal::TooManyContainers(MAX_CONTAINERS));
    }
    let record = pod.record();
    container_refs(pod)
        .map(|container| {
            let (lists, converted) = (
                container.spec.resources.lists(),
                is_converted(container, &record),
            );
            Ok((container, Amounts::read(lists, Some(container), converted)?))
        })
        .collect()
}

/// Whether an earlier pass converted the container. openFuyao writes a record too, but no zeros.
fn is_converted(container: ContainerRef<'_>, record: &Record) -> bool {
    let lists = container.spec.resources.lists();
    let mut native = lists.iter().flat_map(|(_, list)| &list.native).flatten();
    native.any(|text| text == "0")
        && [&record.containers, &record.init_containers]
            .iter()
            .any(|recorded| recorded.contains_key(container.name()))
}

fn read_pod_level(pod: &AdmissionPod) -> Result<Amounts, Refusal> {
    let written = Amounts::read(pod.spec.resources.lists(), None, false)?;
    Ok(if written.is_empty() {
        recorded_pod_level(pod)
    } else {
        written
    })
}

/// The pod-level amounts that an earlier pass moved into the record.
fn recorded_pod_level(pod: &AdmissionPod) -> Amounts {
    let RecordEntry { requests, limits } = &pod.record().pod.unwrap_or_default();
    Amounts::read([("requests", requests), ("limits", limits)], None, false).unwrap_or_default()
}

fn write_record(containers: &ContainerAmounts<'_>, pod_level: &Amounts) -> String {
    let mut record = Record {
        pod: (!pod_level.is_empty()).then(|| pod_level.to_entry()),
        ..Record::default()
    };
    for (container, amounts) in containers.iter().filter(|(_, amounts)| !amounts.is_empty()) {
        let list = match container.role {
            Role::Init | Role::Sidecar => &mut record.init_containers,
            Role::Main => &mut record.containers,
        };
        list.insert(container.name().into(), amounts.to_entry());
    }
    serde_json::to_string(&record).unwrap_or_default()
}

/// What happens to a limit that is below a raised request.
#[derive(Clone, Copy)]
enum Limits {
    Rise,
    /// The request stops at the limit.
    Hold,
}

/// Raises requests until the running containers ask for `total`. The difference is split evenly
/// among the regular containers that said the least for themselves.
fn top_up(containers: &mut ContainerAmounts<'_>, resource: Resource, total: i64, limits: Limits) {
    let running = containers
        .iter()
        .filter(|(container, _)| container.role != Role::Init);
    let mut missing = running.fold(total, |missing, (_, amounts)| {
        missing.saturating_sub(amounts[resource].requested())
    });
    if missing <= 0 {
        return;
    }
    let rank = |(container, amounts): &(ContainerRef<'_>, Amounts)| {
        let requirement = &amounts[resource];
        (
            container.role != Role::Main,
            requirement.limit.is_some(),
            !requirement.is_empty(),
        )
    };
    let least = containers.iter().map(rank).min();
    let takers: Vec<_> = containers
        .iter_mut()
        .filter(|entry| Some(rank(entry)) == least && entry.0.role != Role::Init)
        .collect();
    for (left, (_, amounts)) in (1..=takers.len() as i64).rev().zip(takers) {
        let share = missing / left;
        missing -= share;
        let requirement = &mut amounts[resource];
        let request = Quantity::new(resource, requirement.requested().saturating_add(share));
        requirement.request = Some(match (&mut requirement.limit, limits) {
            (Some(limit), Limits::Hold) if limit.units < request.units => limit.clone(),
            (Some(limit), Limits::Rise) if limit.units < request.units => {
                *limit = request.clone();
                request
            }
            _ => request,
        });
    }
}

/// Gives `limit` to each container that has none of its own.
fn share_limit<'a, 'pod: 'a>(
    containers: impl Iterator<Item = &'a mut (ContainerRef<'pod>, Amounts)>,
    resource: Resource,
    limit: &Quantity,
) {
    for (_, amounts) in containers {
        let requirement = &mut amounts[resource];
        if requirement.limit.is_none() {
            // Without a request, the API server would copy the limit there.
            let request = (requirement.request).get_or_insert_with(|| Quantity::new(resource, 0));
            requirement.limit = Some(limit.clone().at_least(request));
        }
    }
}

/// Writes the be-* amounts, and native zeros. The zeros keep a LimitRange from filling in its
/// defaults, and satisfy a ResourceQuota.
fn write_container(container: ContainerRef<'_>, amounts: &Amounts, patch: &mut Patch) {
    let at = pointer!["spec", container.list(), container.index, "resources"];
    let resources = &container.spec.resources;
    if !resources.is_present {
        patch.set(at.clone(), json!({}));
    }
    let RecordEntry { requests, limits } = amounts.to_entry();
    for ((list, written), mut wanted) in resources.lists().into_iter().zip([requests, limits]) {
        wanted.native = Resource::ALL.map(|_| Some("0".into()));
        if written.entries().eq(wanted.entries()) {
            continue;
        }
        let at = at.with_trailing_token(list);
        if written.has_others {
            for (name, text) in wanted.entries() {
                patch.set(at.with_trailing_token(name), text);
            }
            for resource in Resource::ALL {
                if written.be_text(resource).is_some() && wanted.be_text(resource).is_none() {
                    patch.remove(at.with_trailing_token(resource.be_name()));
                }
            }
        } else {
            patch.set(at, json!(wanted));
        }
    }
}

/// Removes the pod-level amounts. Huge pages stay, and Kubernetes wants cpu or memory named beside
/// them.
fn clear_pod_level(resources: &Requirements, patch: &mut Patch) {
    if !resources.requests.has_others && !resources.limits.has_others {
        return patch.remove(pointer!["spec", "resources"]);
    }
    for (list, written) in resources.lists() {
        for resource in Resource::ALL {
            let at = |name: &str| pointer!["spec", "resources", list, name];
            if written.has_native(resource) {
                patch.set(at(resource.native_name()), "0");
            }
            if written.be_text(resource).is_some() {
                patch.remove(at(resource.be_name()));
            }
        }
    }
}

/// A warning for each native amount that is dropped because its be-* twin is there too.
fn overruled(container: ContainerRef<'_>) -> impl Iterator<Item = String> {
    let lists = container.spec.resources.lists();
    Resource::ALL.into_iter().filter_map(move |resource| {
        let be_name = resource.be_name();
        lists
            .iter()
            .find(|(_, entries)| resource.of(entries.best_effort()) != 0)?;
        let (list, _) = lists
            .iter()
            .find(|(_, entries)| entries.has_native(resource))?;
        let field = Field::new(Some(container), list, resource.native_name());
        Some(format!("{field} is ignored, because {be_name} is set"))
    })
}
