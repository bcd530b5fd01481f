//! Converts a pod's cpu and memory to be-cpu and be-memory.

use serde_json::json;

use super::{
    amounts::{Amounts, ContainerAmounts, Quantity},
    containers::{ContainerRef, all_resources, container_refs},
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

/// Patches the pod to ask for be-* alone. `defaults` are the requests of a pod that asks for nothing.
pub fn convert(
    pod: &AdmissionPod,
    defaults: Resources,
    admitted: &mut Admitted,
) -> Result<(), Refusal> {
    let mut containers = read_containers(pod)?;
    let pod_level = read_pod_level(pod)?;
    let asks_for_nothing =
        pod_level.is_empty() && containers.iter().all(|(_, amounts)| amounts.is_empty());
    for resource in Resource::ALL {
        if asks_for_nothing {
            top_up(&mut containers, resource, resource.of(defaults));
        } else {
            top_up(&mut containers, resource, pod_level[resource].requested());
        }
        if let Some(limit) = &pod_level[resource].limit {
            share_limit(&mut containers, resource, limit);
        }
    }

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
        let overruled = container_refs(pod).flat_map(overruled);
        admitted.warnings.extend(overruled);
    }
    Ok(())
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
    container_refs(pod)
        .map(|container| {
            Ok((
                container,
                Amounts::read(container.spec.resources.lists(), Some(container))?,
            ))
        })
        .collect()
}

fn read_pod_level(pod: &AdmissionPod) -> Result<Amounts, Refusal> {
    let written = Amounts::read(pod.spec.resources.lists(), None)?;
    Ok(if written.is_empty() {
        recorded_pod_level(pod)
    } else {
        written
    })
}

/// The pod-level amounts that an earlier pass moved into the record.
fn recorded_pod_level(pod: &AdmissionPod) -> Amounts {
    let RecordEntry { requests, limits } = &pod.record().pod.unwrap_or_default();
    Amounts::read([("requests", requests), ("limits", limits)], None).unwrap_or_default()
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

/// Raises requests until the running containers ask for `total`. The difference is split evenly
/// among the regular containers that said the least for themselves.
fn top_up(containers: &mut ContainerAmounts<'_>, resource: Resource, total: i64) {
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
        if let Some(limit) = requirement
            .limit
            .as_mut()
            .filter(|limit| limit.units < request.units)
        {
            *limit = request.clone();
        }
        requirement.request = Some(request);
    }
}

/// A container without a limit of its own may use all of the pod's, as it could before.
fn share_limit(containers: &mut ContainerAmounts<'_>, resource: Resource, limit: &Quantity) {
    for (_, amounts) in containers {
        let requirement = &mut amounts[resource];
        if requirement.limit.is_none() {
            // Without a request, the API server would copy the limit there.
            let request = requirement
                .request
                .get_or_insert_with(|| Quantity::new(resource, 0));
            requirement.limit = Some(
                if request.units > limit.units {
                    request
                } else {
                    limit
                }
                .clone(),
            );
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
            .find(|(_, entries)| entries.be_text(resource).is_some())?;
        let (list, _) = lists
            .iter()
            .find(|(_, entries)| entries.has_native(resource))?;
        let field = Field::new(Some(container), list, resource.native_name());
        Some(format!("{field} is ignored, because {be_name} is set"))
    })
}
