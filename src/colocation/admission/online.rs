//! What HLS and LS pods must ask for.
//!
//! Nothing tells an injected sidecar from the user's own containers, so a rule is met when one
//! regular container meets it.

use super::{
    containers::{ContainerRef, all_resources, container_refs},
    refusal::{Field, Refusal, Shortfall},
};
use crate::{
    api::pod::{AdmissionPod, Requirements, Resource, ResourceList},
    model::{pod::Role, qos::QosLevel},
};

const MILLICORES_IN_A_CORE: i64 = 1000;

/// Refuses an LS pod that names neither cpu nor memory.
pub fn check_ls(pod: &AdmissionPod) -> Result<(), Refusal> {
    refuse_best_effort(pod, QosLevel::Ls.as_str())?;
    let asks = |(_, resources): (_, &Requirements)| {
        let declares = |list: &ResourceList| {
            Resource::ALL
                .iter()
                .any(|it| list.native_text(*it).is_some())
        };
        declares(&resources.requests) || declares(&resources.limits)
    };
    if all_resources(pod).any(asks) {
        return Ok(());
    }
    let first = container_refs(pod).find(|container| container.role == Role::Main);
    Err(Refusal::AsksForNothing(Field::new(
        first, "requests", "cpu",
    )))
}

/// Refuses an HLS pod in which no container could get cores of its own. Otherwise returns a warning
/// for each that could not.
pub fn check_hls(pod: &AdmissionPod) -> Result<Vec<String>, Refusal> {
    refuse_best_effort(pod, QosLevel::Hls.as_str())?;
    let (mut met, mut first, mut others) = (false, None, Vec::new());
    for (owner, resources) in all_resources(pod) {
        let counts = owner.is_none_or(|container| container.role == Role::Main);
        match exclusive(resources, owner) {
            Ok(()) if owner.is_none() => return Ok(Vec::new()),
            Ok(()) => met |= counts,
            Err(shortfall) if counts && first.is_none() => first = Some(shortfall),
            Err(shortfall) => others.push(shortfall),
        }
    }
    match first {
        Some(shortfall) if !met => Err(Refusal::NotExclusive(shortfall)),
        first => Ok((first.iter().chain(&others))
            .map(|shortfall| format!("{shortfall}, so this HLS pod may not get cores of its own"))
            .collect()),
    }
}

/// Refuses a pod that asks for be-* although its annotation says `level`.
pub fn refuse_best_effort(pod: &AdmissionPod, level: &'static str) -> Result<(), Refusal> {
    for (owner, resources) in all_resources(pod) {
        for (list, entries) in resources.lists() {
            if let Some(resource) = Resource::ALL
                .iter()
                .find(|it| entries.be_text(**it).is_some())
            {
                let field = Field::new(owner, list, resource.be_name());
                return Err(Refusal::BestEffortResource(field, level));
            }
        }
    }
    Ok(())
}

/// Checks for whole cores, and requests equal to limits.
fn exclusive(resources: &Requirements, owner: Option<ContainerRef<'_>>) -> Result<(), Shortfall> {
    for resource in Resource::ALL {
        let name = resource.native_name();
        let field = |list| Field::new(owner, list, name);
        let [request, limit] = resources.lists().map(|(list, entries)| {
            let text = entries
                .native_text(resource)
                .ok_or_else(|| Shortfall::Missing(field(list)))?;
            Ok(resource.parse_native(text).ok())
        });
        let (request, limit) = (request?, limit?);
        if request != limit {
            return Err(Shortfall::Unequal(field("limits")));
        }
        let is_whole = |millicores| millicores % MILLICORES_IN_A_CORE == 0;
        if resource == Resource::Cpu && !request.is_some_and(is_whole) {
            return Err(Shortfall::Fractional(field("requests")));
        }
    }
    Ok(())
}
