//! One control for each resource that BE pods share with the other pods.

pub mod cpu;
pub mod memory;

use super::{cgroup, node::Node, pod::Pod, pods::Pods, settings::Settings};

/// Keeps BE pods to what the node can spare of one resource.
pub trait Control {
    /// Measures the resource, and sets the budget of all BE pods. Runs once a tick.
    fn sample(&mut self, node: &Node, pods: &mut Pods, settings: &Settings);

    /// Divides the budget among BE pods. Also runs whenever pods or containers come and go.
    fn decide(&mut self, pods: &mut Pods, settings: &Settings);

    /// Writes a BE pod's part to its cgroups, unless they already hold it.
    fn apply(&mut self, pod: &mut Pod) -> cgroup::Result<()>;
}
