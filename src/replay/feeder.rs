//! Turns one node's rows into the pod events and usage reports that the operator would get.

use std::{collections::HashSet, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use compact_str::CompactString;

use super::{NodeSize, Row};
use crate::model::{
    node::NodeFacts,
    pod::{Container, Pod, PodKey},
    qos::Class,
    state::ClusterState,
    time::Moment,
    units::Resources,
    usage::{ContainerUsage, Usage},
};

/// Steps that are closer, and share no container, are one step whose rows differ in time.
pub const SHORTEST_PERIOD: Duration = Duration::from_secs(10);
/// Far more than a kubelet runs.
const MOST_ROWS: usize = 100_000;

/// cAdvisor's name for a pod's sandbox.
const PAUSE: &str = "POD";

pub struct Feeder {
    pub name: CompactString,
    /// Those of the step being read.
    rows: Vec<Row>,
    /// Those of the last step, in order of pod and container, and the key of each one's pod.
    running: Vec<Row>,
    keys: Vec<PodKey>,
    size: NodeSize,
}

impl Feeder {
    pub fn new(name: CompactString, size: NodeSize) -> Self {
        Self {
            name,
            rows: Vec::new(),
            running: Vec::new(),
            keys: Vec::new(),
            size,
        }
    }

    pub fn has_rows(&self) -> bool {
        !self.rows.is_empty()
    }

    pub fn push(&mut self, row: Row) -> anyhow::Result<()> {
        ensure!(
            self.rows.len() < MOST_ROWS,
            "line {}: the node {:?} has more than {MOST_ROWS} rows for one time",
            row.line,
            self.name
        );
        self.rows.push(row);
        Ok(())
    }

    /// Ends the step: a container without a row has stopped.
    pub fn report(&mut self, state: &mut ClusterState, at: Moment) -> anyhow::Result<()> {
        self.rows
            .sort_unstable_by(|left, right| identity(left).cmp(&identity(right)));
        self.drop_pod_totals();
        let size = self.update_size(state)?;
        for row in &self.rows {
            if let Some(cause) = row.absurdity(size) {
                bail!("line {}: {cause}", row.line);
            }
        }
        if !is_same_spec(&self.rows, &self.running) {
            self.drop_repeats()?;
            self.check_times_agree(at)?;
            self.update_pods(state);
        }
        std::mem::swap(&mut self.rows, &mut self.running);
        self.rows.clear();
        self.record(state, at)
    }

    /// Reports the usage of the containers that run.
    pub fn record(&self, state: &mut ClusterState, at: Moment) -> anyhow::Result<()> {
        let containers = (self.running.iter().zip(&self.keys)).map(|(row, pod)| ContainerUsage {
            pod,
            container: &row.container,
            used: row.used,
        });
        let usage = Usage {
            at,
            containers: containers.collect(),
            ..Usage::default()
        };
        if let Err(cause) = state.record(&self.name, &usage) {
            bail!(
                "the node {:?} refused its usage at {at}: {cause:?}",
                self.name
            );
        }
        Ok(())
    }

    pub fn stop_pods(&mut self, state: &mut ClusterState) {
        self.running.clear();
        self.keys.drain(..).for_each(|key| state.remove_pod(&key));
    }

    /// What each namespace's running containers request but don't use.
    pub fn unused(&self) -> impl Iterator<Item = (&str, Resources)> {
        fn namespace(row: &Row) -> &str {
            row.pod
                .split_once('/')
                .map_or("", |(namespace, _)| namespace)
        }
        (self
            .running
            .chunk_by(|left, right| namespace(left) == namespace(right)))
        .map(|rows| {
            let lenders = rows.iter().filter(|row| row.class != Class::BestEffort);
            (
                namespace(&rows[0]),
                lenders
                    .map(|row| row.request.saturating_sub(row.used))
                    .sum(),
            )
        })
    }

    /// Drops the row that has no container, as cAdvisor's total of a pod, beside its containers' own.
    fn drop_pod_totals(&mut self) {
        let is_total = |row: &Row| row.container.is_empty();
        if self.rows.iter().any(is_total) {
            let named = self
                .rows
                .iter()
                .filter(|row| !is_total(row) && row.container != PAUSE);
            let detailed: HashSet<_> = named.map(|row| row.pod.clone()).collect();
            self.rows
                .retain(|row| !is_total(row) || !detailed.contains(&row.pod));
        }
    }

    fn drop_repeats(&mut self) -> anyhow::Result<()> {
        for [first, second] in self.rows.array_windows() {
            ensure!(
                identity(first) != identity(second)
                    || (first.used == second.used && spec(first) == spec(second)),
                "line {}: the container {:?} of {:?} has other figures for the same time on line {}",
                first.line.max(second.line),
                first.container,
                first.pod,
                first.line.min(second.line),
            );
            ensure!(
                first.pod != second.pod || first.class == second.class,
                "line {}: the pod {:?} has another QoS level on line {}",
                first.line.max(second.line),
                first.pod,
                first.line.min(second.line),
            );
        }
        self.rows
            .dedup_by(|second, first| identity(first) == identity(second));
        Ok(())
    }

    /// Returns the node's allocatable.
    fn update_size(&mut self, state: &mut ClusterState) -> anyhow::Result<Resources> {
        let mut given = NodeSize::default();
        for row in &self.rows {
            ensure!(
                given.or(row.node_size) == row.node_size.or(given),
                "line {}: the node {:?} has two sizes at the same time",
                row.line,
                self.name
            );
            given = given.or(row.node_size);
        }
        let size = given.or(self.size);
        let is_known =
            std::mem::replace(&mut self.size, size) == size && state.node(&self.name).is_some();
        let unknown = |what: &str| {
            format!(
                "the {what} of the node {:?} is unknown: pass --node-{what}",
                self.name
            )
        };
        let allocatable = Resources::new(
            size.cpu.with_context(|| unknown("cpu"))?,
            size.memory.with_context(|| unknown("memory"))?,
        );
        let facts = NodeFacts {
            colocation: true,
            capacity: allocatable,
            allocatable,
            ..NodeFacts::default()
        };
        if !is_known {
            state.put_node(&self.name, facts);
        }
        Ok(allocatable)
    }

    fn check_times_agree(&self, at: Moment) -> anyhow::Result<()> {
        let (Some(row), Some(earlier)) = (self.rows.first(), self.running.first()) else {
            return Ok(());
        };
        let was_running =
            |row: &Row| (self.running.binary_search_by_key(&identity(row), identity)).is_ok();
        ensure!(
            at.since(earlier.at) >= SHORTEST_PERIOD || self.rows.iter().any(was_running),
            "line {}: its time differs a little from that of line {}, which would mean that one \
             container replaced the other. Give the rows of a node's step one time",
            row.line,
            earlier.line
        );
        Ok(())
    }

    fn update_pods(&mut self, state: &mut ClusterState) {
        let earlier = std::mem::take(&mut self.keys);
        for rows in self.rows.chunk_by(|left, right| left.pod == right.pod) {
            let (name, workload) = (&rows[0].pod, &rows[0].workload);
            // A trace may have namesakes on two nodes at once, which a cluster can't.
            let key: PodKey = format!("{name} on {}", self.name).into();
            self.keys.extend(rows.iter().map(|_| key.clone()));
            let containers = rows
                .iter()
                .map(|row| Container::new(&row.container, row.request));
            let pod = Pod {
                key,
                uid: Box::default(),
                class: rows[0].class,
                // Without one, a pod that comes back inherits its history, as a StatefulSet's does.
                workload: Some(Arc::from(
                    if workload.is_empty() { name } else { workload }.as_str(),
                )),
                requests: rows
                    .iter()
                    .filter(|row| row.class != Class::BestEffort)
                    .map(|row| row.request)
                    .sum(),
                be_requests: Resources::ZERO,
                leaving: false,
                containers: containers.collect(),
            };
            state.put_pod(&self.name, pod);
        }
        for (row, key) in self.running.iter().zip(earlier) {
            if self
                .rows
                .binary_search_by(|now| now.pod.cmp(&row.pod))
                .is_err()
            {
                state.remove_pod(&key);
            }
        }
    }
}

fn identity(row: &Row) -> (&str, &str) {
    (&row.pod, &row.container)
}

fn spec(row: &Row) -> impl PartialEq {
    (identity(row), row.request, row.class)
}

fn is_same_spec(left: &[Row], right: &[Row]) -> bool {
    left.len() == right.len()
        && left
            .iter()
            .zip(right)
            .all(|(left, right)| spec(left) == spec(right))
}
