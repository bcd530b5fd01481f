//! This node's pods, kept in step with a watch.

use std::collections::BTreeMap;

use super::{borrower::Borrower, cgroup::Resource, pod::Pod, spec::PodSpec};
use crate::{api::pod::SlimPod, model::units::Share, runtime::watch::Change};

#[derive(Default)]
pub struct Pods {
    by_uid: BTreeMap<String, Pod>,
    /// Whether a whole list has come in. A budget divided among some pods would be too generous.
    pub synced: bool,
}

impl Pods {
    pub fn receive(&mut self, change: Change<SlimPod>) {
        match change {
            Change::ListBegan | Change::Skipped(_) => {}
            Change::Listed(pod) | Change::Applied(pod) => self.apply(&pod),
            Change::Deleted(key) => self.by_uid.retain(|_, pod| pod.spec.key() != key),
            Change::ListEnded(listed) => {
                self.by_uid
                    .retain(|_, pod| listed.contains(&pod.spec.key()));
                self.synced = true;
            }
        }
    }

    fn apply(&mut self, pod: &SlimPod) {
        let spec = PodSpec::from(pod);
        match self.by_uid.get_mut(&spec.uid) {
            Some(known) => {
                known.stale |= known.spec != spec;
                known.spec = spec;
            }
            None => {
                // A list doesn't say that an earlier pod of this name is gone.
                let key = spec.key();
                self.by_uid.retain(|_, pod| pod.spec.key() != key);
                self.by_uid.insert(spec.uid.clone(), Pod::new(spec));
            }
        }
    }

    pub fn get(&self, uid: &str) -> Option<&Pod> {
        self.by_uid.get(uid)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pod> {
        self.by_uid.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Pod> {
        self.by_uid.values_mut()
    }

    /// The longest that a pod that isn't BE has lately waited for `resource`. `None` without PSI.
    pub fn longest_stall(&self, resource: Resource) -> Option<Share> {
        (self.iter().filter(|pod| !pod.spec.is_be))
            .filter_map(|pod| pod.cgroup.as_ref()?.stall(resource))
            .max_by(|a, b| a.get().total_cmp(&b.get()))
    }

    /// The BE pods that have a cgroup.
    pub fn borrowers(&self) -> Vec<Borrower<'_>> {
        let running = self.iter().filter(|pod| pod.is_borrower());
        running.map(Pod::as_borrower).collect()
    }

    /// In the order of [`Self::borrowers`].
    pub fn borrowers_mut(&mut self) -> impl Iterator<Item = &mut Pod> {
        self.iter_mut().filter(|pod| pod.is_borrower())
    }
}
