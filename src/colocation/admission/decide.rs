//! The decisions, as pure functions of a pod.

use std::collections::BTreeSet;

use super::{best_effort, online, placement, profiles::Profile, refusal::Refusal};
use crate::{
    api::{
        keys::{QOS_LEVEL, RECORD},
        pod::{AdmissionPod, Record},
    },
    model::{
        qos::{QosLevel, UnknownLevel},
        units::Resources,
    },
    runtime::webhook::{Admitted, Patch, pointer},
};

/// Names the ColocationProfile from which a pod has its level.
const PROFILE: &str = "colocation.openfuyao.com/profile";
const PREEMPTABLE: &str = "volcano.sh/preemptable";
const QUOTA_TURBO: &str = "volcano.sh/quota-turbo";

pub struct Settings {
    /// The operator's own, which is exempt.
    pub namespace: String,
    pub scheduler_name: Option<String>,
    /// The requests of a BE pod that asks for nothing.
    pub be_defaults: Resources,
}

impl Settings {
    pub(super) fn exempts(&self, namespace: &str) -> bool {
        namespace == "kube-system" || namespace == self.namespace
    }
}

/// What a decision depends on, besides the pod.
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub default_classes: &'a BTreeSet<String>,
    /// The profile that selects the pod.
    pub profile: Option<&'a Profile>,
}

pub type Verdict = Result<Admitted, Refusal>;

/// Gives a new pod its level. Given its own result, it changes nothing.
pub fn mutate(pod: &AdmissionPod, context: &Context<'_>) -> Verdict {
    if let Some(level) = level_of(pod)? {
        return give_level(pod, level, context);
    }
    let Some(Profile { name, level, .. }) = context.profile else {
        return Ok(Admitted::default());
    };
    // The pod's owner never asked for this level, so it is no reason to refuse the pod.
    Ok(match give_level(pod, *level, context) {
        Ok(mut admitted) => {
            admitted.patch.annotate(&pod.metadata, PROFILE, name);
            admitted
        }
        Err(refusal) => Admitted {
            patch: Patch::default(),
            warnings: vec![format!(
                "the ColocationProfile {name} was not applied: {refusal}"
            )],
        },
    })
}

/// Checks a new pod, once every mutating webhook has had its turn.
pub fn validate_creation(pod: &AdmissionPod) -> Verdict {
    match level_of(pod)? {
        Some(QosLevel::Be) => best_effort::verify(pod)?,
        Some(level) => online::refuse_best_effort(pod, level)?,
        None => {}
    }
    Ok(Admitted::default())
}

/// Judges only what changed, so that a pod from before the webhook can still be edited.
pub fn validate_update(old: &AdmissionPod, new: &AdmissionPod) -> Verdict {
    if old.annotation(QOS_LEVEL) != new.annotation(QOS_LEVEL)
        && level_of(old).unwrap_or(None) != level_of(new)?
    {
        return Err(Refusal::Immutable(QOS_LEVEL));
    }
    if !Record::same(old.annotation(RECORD), new.annotation(RECORD)) {
        return Err(Refusal::Immutable(RECORD));
    }
    Ok(Admitted::default())
}

fn level_of(pod: &AdmissionPod) -> Result<Option<QosLevel>, UnknownLevel> {
    pod.annotation(QOS_LEVEL).map(str::parse).transpose()
}

fn give_level(pod: &AdmissionPod, level: QosLevel, context: &Context<'_>) -> Verdict {
    let mut admitted = Admitted::default();
    let patch = &mut admitted.patch;
    patch.annotate(&pod.metadata, QOS_LEVEL, level.as_str());
    placement::prioritize(pod, level, context.default_classes, patch)?;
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
            best_effort::convert(pod, context.settings.be_defaults, &mut admitted)?;
        }
    }
    Ok(admitted)
}
