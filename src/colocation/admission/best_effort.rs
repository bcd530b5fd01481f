//! Converts a pod's cpu and memory to be-cpu and be-memory.

use super::{
    amounts::{Amount, Asks, Resource, named},
    decide::Admitted,
    downward,
    patch::{Patch, segment},
    pod::{Member, Pod, Requirements},
    record::{self, RECORD},
    refusal::{Field, Refusal},
    resource_list::write_list,
};
use crate::model::{pod::Role, units::Resources};

/// LimitRanger leaves this on a pod to which it gave defaults.
const LIMIT_RANGER: &str = "kubernetes.io/limit-ranger";

/// Each adds to the patch, so this bounds a request's memory.
const MAX_CONTAINERS: usize = 1000;

type Members<'a> = Vec<(Member<'a>, Asks)>;

/// `defaults` are the requests of a pod that asks for nothing.
pub fn convert(pod: &Pod, defaults: Resources, admitted: &mut Admitted) -> Result<(), Refusal> {
    let mut members = read_members(pod)?;
    let pod_level = read_pod_level(pod)?;
    let asks_for_nothing = pod_level.is_empty() && members.iter().all(|(_, asks)| asks.is_empty());
    for resource in Resource::ALL {
        if asks_for_nothing {
            top_up(&mut members, resource, resource.of(defaults));
        } else {
            top_up(&mut members, resource, pod_level[resource].requested());
        }
        if let Some(limit) = &pod_level[resource].limit {
            share_limit(&mut members, resource, limit);
        }
    }

    let patch = &mut admitted.patch;
    for (member, asks) in &members {
        write_member(*member, asks, patch);
    }
    if let Some(resources) = &pod.spec.resources {
        clear_pod_level(resources, patch);
    }
    downward::pin(pod, &members, patch);
    patch.annotate(pod, RECORD, &record::write(&members, &pod_level));
    if pod.annotation(LIMIT_RANGER).is_none() {
        let overruled = pod.members().flat_map(overruled);
        admitted.warnings.extend(overruled);
    }
    Ok(())
}

/// Refuses a pod that something has changed since [`convert`] last saw it.
pub fn verify(pod: &Pod) -> Result<(), Refusal> {
    for (owner, resources) in pod.all_resources() {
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
    let expected = record::write(&read_members(pod)?, &record::pod_level(pod));
    if record::same(pod.annotation(RECORD), Some(&expected)) {
        Ok(())
    } else {
        Err(Refusal::RecordMismatch)
    }
}

fn read_members(pod: &Pod) -> Result<Members<'_>, Refusal> {
    if pod.members().count() > MAX_CONTAINERS {
        return Err(Refusal::TooManyContainers(MAX_CONTAINERS));
    }
    pod.members()
        .map(|member| Ok((member, Asks::read(member.resources(), Some(member))?)))
        .collect()
}

fn read_pod_level(pod: &Pod) -> Result<Asks, Refusal> {
    let written = pod.spec.resources.as_ref();
    let written = written.map(|own| Asks::read(own, None)).transpose()?;
    Ok(written
        .filter(|asks| !asks.is_empty())
        .unwrap_or_else(|| record::pod_level(pod)))
}

/// Raises requests until the running containers ask for `total`. The difference is split evenly
/// among the regular containers that said the least for themselves.
fn top_up(members: &mut Members<'_>, resource: Resource, total: i64) {
    let running = members
        .iter()
        .filter(|(member, _)| member.role != Role::Init);
    let mut missing = running.fold(total, |missing, (_, asks)| {
        missing.saturating_sub(asks[resource].requested())
    });
    if missing <= 0 {
        return;
    }
    let rank = |(member, asks): &(Member<'_>, Asks)| {
        let ask = &asks[resource];
        (
            member.role != Role::Main,
            ask.limit.is_some(),
            !ask.is_empty(),
        )
    };
    let least = members.iter().map(rank).min();
    let takers: Vec<_> = members
        .iter_mut()
        .filter(|entry| Some(rank(entry)) == least && entry.0.role != Role::Init)
        .collect();
    for (left, (_, asks)) in (1..=takers.len() as i64).rev().zip(takers) {
        let share = missing / left;
        missing -= share;
        let ask = &mut asks[resource];
        let request = Amount::new(resource, ask.requested().saturating_add(share));
        if let Some(limit) = ask
            .limit
            .as_mut()
            .filter(|limit| limit.units < request.units)
        {
            *limit = request.clone();
        }
        ask.request = Some(request);
    }
}

/// A container without a limit of its own may use all of the pod's, as it could before.
fn share_limit(members: &mut Members<'_>, resource: Resource, limit: &Amount) {
    for (_, asks) in members {
        let ask = &mut asks[resource];
        if ask.limit.is_none() {
            // Without a request, the API server would copy the limit there.
            let request = ask.request.get_or_insert_with(|| Amount::new(resource, 0));
            ask.limit = Some(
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

/// The zeros keep a LimitRange from filling in its defaults, and satisfy a ResourceQuota.
fn write_member(member: Member<'_>, asks: &Asks, patch: &mut Patch) {
    let at = format_args!("/spec/{}/{}/resources", member.list(), member.index);
    if member.container.resources.is_none() {
        patch.set(at, serde_json::Map::new());
    }
    let zeros = Resource::ALL.map(|resource| (resource.native_name(), "0"));
    let lists = member.resources().lists().into_iter();
    for ((list, written), wanted) in lists.zip([asks.requests(), asks.limits()]) {
        if Resource::ALL.map(|it| written.native(it)) == [Some("0"); 2]
            && Resource::ALL.map(|it| written.be(it)) == wanted
        {
            continue;
        }
        let entries = zeros.into_iter().chain(named(wanted));
        if written.has_others {
            for (name, text) in entries {
                patch.set(format_args!("{at}/{list}/{}", segment(name)), text);
            }
        } else {
            let mut json = String::with_capacity(128);
            write_list(&mut json, entries);
            patch.set_json(format_args!("{at}/{list}"), &json);
        }
    }
}

/// Huge pages stay at pod level, and Kubernetes wants cpu or memory named beside them.
fn clear_pod_level(resources: &Requirements, patch: &mut Patch) {
    if !resources.requests.has_others && !resources.limits.has_others {
        return patch.remove("/spec/resources");
    }
    for (list, written) in resources.lists() {
        for resource in Resource::ALL {
            let at = |name| format!("/spec/resources/{list}/{}", segment(name));
            if written.has_native(resource) {
                patch.set(at(resource.native_name()), "0");
            }
            if written.be(resource).is_some() {
                patch.remove(at(resource.be_name()));
            }
        }
    }
}

/// A warning for each native amount that is dropped because its be-* twin is there too.
fn overruled(member: Member<'_>) -> impl Iterator<Item = String> {
    let lists = member.resources().lists();
    Resource::ALL.into_iter().filter_map(move |resource| {
        let be_name = resource.be_name();
        lists
            .iter()
            .find(|(_, entries)| entries.be(resource).is_some())?;
        let (list, _) = lists
            .iter()
            .find(|(_, entries)| entries.has_native(resource))?;
        let field = Field::new(Some(member), list, resource.native_name());
        Some(format!("{field} is ignored, because {be_name} is set"))
    })
}
