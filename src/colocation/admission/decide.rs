//! The decisions, as pure functions of a pod and its context.

use super::{
    best_effort,
    context::Context,
    gate, online, placement,
    priority::PREEMPT_LOWER_PRIORITY,
    profiles::{self, Profile},
    refusal::Refusal,
};
use crate::{
    api::{
        keys::{FALLBACK, FELL_BACK, PROFILE, PROFILE_SKIPPED, PROMISE, QOS_LEVEL, RECORD},
        pod::{AdmissionPod, Record},
        quota_scopes::Scoped,
    },
    model::{
        qos::{QosLevel, UnknownLevel},
        units::Resources,
    },
    runtime::webhook::{Admitted, Patch, pointer},
};

/// Marks a pod between the API server's two rounds of webhooks. See [`await_second_round`].
const PROFILE_PENDING: &str = "colocation.openfuyao.com/profile-pending";
const PREEMPTABLE: &str = "volcano.sh/preemptable";
const QUOTA_TURBO: &str = "volcano.sh/quota-turbo";

pub type Verdict = Result<Admitted, Refusal>;

/// Gives a new pod its level. A pod that has been given one is not changed again.
pub fn mutate(pod: &AdmissionPod, context: &Context<'_>) -> Verdict {
    let is_second_round = pod.annotation(PROFILE_PENDING).is_some();
    let mut admitted = if let Some(level) = level_of(pod)? {
        falls_back(pod)?;
        match &context.promise {
            Some(Err(why)) => stay_native(pod, why),
            _ => give_level(pod, level, context)?,
        }
    } else if context.profiles.is_empty() || !profiles::is_eligible(pod) {
        Admitted::default()
    } else if !is_second_round && let Some(waiting) = await_second_round(pod) {
        waiting
    } else {
        let profile = profiles::select(&context.profiles, pod);
        profile.map_or_else(Admitted::default, |it| apply_profile(pod, it, context))
    };
    if is_second_round {
        (admitted.patch).remove(pointer!["metadata", "annotations", PROFILE_PENDING]);
    }
    Ok(admitted)
}

/// What a pod would ask for as BE, if [`mutate`] is about to make it so only when there is room.
pub fn room_wanted<'a>(
    pod: &'a AdmissionPod,
    context: &Context<'_>,
) -> Option<(Scoped<'a>, Resources)> {
    if pod.asks_for_be() || !pod.spec.node_name.is_empty() {
        return None;
    }
    let (level, by_profile) = match level_of(pod).ok()? {
        Some(level) => (level, false),
        None if !profiles::is_eligible(pod) => return None,
        None if pod.annotation(PROFILE_PENDING).is_none() && await_second_round(pod).is_some() => {
            return None;
        }
        None => {
            let profile = profiles::select(&context.profiles, pod)?;
            profile.suits(pod, &context.priorities).ok()?;
            (profile.level, profile.falls_back)
        }
    };
    if level != QosLevel::Be || !(by_profile || falls_back(pod).ok()?) {
        return None;
    }
    let class = context.priorities.replacement(pod, level).ok()?;
    Some((
        gate::scoped(pod, class, true),
        best_effort::requests(pod, context).ok()?,
    ))
}

fn falls_back(pod: &AdmissionPod) -> Result<bool, Refusal> {
    match pod.annotation(FALLBACK).map(str::trim) {
        None | Some("") => Ok(false),
        Some(value) if value.eq_ignore_ascii_case("native") => Ok(true),
        Some(value) => Err(Refusal::UnknownFallback(value.into())),
    }
}

fn stay_native(pod: &AdmissionPod, why: &str) -> Admitted {
    let mut admitted = Admitted::default();
    admitted
        .patch
        .annotate(&pod.metadata, QOS_LEVEL, QosLevel::NONE);
    admitted.patch.annotate(&pod.metadata, FELL_BACK, why);
    admitted
}

/// Checks a new pod, once every mutating webhook has had its turn.
pub fn validate_creation(pod: &AdmissionPod, context: &Context<'_>) -> Verdict {
    let mut admitted = Admitted::default();
    let checked = match level_of(pod)? {
        Some(QosLevel::Be) => {
            best_effort::check_limit_ranges(pod, context)?;
            gate::check(gate::scoped(pod, None, true), pod.gate().is_some(), context)?;
            let class = context.priorities.replacement(pod, QosLevel::Be);
            class.and_then(|_| best_effort::verify(pod))
        }
        Some(level) => online::refuse_best_effort(pod, level.as_str()),
        None => Ok(()),
    };
    match checked {
        // Only a webhook that acts after ours gets here, and the owner never asked for the level.
        Err(refusal) if pod.annotation(PROFILE).is_some() => {
            admitted.warnings.push(refusal.to_string());
        }
        checked => checked?,
    }
    Ok(admitted)
}

/// Judges only what changed, so that a pod from before the webhook can still be edited.
pub fn validate_update(old: &AdmissionPod, new: &AdmissionPod) -> Verdict {
    if old.annotation(QOS_LEVEL) != new.annotation(QOS_LEVEL)
        && annotated_level(old).unwrap_or(None) != annotated_level(new)?
    {
        return Err(Refusal::Immutable(QOS_LEVEL));
    }
    if !Record::same(old.annotation(RECORD), new.annotation(RECORD)) {
        return Err(Refusal::Immutable(RECORD));
    }
    Ok(Admitted::default())
}

fn annotated_level(pod: &AdmissionPod) -> Result<Option<QosLevel>, UnknownLevel> {
    (pod.annotation(QOS_LEVEL)).map_or(Ok(None), QosLevel::from_annotation)
}

/// The level that the pod chose, by its annotation or by asking for be-*.
fn level_of(pod: &AdmissionPod) -> Result<Option<QosLevel>, Refusal> {
    if pod.annotation(QOS_LEVEL).is_none() {
        return Ok(pod.asks_for_be().then_some(QosLevel::Be));
    }
    let level = annotated_level(pod)?;
    if level.is_none() {
        online::refuse_best_effort(pod, QosLevel::NONE)?;
    }
    Ok(level)
}

fn give_level(pod: &AdmissionPod, level: QosLevel, context: &Context<'_>) -> Verdict {
    let mut admitted = Admitted::default();
    let patch = &mut admitted.patch;
    patch.annotate(&pod.metadata, QOS_LEVEL, level.as_str());
    if let Some(class) = context.priorities.replacement(pod, level)? {
        context.priorities.assign(class, patch);
    }
    if let Some(scheduler) = &context.settings.scheduler_name
        && pod.spec.scheduler_name != scheduler
    {
        patch.set(pointer!["spec", "schedulerName"], scheduler.as_str());
    }
    match level {
        QosLevel::Hls => admitted.warnings = online::check_hls(pod)?,
        QosLevel::Ls => {
            online::check_ls(pod)?;
            patch.annotate(&pod.metadata, QUOTA_TURBO, "true");
        }
        QosLevel::Be => {
            placement::require_colocation_node(pod, patch)?;
            patch.annotate(&pod.metadata, PREEMPTABLE, "true");
            gate::set(pod, context, patch);
            if let Some(Ok(promise)) = &context.promise {
                patch.annotate(&pod.metadata, PROMISE, promise);
            }
            best_effort::convert(pod, context, &mut admitted)?;
        }
    }
    Ok(admitted)
}

/// Puts profiles off until every other webhook has had its first turn, since one may yet give the
/// pod a PriorityClass, a node or a device.
///
/// The API server calls us again only if the pod changes after our answer. So this removes a field
/// that the API server puts back between the rounds, and that means the same if it stays absent.
/// `None` if the pod has no such field.
fn await_second_round(pod: &AdmissionPod) -> Option<Admitted> {
    let field = match pod.spec.preemption_policy.as_str() {
        "" => return None,
        PREEMPT_LOWER_PRIORITY => "preemptionPolicy",
        _ if pod.spec.priority == 0 => "priority",
        _ => return None,
    };
    let mut admitted = Admitted::default();
    admitted.patch.clear(pointer!["spec", field]);
    admitted
        .patch
        .annotate(&pod.metadata, PROFILE_PENDING, "true");
    Some(admitted)
}

/// Gives the pod the profile's level, or leaves it with a warning: its owner never asked for one.
fn apply_profile(pod: &AdmissionPod, profile: &Profile, context: &Context<'_>) -> Admitted {
    let mut patch = Patch::default();
    let outcome = profile.suits(pod, &context.priorities).and_then(|class| {
        check_room(pod, profile.level, class, context)
            .and_then(|()| give_level(pod, profile.level, context))
            // Nothing else in the stored pod would tell this from an outage.
            .inspect_err(|why| patch.annotate(&pod.metadata, PROFILE_SKIPPED, &why.to_string()))
    });
    let name = &profile.name;
    match outcome {
        Ok(mut admitted) => {
            admitted.patch.annotate(&pod.metadata, PROFILE, name);
            admitted
        }
        Err(why) => Admitted {
            patch,
            warnings: vec![format!(
                "the ColocationProfile {name} was not applied: {why}"
            )],
        },
    }
}

/// Checks that with `level`, and a new `class`, the cluster would still admit and place the pod.
fn check_room(
    pod: &AdmissionPod,
    level: QosLevel,
    class: Option<&'static str>,
    context: &Context<'_>,
) -> Result<(), Refusal> {
    if let Some(class) = class.filter(|class| context.priorities.class(class).is_none()) {
        return Err(Refusal::NoSuchClass(class));
    }
    let is_be = level == QosLevel::Be;
    let scoped = gate::scoped(pod, class, is_be);
    if let Some(quota) = (context.full_quotas.iter()).find(|quota| quota.scopes.include(scoped)) {
        return Err(Refusal::QuotaFull(quota.name.clone()));
    }
    if is_be {
        best_effort::check_limit_ranges(pod, context)?;
        placement::check_colocation_node_fits(pod, context.state)?;
        gate::check(scoped, pod.spec.node_name.is_empty(), context)?;
        context
            .promise
            .clone()
            .transpose()
            .map_err(Refusal::NoRoom)?;
    }
    Ok(())
}
