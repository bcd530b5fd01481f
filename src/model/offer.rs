//! A node's standing offer, and what has been learned about its offers.

use super::{
    breakdown::Breakdown,
    calibration::{Calibration, Overruns, Pool},
    time::Moment,
    tuning::Tuning,
    units::{Bytes, Millicores, Resources},
};

/// The be-* resources as they stand on the Node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Published {
    pub cpu: Option<Millicores>,
    pub memory: Option<Bytes>,
    /// Capacity and allocatable disagree.
    pub uneven: bool,
}

impl Published {
    pub fn exactly(offer: Option<Resources>) -> Self {
        Self {
            cpu: offer.map(|offer| offer.cpu),
            memory: offer.map(|offer| offer.memory),
            uneven: false,
        }
    }

    /// `None` if neither resource is there.
    pub fn amounts(self) -> Option<Resources> {
        (self != Self::default()).then(|| self.or(Resources::ZERO))
    }

    pub(super) fn or(self, absent: Resources) -> Resources {
        Resources::new(
            self.cpu.unwrap_or(absent.cpu),
            self.memory.unwrap_or(absent.memory),
        )
    }
}

/// A node has one. A replay keeps one for each policy that it compares.
#[derive(Default)]
pub struct Offer {
    pub(super) published: Published,
    /// What we last wrote in this term, to tell when someone else has changed it.
    pub(super) written: Option<Resources>,
    /// `None` until the node reports, as most nodes of a cluster may never.
    pub(super) calibration: Option<Box<Calibration>>,
}

impl Offer {
    pub fn published(&self) -> Published {
        self.published
    }

    pub fn calibration(&self) -> Option<&Calibration> {
        self.calibration.as_deref()
    }

    /// Notes that a decided offer now stands.
    pub fn publish(&mut self, offer: Option<Resources>) {
        (self.published, self.written) = (Published::exactly(offer), offer);
    }

    /// Learns from the report made `at`, which `sums` adds up. Returns the checks of earlier
    /// offers that it completed.
    pub fn calibrate(
        &mut self,
        at: Moment,
        sums: &Breakdown,
        pool: &mut Pool,
        tuning: &Tuning,
    ) -> Overruns {
        let published = self.published.amounts().unwrap_or_default();
        (self.calibration.get_or_insert_default()).update(at, sums, published, pool, tuning.risks)
    }

    /// Adds what the calibrated policy holds back to `sums`.
    pub fn breakdown(&self, sums: Breakdown, pool: &Pool, tuning: &Tuning) -> Breakdown {
        (self.calibration().unwrap_or(&Calibration::default())).applied_to(sums, pool, tuning)
    }

    pub fn scored_forecasts(&self) -> u64 {
        self.calibration().map_or(0, Calibration::scored_forecasts)
    }

    pub fn overruns(&self) -> Overruns {
        (self.calibration().map(Calibration::overruns)).unwrap_or_default()
    }
}
