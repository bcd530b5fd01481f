//! One node's decision, with what it was made under.

use std::sync::Arc;

use crate::{
    colocation::policies::{Policies, Policy},
    model::{
        calibration::Pool, decision::Decision, node::Node, reason::Reason, state::ClusterState,
        time::Moment, tuning::Tuning,
    },
};

pub struct Recommendation<'a> {
    pub name: &'a str,
    pub node: &'a Node,
    pub pool: &'a Pool,
    pub policy: Option<Arc<Policy>>,
    pub tuning: Tuning,
    pub decision: Decision,
    pub at: Moment,
}

impl<'a> Recommendation<'a> {
    /// `None` for a node that is none of our business. `is_current` is whether every watch is.
    pub fn new(
        name: &'a str,
        state: &'a ClusterState,
        policies: &Policies,
        is_current: bool,
        at: Moment,
    ) -> Option<Self> {
        let (node, pool) = (state.node(name)?, &state.pool);
        let (policy, tuning) = policies.of(node);
        let mut decision = node.decide(pool, &tuning, at)?;
        for doubt in policies.doubts_about(node, policy.as_deref()) {
            let allowed = doubt.and_then(|tuning| node.decide(pool, &tuning, at)?.offer);
            decision = decision.rising_up_to(
                allowed.unwrap_or_default(),
                node.offer(),
                Reason::InvalidPolicy,
            );
        }
        if !is_current {
            decision = decision.behind_the_cluster(node.offer());
        }
        Some(Self {
            name,
            node,
            pool,
            policy,
            tuning,
            decision,
            at,
        })
    }
}
