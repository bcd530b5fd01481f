//! What an agent is holding back from BE pods to protect the other pods, and why.

use serde::{Deserialize, Serialize};

/// The most throttles that are kept of one report, and the longest text in any of them.
const MAX_THROTTLES: usize = 32;
const MAX_TEXT_BYTES: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Throttle {
    /// `cpu`, `pageCache` or `disk`.
    pub resource: String,
    /// The disk, such as `sda`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub device: String,
    /// `NeighboursWait`, `NoFreeMemory`, `Paced` or `Unsupported`.
    pub reason: String,
    /// One sentence, with the figures of the moment when it was reported.
    pub message: String,
}

impl Throttle {
    pub fn new(resource: &str, device: &str, reason: &str, message: String) -> Self {
        Self {
            resource: resource.into(),
            device: device.into(),
            reason: reason.into(),
            message,
        }
    }

    /// What tells one throttle from another. Its message changes from second to second.
    pub fn labels(&self) -> [&str; 3] {
        [&self.resource, &self.device, &self.reason]
    }
}

/// Whether two lists hold back the same things for the same reasons.
pub fn are_alike(a: &[Throttle], b: &[Throttle]) -> bool {
    a.iter()
        .map(Throttle::labels)
        .eq(b.iter().map(Throttle::labels))
}

/// As many of a report's throttles as can safely be stored and printed.
pub fn bounded(throttles: &[Throttle]) -> Box<[Throttle]> {
    let is_plain = |text: &str| text.len() <= MAX_TEXT_BYTES && !text.contains(char::is_control);
    (throttles.iter())
        .filter(|it| it.labels().into_iter().all(is_plain) && is_plain(&it.message))
        .take(MAX_THROTTLES)
        .cloned()
        .collect()
}
