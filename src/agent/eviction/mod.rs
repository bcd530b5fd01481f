//! When the node is under pressure, and which BE pods relieve it.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use super::{
    borrower::{Borrower, eviction_order},
    node::Pools,
    settings::Settings,
    ticks::TICK,
};
use crate::{
    api::report::EvictionCause,
    model::units::{Amount, Bytes, Millicores, Share},
};

/// Evictions free memory to this far below the watermark, so that the next isn't due at once.
const MEMORY_MARGIN: f64 = 0.02;
/// Further below the watermark, a pod that waits for memory is short of its own limit.
const STALL_BAND: f64 = 0.1;
const STALLED: Share = Share::clamped(0.1);
/// BE pods that want more CPU starve when the budget is below this much of their requests.
const STARVED_BELOW: Share = Share::clamped(0.5);
/// How long an answer about a pod stands.
const ANSWER_LIFETIME: Duration = Duration::from_secs(60);
/// Keeps a node that hovers at a mark from sending a report every second.
const PRESSURE_LINGERS: Duration = Duration::from_secs(10);

/// One second on the node.
pub struct Situation<'a> {
    pub at: Instant,
    pub pods: &'a [Borrower<'a>],
    pub memory: Pools,
    /// The longest that any other pod waited for memory, where PSI tells and [`is_nearly_full`].
    pub memory_stall: Option<Share>,
    pub cpu_budget: Millicores,
}

#[derive(Debug, PartialEq)]
pub struct Victim {
    pub uid: String,
    pub cause: EvictionCause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Evicted,
    /// This pod can't be evicted, for whatever reason. The next has to do.
    Refused,
    /// The operator could not be asked, so no other pod would have fared better.
    Failed,
}

#[derive(Default)]
pub struct Evictor {
    /// Rises while BE pods starve and falls while they don't, so that a short relief changes little.
    starved_for: Duration,
    memory: Episode,
    cpu: Episode,
    /// A request that is still under way counts as granted.
    answers: HashMap<String, (Answer, Instant)>,
}

#[derive(Default)]
struct Episode {
    pressed: Option<Instant>,
    evicted: Option<Instant>,
}

fn is_within(span: Duration, since: Option<Instant>, now: Instant) -> bool {
    since.is_some_and(|since| now - since < span)
}

pub fn is_nearly_full(memory: Pools, watermark: Share) -> bool {
    memory.above(watermark.get() - STALL_BAND) > Bytes::ZERO
}

impl Evictor {
    pub fn decide(&mut self, now: &Situation, settings: &Settings) -> Vec<Victim> {
        // A refusal stands while the pressure lasts, or a long row of them would start over.
        let is_pressed = self.memory_pressure(now.at) || self.cpu_pressure(now.at);
        self.answers.retain(|_, (answer, at)| {
            now.at - *at < ANSWER_LIFETIME || is_pressed && *answer == Answer::Refused
        });
        let mut victims = Vec::new();
        if let Some((need, message)) = memory_shortage(now, settings.limits.memory_watermark) {
            let cause = EvictionCause::MemoryPressure;
            victims = self.relieve(now, settings, cause, &message, need, |pod| pod.memory.used);
        }
        if let Some((need, message)) = self.starvation(now, settings.cpu_starvation) {
            let cause = EvictionCause::CpuStarvation;
            victims.extend(self.relieve(now, settings, cause, &message, need, unmet_request));
        }
        victims
    }

    pub fn answered(&mut self, uid: String, answer: Answer, at: Instant) {
        if answer == Answer::Refused {
            // The cooldown waits for an eviction's effect, and this one has none.
            (self.memory.evicted, self.cpu.evicted) = (None, None);
        }
        self.answers.insert(uid, (answer, at));
    }

    pub fn memory_pressure(&self, now: Instant) -> bool {
        is_within(PRESSURE_LINGERS, self.memory.pressed, now)
    }

    pub fn cpu_pressure(&self, now: Instant) -> bool {
        is_within(PRESSURE_LINGERS, self.cpu.pressed, now)
    }

    /// The requests that must go for the rest not to starve, once that has lasted `patience`.
    fn starvation(&mut self, now: &Situation, patience: Duration) -> Option<(Millicores, String)> {
        let wanted: Millicores = now.pods.iter().map(unmet_request).sum();
        let affordable = Millicores((now.cpu_budget.0 as f64 / STARVED_BELOW.get()) as i64);
        if wanted <= affordable || patience.is_zero() {
            self.starved_for = self.starved_for.saturating_sub(TICK);
            return None;
        }
        self.starved_for = (self.starved_for + TICK).min(patience);
        (self.starved_for == patience).then(|| {
            let (budget, seconds) = (now.cpu_budget, patience.as_secs());
            let message = format!("Busy BE pods request {wanted} of CPU and the node can spare {budget}: they have starved for {seconds}s.");
            (wanted - affordable, message)
        })
    }

    /// Just enough pods to free `need`, counting those that are already on their way out.
    fn relieve<A: Amount>(
        &mut self,
        now: &Situation,
        settings: &Settings,
        cause: EvictionCause,
        message: &str,
        need: A,
        frees: impl Fn(&Borrower) -> A,
    ) -> Vec<Victim> {
        let episode = match cause {
            EvictionCause::CpuStarvation => &mut self.cpu,
            _ => &mut self.memory,
        };
        episode.pressed = Some(now.at);
        if is_within(settings.eviction_cooldown, episode.evicted, now.at) {
            return Vec::new();
        }
        let answer = |pod: &Borrower| self.answers.get(pod.uid).map(|(answer, _)| *answer);
        let leaving = |pod: &Borrower| pod.terminating || answer(pod) == Some(Answer::Evicted);
        let mut need =
            (now.pods.iter().filter(|pod| leaving(pod))).fold(need, |need, pod| need - frees(pod));
        let mut victims = Vec::new();
        for pod in eviction_order(now.pods, &frees)
            .into_iter()
            .map(|index| &now.pods[index])
        {
            let eligible = !leaving(pod) && answer(pod) != Some(Answer::Refused);
            if eligible && need.get() > 0 && frees(pod).get() > 0 {
                need = need - frees(pod);
                victims.push(Victim {
                    uid: pod.uid.into(),
                    cause,
                    message: message.into(),
                });
                episode.evicted = Some(now.at);
            }
        }
        if need.get() > 0 {
            // Nobody else is left, so those that refused get their turn again.
            self.answers
                .retain(|_, (_, at)| now.at - *at < ANSWER_LIFETIME);
        }
        for victim in &victims {
            self.answered(victim.uid.clone(), Answer::Evicted, now.at);
        }
        victims
    }
}

fn unmet_request(pod: &Borrower) -> Millicores {
    if pod.hungry {
        pod.cpu.request
    } else {
        Millicores::ZERO
    }
}

fn memory_shortage(now: &Situation, watermark: Share) -> Option<(Bytes, String)> {
    let pool = now.memory.fullest();
    let state = format!(
        "The node's memory is {:.0}% full ({} of {})",
        pool.utilization() * 100.0,
        pool.used,
        pool.capacity
    );
    if now.memory.above(watermark.get()) > Bytes::ZERO {
        let message = format!(
            "{state}, above the watermark of {:.0}%.",
            watermark.get() * 100.0
        );
        return Some((now.memory.above(watermark.get() - MEMORY_MARGIN), message));
    }
    let stall = now.memory_stall.filter(|stall| *stall >= STALLED)?;
    let message = format!(
        "{state}, and a pod that is not BE waits for memory {:.0}% of the time.",
        stall.get() * 100.0
    );
    // Nothing says how much would help, so one pod goes at a time.
    Some((Bytes(1), message))
}

#[cfg(test)]
mod tests;
