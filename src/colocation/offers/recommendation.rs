//! One node's decision, with what it was made under.

use std::sync::Arc;

use crate::{
    colocation::policies::{Policies, Policy},
    model::{decision::Decision, node::Node, time::Moment, tuning::Tuning},
};

pub struct Recommendation<'a> {
    pub name: &'a str,
    pub node: &'a Node,
    pub policy: Option<Arc<Policy>>,
    pub tuning: Tuning,
    pub decision: Decision,
    pub at: Moment,
}

impl<'a> Recommendation<'a> {
    /// `None` for a node that is none of our business.
    pub fn new(name: &'a str, node: &'a Node, policies: &Policies, at: Moment) -> Option<Self> {
        let (policy, tuning) = policies.of(node);
        Some(Self {
            name,
            node,
            policy,
            tuning,
            decision: node.decide(&tuning, at)?,
            at,
        })
    }
}
