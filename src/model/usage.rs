//! One measurement of one node.

use super::{limits::Limits, time::Moment, units::Resources};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage<'a> {
    pub at: Moment,
    pub containers: Vec<ContainerUsage<'a>>,
    /// What runs outside any pod, if it was measured.
    pub system: Option<Resources>,
    /// Absent unless our own agent took the measurement.
    pub agent: Option<AgentHealth>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContainerUsage<'a> {
    /// `namespace/name`
    pub pod: &'a str,
    pub container: &'a str,
    pub used: Resources,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct AgentHealth {
    /// Whether BE pods are being limited and throttled.
    pub enforcing: bool,
    /// Whether the node is short of CPU or memory.
    #[serde(default)]
    pub pressure: bool,
    /// Those that it enforces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
}
