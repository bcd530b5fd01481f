//! What every control does.

use crate::{
    agent::{cgroup, node::Node, pod::Pod, pods::Pods, settings::Settings},
    model::throttle::Throttle,
};

/// Keeps BE pods to what the node can spare of one resource.
pub trait Control {
    /// Measures the resource, and sets the budget of all BE pods. Runs once a tick.
    fn sample(&mut self, node: &Node, pods: &mut Pods, settings: &Settings);

    /// Divides the budget among BE pods. Also runs whenever pods or containers come and go.
    fn decide(&mut self, pods: &mut Pods, settings: &Settings);

    /// Writes a BE pod's part to its cgroups, unless they already hold it.
    fn apply(&mut self, pod: &mut Pod) -> cgroup::Result<()>;

    /// What it is holding back beyond the budgets that always apply.
    fn throttles(&self) -> Vec<Throttle> {
        Vec::new()
    }
}
