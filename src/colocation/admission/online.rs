//! What HLS and LS pods must ask for.
//!
//! Nothing tells an injected sidecar from the user's own containers, so a rule is met when one
//! regular container meets it.

use super::{
    amounts::Resource,
    pod::{Member, Pod, Requirements},
    refusal::{Field, Refusal, Shortfall},
    resource_list::ResourceList,
};
use crate::model::{pod::Role, qos::QosLevel};

const MILLICORES_IN_A_CORE: i64 = 1000;

pub fn check_ls(pod: &Pod) -> Result<(), Refusal> {
    refuse_best_effort(pod, QosLevel::Ls)?;
    let asks = |(_, resources): (_, &Requirements)| {
        let declares =
            |list: &ResourceList| Resource::ALL.iter().any(|it| list.native(*it).is_some());
        declares(&resources.requests) || declares(&resources.limits)
    };
    if pod.all_resources().any(asks) {
        return Ok(());
    }
    let first = pod.members().find(|member| member.role == Role::Main);
    Err(Refusal::AsksForNothing(Field::new(
        first, "requests", "cpu",
    )))
}

/// Returns a warning for each container that falls short while another one doesn't.
pub fn check_hls(pod: &Pod) -> Result<Vec<String>, Refusal> {
    refuse_best_effort(pod, QosLevel::Hls)?;
    let (mut met, mut first, mut others) = (false, None, Vec::new());
    for (owner, resources) in pod.all_resources() {
        let counts = owner.is_none_or(|member| member.role == Role::Main);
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

pub fn refuse_best_effort(pod: &Pod, level: QosLevel) -> Result<(), Refusal> {
    for (owner, resources) in pod.all_resources() {
        for (list, entries) in resources.lists() {
            if let Some(resource) = Resource::ALL.iter().find(|it| entries.be(**it).is_some()) {
                let field = Field::new(owner, list, resource.be_name());
                return Err(Refusal::BestEffortResource(field, level));
            }
        }
    }
    Ok(())
}

fn exclusive(resources: &Requirements, owner: Option<Member<'_>>) -> Result<(), Shortfall> {
    for resource in Resource::ALL {
        let name = resource.native_name();
        let field = |list| Field::new(owner, list, name);
        let [request, limit] = resources.lists().map(|(list, entries)| {
            let text = entries
                .native(resource)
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
