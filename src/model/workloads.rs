//! Which pods are siblings, and what the last one to leave had learned.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use super::{
    pod::{Container, Pod, PodKey},
    time::Moment,
};

/// Workloads without any pod are remembered, as a CronJob is between runs, but only this many.
const MAX_VACANT: usize = 4096;

/// The key of the workload that an owner of pods belongs to, told from the names that Deployments
/// and CronJobs give their ReplicaSets and Jobs. That needs no lookup, which could fail and lose
/// the history.
pub fn workload_key(
    namespace: &str,
    kind: &str,
    name: &str,
    is_template_hash: impl Fn(&str) -> bool,
) -> String {
    let is_schedule_time =
        |suffix: &str| suffix.len() >= 8 && suffix.bytes().all(|byte| byte.is_ascii_digit());
    let (kind, name) = match (kind, name.rsplit_once('-')) {
        ("ReplicaSet", Some((name, suffix))) if is_template_hash(suffix) => ("Deployment", name),
        ("Job", Some((name, suffix))) if is_schedule_time(suffix) => ("CronJob", name),
        _ => (kind, name),
    };
    format!("{namespace}/{kind}/{name}")
}

#[derive(Default)]
pub struct Workloads {
    all: HashMap<Arc<str>, Workload>,
    /// Those without pods, in the order in which they lost the last one.
    vacant: BTreeMap<u64, Arc<str>>,
    vacancies: u64,
}

#[derive(Default)]
pub struct Workload {
    pub pods: BTreeSet<PodKey>,
    /// The containers of the last pod to leave that had samples.
    departed: Vec<Container>,
    vacancy: Option<u64>,
}

impl Workload {
    pub fn departed(&self, container: &str) -> Option<&Container> {
        self.departed.iter().find(|it| it.name == container)
    }
}

impl Workloads {
    pub fn get(&self, key: &str) -> Option<&Workload> {
        self.all.get(key)
    }

    pub fn join(&mut self, pod: &mut Pod) {
        let Some(key) = &mut pod.workload else { return };
        if let Some((shared, _)) = self.all.get_key_value(key) {
            *key = shared.clone();
        }
        let workload = self.all.entry(key.clone()).or_default();
        workload.pods.insert(pod.key.clone());
        if let Some(vacancy) = workload.vacancy.take() {
            self.vacant.remove(&vacancy);
        }
    }

    pub fn leave(&mut self, pod: Pod) {
        let Some(key) = pod.workload else { return };
        let Some(workload) = self.all.get_mut(&key) else {
            return;
        };
        workload.pods.remove(&pod.key);
        let mut learned = pod.containers.into_vec();
        learned.retain(|container| container.last_sample().is_some());
        if !learned.is_empty() {
            learned.shrink_to_fit();
            workload.departed = learned;
        }
        if !workload.pods.is_empty() {
            return;
        }
        if workload.departed.is_empty() {
            self.all.remove(&key);
            return;
        }
        self.vacancies += 1;
        workload.vacancy = Some(self.vacancies);
        self.vacant.insert(self.vacancies, key);
        if self.vacant.len() > MAX_VACANT
            && let Some((_, oldest)) = self.vacant.pop_first()
        {
            self.all.remove(&oldest);
        }
    }

    pub fn forget_expired(&mut self, now: Moment) {
        self.all.retain(|_, workload| {
            workload.departed.retain(|it| {
                it.history
                    .as_ref()
                    .is_some_and(|history| !history.is_expired(now))
            });
            !workload.pods.is_empty() || !workload.departed.is_empty()
        });
        self.vacant.retain(|_, key| self.all.contains_key(key));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{
        testing::{START, pod, resources},
        time::DAY,
    };

    #[test]
    fn workloads_without_pods_are_bounded_and_expire() {
        let mut workloads = Workloads::default();
        for job in 0..MAX_VACANT + 10 {
            let mut pod = Pod {
                workload: Some(format!("job-{job}").into()),
                ..pod("a", 0, 0)
            };
            pod.containers[0]
                .history
                .get_or_insert_default()
                .record(START, resources(1, 1));
            workloads.join(&mut pod);
            workloads.leave(pod);
        }
        assert_eq!(workloads.all.len(), MAX_VACANT);
        assert!(workloads.get("job-9").is_none() && workloads.get("job-10").is_some());
        workloads.forget_expired(START + 9 * DAY);
        assert!(workloads.all.is_empty() && workloads.vacant.is_empty());
    }
}
