//! A BE pod as the decisions see it: figures alone.

use std::cmp::Reverse;

use crate::model::units::{Amount, Bytes, Millicores};

/// What one BE pod asks for and uses of one resource.
#[derive(Clone, Copy, Debug, Default)]
pub struct Claim<A> {
    pub request: A,
    pub limit: Option<A>,
    pub used: A,
}

/// A BE pod that has a cgroup.
#[derive(Clone, Copy, Debug, Default)]
pub struct Borrower<'a> {
    pub uid: &'a str,
    pub priority: i32,
    pub terminating: bool,
    pub cpu: Claim<Millicores>,
    /// Whether it would use more CPU than it gets.
    pub hungry: bool,
    pub memory: Claim<Bytes>,
}

impl<A: Amount> Claim<A> {
    pub fn at_most_limit(&self, amount: A) -> A {
        self.limit.map_or(amount, |limit| amount.min(limit))
    }
}

/// Indexes of `pods` in the order in which they give way: the lowest priority first, and among
/// equals the one that frees most.
pub fn eviction_order<A: Amount>(pods: &[Borrower], frees: impl Fn(&Borrower) -> A) -> Vec<usize> {
    let mut order: Vec<_> = (0..pods.len()).collect();
    order.sort_by_key(|index| (pods[*index].priority, Reverse(frees(&pods[*index]))));
    order
}
