//! Which changes of an offer are too small to be worth a write to its Node.

use super::{
    breakdown::Breakdown,
    node::Node,
    offer::{Offer, Published},
    tuning::{OfferPolicy, Tuning},
    units::{Amount, Resources},
};

/// A calibrated offer rises only by at least its margin over this, as its demand is never still.
const MARGIN_PER_RISE: i64 = 10;

impl Node {
    /// The room, up to `ceiling`; or for each resource the published amount, if that is close.
    pub(super) fn damped(
        &self,
        standing: &Offer,
        ceiling: Resources,
        breakdown: &Breakdown,
        tuning: &Tuning,
    ) -> Resources {
        // A value that someone else wrote is replaced, however close it is.
        let ours = standing
            .written
            .map_or(standing.published, |written| Published {
                cpu: standing.published.cpu.filter(|cpu| *cpu == written.cpu),
                memory: standing
                    .published
                    .memory
                    .filter(|memory| *memory == written.memory),
                uneven: false,
            });
        let (target, step) = (breakdown.room().min(ceiling), tuning.min_change);
        let within = |[most, least]: [Resources; 2], margin: Resources| {
            Resources::new(
                damp(
                    target.cpu,
                    ours.cpu,
                    [most.cpu, least.cpu],
                    step.cpu,
                    margin.cpu,
                ),
                damp(
                    target.memory,
                    ours.memory,
                    [most.memory, least.memory],
                    step.memory,
                    margin.memory,
                ),
            )
        };
        if breakdown.policy == OfferPolicy::Calibrated {
            return within([target; 2], breakdown.calibrated.margin);
        }
        let offer = within([target; 2], Resources::ZERO);
        if ours.amounts().is_none_or(|published| published == offer) {
            return offer;
        }
        // Under steady usage a percentile at the edge of a bucket tips to and fro, each time by a
        // whole bucket. So an offer also stays while it is right for a percentile next to ours.
        let rooms = (tuning.neighbours()).map(|it| self.sums(&it).room().min(ceiling));
        within(rooms, Resources::ZERO)
    }
}

/// Keeps a published amount that is close to the range from `least` to `most`, unless the target
/// is 0.
fn damp<A: Amount>(
    target: A,
    published: Option<A>,
    [most, least]: [A; 2],
    min_change: A,
    learned_margin: A,
) -> A {
    let min_rise = min_change.max(A::new(learned_margin.get() / MARGIN_PER_RISE));
    let is_close = |published: &A| *published - most < min_change && least - *published < min_rise;
    published
        .filter(|published| target != A::default() && is_close(published))
        .unwrap_or(target)
}
