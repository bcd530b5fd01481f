//! The form in which what a node has learned outlives the operator.
//!
//! Version 1 holds the CPU learner, then the memory learner. Each is its evidence, its feedback
//! and its mean bases as little-endian `f32`s, then its counts and rises as one byte each.
//! Beside that, every node keeps a copy of the cluster's pool: its periods, then each resource's
//! evidence, allowed and real misses and counts, all as `f32`s. So the pool outlives any node.

use std::iter;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};

use super::{
    Calibration, Overruns, Pool,
    learner::{BASES, EDGES, FEEDBACK_RANGE, HOURS, Learner},
    pool::Tail,
};

const VERSION: u32 = 1;
const FLOATS: usize = 2 + BASES;
const LEARNER_BYTES: usize = 4 * FLOATS + BASES * EDGES + HOURS;
/// A byte n above 0 stands for the smallest value times 2^((n - 1) / this).
const STEPS_PER_DOUBLING: f32 = 15.0;
const SMALLEST_COUNT: f32 = 1.0 / 32.0;
const SMALLEST_RISE: f32 = 1.0 / 65_536.0;
/// Twice what the decay lets any figure reach.
const LARGEST_FLOAT: f32 = 4096.0;
/// The same for a pool of half a million nodes.
const LARGEST_COUNT: f64 = 2e9;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Learned {
    pub version: u32,
    #[serde(default, rename = "lessons")]
    pub scored_forecasts: u64,
    /// Base64.
    #[serde(default)]
    pub state: Box<str>,
    /// Base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Box<str>>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadLearned {
    #[error("it has version {0}, and this release reads only {VERSION}")]
    Version(u32),
    #[error("it is damaged")]
    Damaged,
}

impl Calibration {
    /// `None` before the first score.
    pub fn store(&self, pool: &Pool) -> Option<Learned> {
        (self.scored_forecasts > 0).then(|| {
            let bytes: Vec<_> = self.learners.iter().flat_map(encode).collect();
            Learned {
                version: VERSION,
                scored_forecasts: self.scored_forecasts,
                state: STANDARD.encode(bytes).into(),
                cluster: pool.store(),
            }
        })
    }

    pub fn load(learned: &Learned, overruns: Overruns) -> Result<Self, BadLearned> {
        if learned.version != VERSION {
            return Err(BadLearned::Version(learned.version));
        }
        let bytes = STANDARD.decode(&*learned.state).unwrap_or_default();
        let ([cpu, memory], []) = bytes.as_chunks() else {
            return Err(BadLearned::Damaged);
        };
        Ok(Self {
            learners: [decode(cpu)?, decode(memory)?],
            scored_forecasts: learned.scored_forecasts,
            overruns,
            ..Self::default()
        })
    }
}

impl Pool {
    fn store(&self) -> Option<Box<str>> {
        let mut tails = self.tails.clone();
        let counts = tails
            .iter_mut()
            .flat_map(Tail::counts_mut)
            .map(|count| *count as f32);
        let bytes: Vec<_> = (iter::once(self.periods as f32).chain(counts))
            .flat_map(f32::to_le_bytes)
            .collect();
        (self.periods > 0).then(|| STANDARD.encode(bytes).into())
    }

    /// `None` if `learned` has no pool, or one that can't be trusted.
    pub fn load(learned: &Learned) -> Option<Self> {
        let text = learned
            .cluster
            .as_deref()
            .filter(|_| learned.version == VERSION)?;
        let bytes = STANDARD.decode(text).ok()?;
        let mut floats = (bytes.as_chunks().0.iter()).map(|it| f64::from(f32::from_le_bytes(*it)));
        let mut next = || floats.next().filter(|it| (0.0..LARGEST_COUNT).contains(it));
        let mut pool = Self {
            periods: next()? as u64,
            ..Self::default()
        };
        for count in pool.tails.iter_mut().flat_map(Tail::counts_mut) {
            *count = next()?;
        }
        let is_sound = |tail: &Tail| {
            tail.exceeded.is_sorted_by(|more, fewer| more >= fewer)
                && tail.exceeded[0] <= tail.evidence
        };
        (floats.next().is_none() && pool.tails.iter().all(is_sound)).then_some(pool)
    }
}

fn encode(learner: &Learner) -> impl Iterator<Item = u8> {
    let floats = [learner.evidence, learner.feedback].into_iter();
    let counts = learner.exceeded.as_flattened().iter();
    (floats.chain(learner.mean_bases).flat_map(f32::to_le_bytes))
        .chain(counts.map(|count| pack(*count, SMALLEST_COUNT)))
        .chain(learner.rises.map(|rise| pack(rise, SMALLEST_RISE)))
}

fn decode(bytes: &[u8; LEARNER_BYTES]) -> Result<Learner, BadLearned> {
    let (floats, packed) = bytes.split_at(4 * FLOATS);
    let (counts, rises) = packed.split_at(BASES * EDGES);
    let float = |index: usize| f32::from_le_bytes(floats.as_chunks().0[index]);
    let learner = Learner {
        evidence: float(0),
        feedback: float(1),
        mean_bases: std::array::from_fn(|base| float(2 + base)),
        exceeded: std::array::from_fn(|base| {
            std::array::from_fn(|edge| unpack(counts[base * EDGES + edge], SMALLEST_COUNT))
        }),
        rises: std::array::from_fn(|hour| unpack(rises[hour], SMALLEST_RISE)),
    };
    let is_sound = (FEEDBACK_RANGE.0..=FEEDBACK_RANGE.1).contains(&learner.feedback)
        && (learner.mean_bases.iter().chain([&learner.evidence]))
            .all(|value| (0.0..=LARGEST_FLOAT).contains(value));
    is_sound.then_some(learner).ok_or(BadLearned::Damaged)
}

/// The cast saturates, so a value too small for a byte becomes 0.
fn pack(value: f32, smallest: f32) -> u8 {
    ((value / smallest).log2() * STEPS_PER_DOUBLING + 1.0).round() as u8
}

fn unpack(byte: u8, smallest: f32) -> f32 {
    let steps = byte.checked_sub(1).map(f32::from);
    steps.map_or(0.0, |steps| smallest * (steps / STEPS_PER_DOUBLING).exp2())
}
