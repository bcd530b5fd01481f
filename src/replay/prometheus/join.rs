//! Joins the series of one page into rows.

use std::collections::HashMap;

use anyhow::Context;
use compact_str::{CompactString, format_compact};

use super::{
    Fetch, FetchError, Window,
    queries::Queries,
    series::{Labels, Reply, Series},
};
use crate::{
    model::{
        qos::{Class, QosLevel},
        time::Moment,
        units::{Bytes, Millicores, Resources},
        workloads::workload_key,
    },
    replay::{NodeSize, Row},
};

/// cAdvisor's series get no mark at their end, and linger for five minutes. A container without a
/// later sample has ended if its last is this much older than its node's newest, or than the step.
const ENDED_BEHIND_NODE_SECONDS: f64 = 10.0;
const ENDED_BEHIND_STEP_SECONDS: f64 = 90.0;

/// Which of the series that a replay needs have turned up.
#[derive(Default)]
pub struct Seen {
    pub memory: bool,
    pub cpu: bool,
    pub placement: bool,
    pub size: bool,
    requests: bool,
    homeless_rows: u64,
    absurd_rows: u64,
    server_warning: Option<String>,
}

impl Seen {
    pub fn warnings(self) -> impl Iterator<Item = String> {
        let no_requests = "Prometheus has no kube_pod_container_resource_requests, so new containers were not charged their requests.";
        let homeless = self.homeless_rows;
        [
            (!self.requests).then(|| no_requests.into()),
            (homeless > 0).then(|| {
                format!("{homeless} samples were left out, as their node or its size is unknown.")
            }),
            (self.absurd_rows > 0).then(|| {
                format!(
                    "{} samples were left out, as they are over twice their node's size.",
                    self.absurd_rows
                )
            }),
            (self.server_warning).map(|text| format!("Prometheus warned: {text:?}")),
        ]
        .into_iter()
        .flatten()
    }
}

#[derive(Default)]
pub struct Page {
    seconds: Vec<u64>,
    step: u64,
    sampled: Vec<Series>,
    owners: Vec<Series>,
    memory: Vec<Series>,
    cpu: Vec<Series>,
    requests: Vec<Series>,
    placement: Vec<Series>,
    levels: Vec<Series>,
    allocatable: Vec<Series>,
    warning: Option<String>,
}

/// Series by namespace, pod and container, of which those that a query leaves out are empty.
struct Index<'a>(HashMap<[&'a str; 3], Vec<&'a Series>>);

impl<'a> Index<'a> {
    fn new(all: &'a [Series], key: impl Fn(&'a Labels) -> [&'a str; 3]) -> Self {
        let mut index = HashMap::<_, Vec<_>>::new();
        for series in all {
            index.entry(key(&series.metric)).or_default().push(series);
        }
        Self(index)
    }

    fn get(&self, key: [&'a str; 3]) -> &[&'a Series] {
        self.0.get(&key).map_or(&[], Vec::as_slice)
    }
}

impl Page {
    pub fn fetch(fetch: &Fetch<'_>, queries: &Queries, window: Window) -> Result<Self, FetchError> {
        let mut warning = None;
        let mut get_until = |end, query: &str| -> Result<_, FetchError> {
            let mut reply: Reply = serde_json::from_slice(&fetch(query, Window { end, ..window })?)
                .context(
                    "the reply is not that of a range query. Is the URL that of Prometheus?",
                )?;
            warning = warning.take().or(reply.warnings.into_iter().next());
            (reply.data.result.iter_mut()).for_each(|series| series.metric.restore_exported());
            Ok(reply.data.result)
        };
        let mut memory = get_until(window.end, &queries.memory)?;
        memory.retain(|series| !matches!(series.metric.container.as_str(), "" | "POD"));
        if memory.is_empty() {
            return Ok(Self::default());
        }
        let sampled = get_until(window.end + window.step, &queries.sampled)?;
        let mut get = |query| get_until(window.end, query);
        Ok(Self {
            step: window.step,
            sampled,
            owners: get(&queries.owners)?,
            seconds: (window.start..=window.end)
                .step_by(window.step as usize)
                .collect(),
            memory,
            cpu: get(&queries.cpu)?,
            requests: get(&queries.requests)?,
            placement: get(&queries.placement)?,
            levels: get(&queries.levels)?,
            allocatable: get(&queries.allocatable)?,
            warning,
        })
    }

    pub fn containers(&self) -> u64 {
        self.memory.len() as u64
    }

    /// In order of time. A container runs at the steps at which its memory is known.
    pub fn each_row(
        &self,
        default_size: NodeSize,
        seen: &mut Seen,
        mut take: impl FnMut(Row) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        seen.memory |= !self.memory.is_empty();
        seen.cpu |= !self.cpu.is_empty();
        seen.requests |= !self.requests.is_empty();
        seen.server_warning = seen.server_warning.take().or(self.warning.clone());
        let [sampled, owners, memory, cpu, requests, placement, levels] = [
            &self.sampled,
            &self.owners,
            &self.memory,
            &self.cpu,
            &self.requests,
            &self.placement,
            &self.levels,
        ]
        .map(|series| Index::new(series, container_key));
        let allocatable = Index::new(&self.allocatable, |labels| [&labels.node, "", ""]);
        let containers: Vec<_> = (memory.0.iter())
            .map(|(&key @ [namespace, pod, _], memory)| Joined {
                key,
                memory,
                sampled: sampled.get(key),
                workload: owners
                    .get([namespace, pod, ""])
                    .iter()
                    .find_map(|it| workload(&it.metric))
                    .unwrap_or_default(),
                cpu: cpu.get(key),
                requests: requests.get(key),
                placement: placement.get([namespace, pod, ""]),
                levels: levels.get([namespace, pod, ""]),
            })
            .collect();
        for &second in &self.seconds {
            let sampled =
                |it: &Joined<'_>, second| highest(it.sampled, "", second).unwrap_or_default();
            let rows: Vec<_> = containers
                .iter()
                .filter_map(|it| Some((it, it.row(second)?)))
                .collect();
            let mut newest = HashMap::<CompactString, f64>::new();
            for (container, row) in &rows {
                let newest = newest.entry(row.node.clone()).or_default();
                *newest = newest.max(sampled(container, second));
            }
            for (container, mut row) in rows {
                let last = sampled(container, second);
                let is_behind = newest[&row.node] - last > ENDED_BEHIND_NODE_SECONDS
                    || second as f64 - last > ENDED_BEHIND_STEP_SECONDS;
                if is_behind && sampled(container, second + self.step) <= last {
                    continue;
                }
                let size = amounts(allocatable.get([&row.node.clone(), "", ""]), second);
                row.node_size = NodeSize {
                    cpu: size.cpu.filter(|cpu| cpu.0 > 0),
                    memory: size.memory.filter(|memory| memory.0 > 0),
                }
                .or(default_size);
                seen.placement |= !row.node.is_empty();
                match row
                    .node_size
                    .cpu
                    .zip(row.node_size.memory)
                    .filter(|_| !row.node.is_empty())
                {
                    None => seen.homeless_rows += 1,
                    Some((cpu, memory)) if row.absurdity(Resources::new(cpu, memory)).is_some() => {
                        seen.absurd_rows += 1
                    }
                    Some(_) => {
                        seen.size = true;
                        take(row)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// `None` for a pod without an owner.
fn workload(owner: &Labels) -> Option<CompactString> {
    let (kind, name) = (&owner.owner_kind, &owner.owner_name);
    (!matches!(kind.as_str(), "" | "<none>"))
        .then(|| workload_key(&owner.namespace, kind, name, |_| true).into())
}

fn container_key(labels: &Labels) -> [&str; 3] {
    [&labels.namespace, &labels.pod, &labels.container]
}

/// Every series about one container.
struct Joined<'a> {
    key: [&'a str; 3],
    workload: CompactString,
    sampled: &'a [&'a Series],
    memory: &'a [&'a Series],
    cpu: &'a [&'a Series],
    requests: &'a [&'a Series],
    placement: &'a [&'a Series],
    levels: &'a [&'a Series],
}

impl Joined<'_> {
    fn row(&self, second: u64) -> Option<Row> {
        let memory = highest(self.memory, "", second)?;
        // A container's first scrape gives no rate.
        let cpu = highest(self.cpu, "", second).unwrap_or_default();
        let is_present = |series: &&&Series| series.at(second).is_some();
        let mut nodes = (self
            .placement
            .iter()
            .chain(self.requests)
            .chain(self.memory))
        .filter(is_present)
        .map(|series| &series.metric.node);
        let level = self.levels.iter().find(is_present);
        let level = level.and_then(|series| series.metric.level.parse::<QosLevel>().ok());
        let request = amounts(self.requests, second);
        let [namespace, pod, container] = self.key;
        Some(Row {
            at: Moment::from_unix_seconds(second as i64),
            node: nodes
                .find(|node| !node.is_empty())
                .cloned()
                .unwrap_or_default(),
            pod: format_compact!("{namespace}/{pod}"),
            container: container.into(),
            workload: self.workload.clone(),
            used: Resources::new(millicores(cpu), Bytes(memory as i64)),
            request: Resources::new(
                request.cpu.unwrap_or_default(),
                request.memory.unwrap_or_default(),
            ),
            class: level.map(Class::from).unwrap_or_default(),
            ..Row::default()
        })
    }
}

fn highest(all: &[&Series], resource: &str, second: u64) -> Option<f64> {
    let about = all
        .iter()
        .filter(|series| series.metric.resource == resource);
    about
        .filter_map(|series| series.at(second))
        .reduce(f64::max)
}

/// From series that have a `resource` label.
fn amounts(all: &[&Series], second: u64) -> NodeSize {
    NodeSize {
        cpu: highest(all, "cpu", second).map(millicores),
        memory: highest(all, "memory", second).map(|bytes| Bytes(bytes as i64)),
    }
}

fn millicores(cores: f64) -> Millicores {
    Millicores((cores * 1000.0).round() as i64)
}
