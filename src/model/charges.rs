//! What a node's pods are charged, in sum.

use std::time::Duration;

use parking_lot::Mutex;

use super::{
    breakdown::Outlook,
    pod::Pod,
    qos::Class,
    time::Moment,
    tuning::{Percentiles, Tuning},
    units::Resources,
};

/// The fields are those of a [`Breakdown`](super::breakdown::Breakdown).
#[derive(Clone, Copy, Default)]
pub struct Charges {
    pub hls_requests: Resources,
    pub hls_used: Resources,
    pub estimated: Resources,
    pub measured: Resources,
    pub warming: Resources,
    pub be_requests: Resources,
    pub outlook: Outlook,
    /// The earliest `last_seen` of a container that is not BE and may be running.
    pub longest_unseen: Option<Moment>,
}

impl Charges {
    fn of(pods: &[Pod], tuning: &Tuning) -> Self {
        let mut sums = Self::default();
        for pod in pods {
            sums.be_requests += pod.be_requests;
            sums.outlook.requests += pod.requests;
            let running = (pod.containers.iter())
                .filter(|it| pod.class != Class::BestEffort && it.is_running != Some(false));
            sums.longest_unseen = running
                .filter_map(|it| it.last_seen)
                .chain(sums.longest_unseen)
                .min();
            match pod.class {
                Class::Hls => {
                    sums.hls_requests += pod.requests;
                    sums.hls_used += pod.latest().min(pod.requests);
                    // Only a pod whose limits are above its requests can get here.
                    sums.measured += pod.latest().saturating_sub(pod.requests);
                }
                Class::Sampled => {
                    let (estimate, latest) = (pod.estimate(tuning), pod.latest());
                    sums.estimated += estimate;
                    sums.measured += latest;
                    sums.outlook.idle += estimate.saturating_sub(latest);
                    pod.containers.iter().for_each(|it| sums.outlook.add(it));
                    if !pod.has_started_up(tuning) {
                        sums.warming += estimate.saturating_sub(latest);
                    }
                }
                Class::BestEffort => {}
            }
        }
        sums
    }
}

/// A node's pods. It remembers their sums until one changes, since reading every history is most
/// of the work of deciding an offer.
#[derive(Default)]
pub struct ChargedPods {
    pods: Vec<Pod>,
    remembered: Mutex<Vec<(Basis, Charges)>>,
}

/// All that charges depend on, besides the pods.
type Basis = (Percentiles, Duration);

impl ChargedPods {
    pub fn get(&self) -> &[Pod] {
        &self.pods
    }

    pub fn get_mut(&mut self) -> &mut Vec<Pod> {
        self.remembered.get_mut().clear();
        &mut self.pods
    }

    pub fn charges(&self, tuning: &Tuning) -> Charges {
        let (basis, mut remembered) =
            ((tuning.percentiles, tuning.warm_up), self.remembered.lock());
        if let Some((_, charges)) = remembered.iter().find(|(under, _)| *under == basis) {
            return *charges;
        }
        let charges = Charges::of(&self.pods, tuning);
        remembered.reserve_exact(1);
        remembered.push((basis, charges));
        charges
    }
}
