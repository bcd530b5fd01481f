//! Reports the pods that were admitted without their level, as they are while the operator is down.

use std::{collections::HashSet, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::ObjectReference;
use kube::{Resource, ResourceExt};

use super::{cache::AdmissionCache, context::Context, profiles};
use crate::{
    api::{keys::PROFILE_SKIPPED, pod::SlimPod},
    model::{
        qos::{Class, QosLevel},
        time::Moment,
    },
    runtime::{
        cache::{Cache, Index},
        cluster::Cluster,
        tasks::every,
    },
};

const REPORT_PERIOD: Duration = Duration::from_secs(1);
/// Keeps a long outage from crowding other Events out of their queue.
const EVENTS_PER_PERIOD: usize = 20;

#[derive(Debug, PartialEq)]
pub struct Missed {
    pub level: QosLevel,
    /// The profile that should have given it, or `None` if the pod names it.
    pub profile: Option<String>,
}

/// The level that admission would have given a stored pod, but didn't. Its namespace has had its
/// labels since `labelled`.
pub fn missed_level(
    pod: &SlimPod,
    labelled: Option<Moment>,
    context: &Context<'_>,
) -> Option<Missed> {
    if let Some(level) = pod.level() {
        let scheduler = context.settings.scheduler_name.as_ref();
        let is_unchanged = match level {
            QosLevel::Be => pod.class() != Class::BestEffort,
            _ => {
                matches!(context.priorities.replacement(pod, level), Ok(Some(_)))
                    || scheduler.is_some_and(|name| pod.spec.scheduler_name != name)
            }
        };
        return is_unchanged.then_some(Missed {
            level,
            profile: None,
        });
    }
    let profile = profiles::select(&context.profiles, pod)?;
    let created = pod.creation_timestamp().map(|time| Moment::from(time.0));
    let is_missed = created >= labelled.max(profile.changed)
        && profiles::is_eligible(pod)
        && profile.suits(pod, &context.priorities).is_ok()
        && pod.annotation(PROFILE_SKIPPED).is_none();
    is_missed.then(|| Missed {
        level: profile.level,
        profile: Some(profile.name.clone()),
    })
}

/// Starts to count and report such pods. The caller feeds the index that this returns.
pub fn report_missed_levels(
    cluster: &Cluster,
    admission: Arc<AdmissionCache>,
) -> prometheus::Result<impl Index<SlimPod> + use<>> {
    let pods = Cache::<(ObjectReference, Missed)>::default();
    let gauge = cluster.metrics.gauges(
        "headroom_pods_missing_level",
        "Bound pods that were admitted without the QoS level that they name or that a \
         ColocationProfile gives them, as happens while the webhook is down. Every replica counts \
         them.",
        &["level"],
    )?;
    let counted = pods.clone();
    cluster.tasks.spawn("missed levels", async move {
        let mut ticks = every(REPORT_PERIOD);
        loop {
            ticks.tick().await;
            let pods = counted.read();
            for level in QosLevel::ALL {
                let count = pods
                    .values()
                    .filter(|row| row.value.1.level == level)
                    .count();
                gauge.with_label_values(&[level.as_str()]).set(count as f64);
            }
        }
    });

    let (known, events) = (pods.clone(), cluster.events.clone());
    cluster.spawn_while_leading("missed level events", move || {
        let (known, events) = (known.clone(), events.clone());
        async move {
            let (mut ticks, mut reported) = (every(REPORT_PERIOD), HashSet::new());
            loop {
                ticks.tick().await;
                let pods = known.read();
                let pods = || pods.values().map(|row| &*row.value);
                let present: HashSet<_> = pods().map(|(pod, _)| &pod.uid).collect();
                reported.retain(|uid| present.contains(uid));
                let new = pods().filter(|(pod, _)| reported.insert(pod.uid.clone()));
                for (pod, missed) in new.take(EVENTS_PER_PERIOD) {
                    events.warning(pod.clone(), "MissedLevel", missed.note());
                }
            }
        }
    });
    Ok(pods.index(move |pod: &SlimPod| {
        let missed = admission.with_stored(pod, |labelled, it| missed_level(pod, labelled, it));
        Ok(missed.map(|missed| (pod.object_ref(&()), missed)))
    }))
}

impl Missed {
    fn note(&self) -> String {
        let source = match &self.profile {
            Some(name) => format!("that the ColocationProfile {name} gives"),
            None => "that it names".into(),
        };
        format!(
            "This pod was admitted without the level {} {source}, as happens while the webhook is \
             down. Replace the pod to apply it.",
            self.level
        )
    }
}
