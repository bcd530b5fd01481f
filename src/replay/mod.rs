//! Feeds recorded usage through the estimators that run live, and scores what they would offer.

mod engine;
mod feeder;
#[cfg(test)]
mod fuzz_tests;
mod node;
mod offers_file;
mod outcome;
pub mod prometheus;
pub mod report;
mod rhythm;
mod rules;
mod score;
pub mod summary;
#[cfg(test)]
mod tests;
mod timeline;
mod totals;
pub mod trace;
mod verdict;

use compact_str::CompactString;
pub use outcome::Outcome;
use serde::{Deserialize, Serialize};

use crate::model::{
    qos::Class,
    time::Moment,
    tuning::Tuning,
    units::{Bytes, Millicores, Resources},
};

#[derive(Clone, Copy)]
pub struct Settings {
    pub tuning: Tuning,
    /// For rows that don't give one.
    pub node_size: NodeSize,
    /// Whether to keep the offers of `tuning`'s policy.
    pub offers: bool,
    /// Whether to gather what only the HTML report needs.
    pub report: bool,
    /// The size of a job to count.
    pub job: Option<Resources>,
    /// Of a core-hour and of a GiB-hour.
    pub prices: [Option<f64>; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeSize {
    pub cpu: Option<Millicores>,
    pub memory: Option<Bytes>,
}

impl NodeSize {
    fn or(self, other: Self) -> Self {
        Self {
            cpu: self.cpu.or(other.cpu),
            memory: self.memory.or(other.memory),
        }
    }
}

/// One container at one step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// Where a file had it, for messages.
    line: u64,
    at: Moment,
    node: CompactString,
    /// `namespace/name`
    pod: CompactString,
    container: CompactString,
    /// The same for pods that inherit from each other. Empty if only pods of one name do.
    workload: CompactString,
    used: Resources,
    request: Resources,
    class: Class,
    node_size: NodeSize,
}

impl Row {
    /// Its first amount that a node of this `size` can't hold even roughly, as from a wrong unit.
    fn absurdity(&self, size: Resources) -> Option<String> {
        let largest = self.used.max(self.request);
        if largest.cpu > size.cpu + size.cpu {
            let (cores, most) = (largest.cpu.cores(), size.cpu.cores());
            return Some(format!(
                "{cores} cores on a node of {most}. Write m after millicores"
            ));
        }
        (largest.memory > size.memory + size.memory)
            .then(|| format!("{} of memory on a node of {}", largest.memory, size.memory))
    }
}

/// CPU, then memory, in millicores and bytes.
fn each(amounts: Resources) -> [f64; 2] {
    [amounts.cpu.0 as f64, amounts.memory.0 as f64]
}

fn shares(amounts: Resources, of: Resources) -> [f64; 2] {
    [0, 1].map(|resource| each(amounts)[resource] / each(of)[resource])
}
