//! Checks usage reports and records them.

use prometheus::IntCounterVec;

use super::refusal::{Kind, Refusal};
use crate::{
    api::report::{Guidance, Quantities, Reply, Report},
    colocation::policies::Policies,
    model::{
        history::RETENTION,
        state::{ClusterState, NotRecorded, SharedState},
        throttle,
        time::Moment,
        timeline::CLOCK_SKEW,
        units::{Bytes, Millicores, Resources},
        usage::{ContainerUsage, Usage},
    },
    runtime::{clock::Clock, metrics::Metrics},
};

/// An amount above this many times the node's capacity is a mistake, such as a wrong unit.
const ABSURD_FACTOR: i64 = 10;

pub struct Ingest {
    pub state: SharedState,
    pub clock: Clock,
    policies: Policies,
    pub reports: IntCounterVec,
    offer_checks: IntCounterVec,
    overruns: IntCounterVec,
}

impl Ingest {
    pub fn new(
        metrics: &Metrics,
        clock: &Clock,
        state: &SharedState,
        policies: &Policies,
    ) -> prometheus::Result<Self> {
        Ok(Self {
            state: state.clone(),
            clock: clock.clone(),
            policies: policies.clone(),
            reports: metrics.counters(
                "headroom_usage_reports_total",
                "Usage reports, by what became of them.",
                &["result"],
            )?,
            offer_checks: metrics.counters(
                "headroom_offer_checks_total",
                "Offers that were checked against the hour after them.",
                &["resource"],
            )?,
            overruns: metrics.counters(
                "headroom_overruns_total",
                "Checked offers that, with other pods' peak usage, exceeded the agent's limits.",
                &["resource"],
            )?,
        })
    }

    /// Records usage and learns from it: under either policy, so that overruns are measured and
    /// the other policy is ready.
    pub(super) fn record(
        &self,
        state: &mut ClusterState,
        name: &str,
        usage: &Usage<'_>,
    ) -> Result<(), NotRecorded> {
        state.record(name, usage)?;
        let node = state.node(name).ok_or(NotRecorded::UnknownNode)?;
        let checks = state.calibrate(name, &self.policies.of(node).1);
        for (resource, overruns) in Resources::NAMES
            .into_iter()
            .zip([checks.cpu, checks.memory])
        {
            (self.offer_checks.with_label_values(&[resource])).inc_by(checks.checked.into());
            (self.overruns.with_label_values(&[resource])).inc_by(overruns.into());
        }
        Ok(())
    }

    /// Records every report that it can, oldest first. Returns the reply, and the first refusal.
    pub fn accept(&self, node: &str, mut reports: Vec<Report>) -> (Reply, Result<(), Refusal>) {
        reports.sort_by_key(|report| report.timestamp);
        let newest = reports.last().map(|report| report.timestamp);
        let shift = newest
            .map(|it| self.clock.shift_for(it))
            .unwrap_or_default();
        let newest = newest.unwrap_or_default();
        let (now, mut news) = (self.clock.now(), Vec::new());
        for report in &mut reports {
            // Timed from the batch's arrival, as the node's clock may be wrong.
            news.extend(
                report
                    .agent
                    .map(|agent| (agent, now - newest.since(report.timestamp))),
            );
            report.timestamp = shift.apply(report.timestamp);
        }
        let capacity = self
            .state
            .read()
            .node(node)
            .and_then(|node| Some(node.facts.as_ref()?.capacity));
        let checked: Vec<_> = (reports.iter())
            .map(|report| check(report, capacity.ok_or_else(|| unknown_node(node))?, now))
            .collect();
        let mut first_refusal = None;
        // One lock for the batch, so that no offer is made from its older part alone.
        let mut state = self.state.write();
        for usage in checked {
            let outcome = usage.and_then(|usage| match self.record(&mut state, node, &usage) {
                Ok(()) => Ok("accepted"),
                Err(NotRecorded::Duplicate) => Ok("duplicate"),
                Err(NotRecorded::UnknownNode) => Err(unknown_node(node)),
                Err(NotRecorded::UnlabelledNode) => Err(Kind::UnlabelledNode
                    .because(format!("the node {node:?} is not labelled for colocation"))),
            });
            let result = outcome.unwrap_or_else(|refusal| {
                let label = refusal.kind.label();
                first_refusal.get_or_insert(refusal);
                label
            });
            self.reports.with_label_values(&[result]).inc();
        }
        if let Some(node) = state.node_mut(node) {
            news.into_iter()
                .for_each(|(agent, at)| node.heed(agent, at));
            if let Some(newest) = reports
                .last()
                .filter(|it| Some(it.timestamp) >= node.last_report)
            {
                node.throttles = throttle::bounded(&newest.throttles);
            }
        }
        drop(state);
        let mut reply = self.reply_to(node);
        reply.data = reply.data.map(|at| shift.undo(at));
        (reply, first_refusal.map_or(Ok(()), Err))
    }

    /// A successful reply to the agent on this node.
    pub(super) fn reply_to(&self, name: &str) -> Reply {
        let state = self.state.read();
        let node = state.node(name);
        let guidance = node.and_then(|node| {
            Some(Guidance {
                allocatable: node.facts.as_ref()?.allocatable,
                offer: node.offer().published().amounts().unwrap_or_default(),
                settings: self
                    .policies
                    .of(node)
                    .0
                    .and_then(|policy| policy.spec.agent.clone())
                    .unwrap_or_default(),
            })
        });
        Reply {
            code: 0,
            msg: "success".into(),
            data: node.and_then(|node| node.last_report),
            guidance,
        }
    }
}

fn unknown_node(name: &str) -> Refusal {
    Kind::UnknownNode.because(format!("there is no node {name:?}"))
}

fn check(report: &Report, capacity: Resources, now: Moment) -> Result<Usage<'_>, Refusal> {
    let at = report.timestamp;
    // A report from further ahead would shut out the real ones until then.
    if at > now + CLOCK_SKEW {
        return Err(Kind::FutureTimestamp.because(format!(
            "the timestamp {at} is in the future: it is {now} here"
        )));
    }
    if now.since(at) > RETENTION {
        return Err(Kind::OldTimestamp.because(format!(
            "the timestamp {at} is older than any history that is kept"
        )));
    }
    let mut containers = Vec::new();
    for (pod, by_name) in report.containers.iter().flatten() {
        for (container, quantities) in by_name {
            let used = amounts(quantities, capacity)
                .map_err(|cause| Kind::BadAmount.because(format!("{pod}/{container}: {cause}")))?;
            containers.push(ContainerUsage {
                pod,
                container,
                used,
            });
        }
    }
    let total = |field, quantities: &Option<Quantities>| {
        let amounts = quantities
            .as_ref()
            .map(|quantities| amounts(quantities, capacity))
            .transpose();
        amounts.map_err(|cause| Kind::BadAmount.because(format!("{field}: {cause}")))
    };
    let in_pods = total("pods_usage", &report.pods_usage)?
        .unwrap_or_else(|| containers.iter().map(|sample| sample.used).sum());
    // No pod has this name, so it is charged as the usage of pods that aren't known.
    let strays = total("stray_usage", &report.stray_usage)?;
    containers.extend(strays.map(|used| ContainerUsage {
        pod: "",
        container: "",
        used,
    }));
    let system = total("node_usage", &report.node_usage)?.map(|node| node.saturating_sub(in_pods));
    Ok(Usage {
        at,
        containers,
        system,
        agent: report.agent,
    })
}

fn amounts(quantities: &Quantities, capacity: Resources) -> Result<Resources, String> {
    let cpu: Millicores = quantities
        .cpu
        .parse()
        .map_err(|error| format!("cpu: {error}"))?;
    let memory: Bytes = quantities
        .memory
        .parse()
        .map_err(|error| format!("memory: {error}"))?;
    for (resource, text, amount, capacity) in [
        ("cpu", &quantities.cpu, cpu.0, capacity.cpu.0),
        ("memory", &quantities.memory, memory.0, capacity.memory.0),
    ] {
        if amount < 0 {
            return Err(format!("{resource} {text} is negative"));
        }
        if amount > capacity.saturating_mul(ABSURD_FACTOR) {
            return Err(format!(
                "{resource} {text} is more than {ABSURD_FACTOR} times the node's capacity"
            ));
        }
    }
    Ok(Resources::new(cpu, memory))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{
        node::NodeFacts,
        state::ClusterState,
        testing::{START, pod, resources},
        tuning::Tuning,
    };

    #[test]
    fn a_fuzzed_report_never_gives_an_offer_outside_the_node() {
        let used = json!({"cpu": "1500000n", "memory": "123456Ki"});
        let containers = json!({"a/b": {"app": used, "init": used}, "a/c": {"app": used}});
        let sample = json!({"node": "n", "timestamp": START, "containers": containers, "node_usage": used, "agent": {"enforcing": true}});
        let size = resources(8000, 8000);
        support::fuzz::fuzz(&sample.to_string(), 3000, move |input| {
            let Ok(report) = serde_json::from_slice(input) else {
                return false;
            };
            let Ok(usage) = check(&report, size, START) else {
                return false;
            };
            let mut state = ClusterState::default();
            state.put_node(
                "n",
                NodeFacts {
                    colocation: true,
                    capacity: size,
                    allocatable: size,
                    ..NodeFacts::default()
                },
            );
            state.put_pod("n", pod("a/b", 100, 100));
            state.record("n", &usage).unwrap();
            state.calibrate("n", &Tuning::DEFAULT);
            let offer = state
                .node("n")
                .unwrap()
                .decide(&state.pool, &Tuning::DEFAULT, START)
                .unwrap()
                .offer
                .unwrap();
            assert!(!offer.any_above(size) && !Resources::ZERO.any_above(offer));
            true
        });
    }
}
