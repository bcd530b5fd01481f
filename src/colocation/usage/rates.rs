//! Turns one node's successive scrapes into usage.

use std::{collections::BTreeMap, time::Duration};

use super::kubelet_metrics::{ContainerKey, CpuCounter, Reading, Scrape};
use crate::model::{
    time::Moment,
    units::{Millicores, Resources},
    usage::{ContainerUsage, Usage},
};

/// A container that we haven't seen before is measured from its start, if its age is in this range.
/// Younger, the rate is noise; older, it is a lifetime's average.
const MEASURABLE_AGE: std::ops::RangeInclusive<Duration> =
    Duration::from_secs(10)..=Duration::from_mins(5);

#[derive(Default)]
pub struct Rates {
    node: Series,
    containers: BTreeMap<ContainerKey, Series>,
    system_cpu: Millicores,
    scraped_before: bool,
}

#[derive(Clone, Copy, Default)]
struct Series {
    reading: Reading,
    cpu: Option<Millicores>,
}

impl Series {
    fn next(self, reading: Reading) -> Self {
        let same_run = |earlier: &CpuCounter| {
            self.reading.started == reading.started
                && reading
                    .cpu
                    .is_some_and(|counter| counter.seconds >= earlier.seconds)
        };
        let cpu = reading
            .cpu
            .and_then(|counter| match self.reading.cpu.filter(same_run) {
                Some(earlier) if counter.at <= earlier.at => self.cpu,
                Some(earlier) => Some(rate(earlier, counter)),
                None => (reading
                    .started
                    .filter(|started| MEASURABLE_AGE.contains(&counter.at.since(*started))))
                .map(|at| rate(CpuCounter { seconds: 0.0, at }, counter)),
            });
        Self { reading, cpu }
    }

    fn used(&self) -> Option<Resources> {
        Some(Resources::new(self.cpu?, self.reading.working_set?))
    }
}

fn rate(from: CpuCounter, to: CpuCounter) -> Millicores {
    Millicores(
        ((to.seconds - from.seconds) * 1e3 / to.at.since(from.at).as_secs_f64()).round() as i64,
    )
}

impl Rates {
    /// `None` after a first scrape that leaves rates unknown, and from a kubelet whose figures
    /// stand still, so that the node goes stale.
    pub fn advance(&mut self, scrape: Scrape, now: Moment) -> Option<Usage<'_>> {
        let mut earlier = std::mem::take(&mut self.containers);
        let mut moved = self.node.reading != scrape.node;
        self.node = self.node.next(scrape.node);
        for (key, reading) in scrape.containers {
            let series = earlier.remove(&key).unwrap_or_default();
            moved |= series.reading != reading;
            self.containers.insert(key, series.next(reading));
        }
        let containers: Vec<_> = (self.containers.iter())
            .filter_map(|((pod, container), series)| {
                Some(ContainerUsage {
                    pod,
                    container,
                    used: series.used()?,
                })
            })
            .collect();
        let all_measured = containers.len() == self.containers.len();

        // Otherwise the CPU time of a container that came or went would look like the system's.
        if let Some(node) = self.node.cpu.filter(|_| all_measured && earlier.is_empty()) {
            self.system_cpu = node - containers.iter().map(|sample| sample.used.cpu).sum();
        }
        let in_containers = self
            .containers
            .values()
            .filter_map(|series| series.reading.working_set)
            .sum();
        let system =
            self.node.reading.working_set.map(|node| {
                Resources::new(self.system_cpu, node - in_containers).max(Resources::ZERO)
            });

        let is_complete = std::mem::replace(&mut self.scraped_before, true)
            || (all_measured && self.node.reading.cpu.is_none());
        (moved && is_complete).then_some(Usage {
            at: now,
            containers,
            system,
            agent: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{testing::START, units::Bytes};

    fn reading(seconds: f64, at: u64, started: Option<u64>) -> Reading {
        let second = |count| START + Duration::from_secs(count);
        Reading {
            cpu: Some(CpuCounter {
                seconds,
                at: second(at),
            }),
            working_set: Some(Bytes(100)),
            started: started.map(second),
        }
    }

    #[test]
    fn rates_survive_restarts_resets_and_departures() {
        let mut rates = Rates::default();
        // The node's counter and time, the container's with its start, and their expected millicores.
        for (what, node, container, expected) in [
            ("first scrape", (0.0, 990), Some((50.0, 1000, 0)), None),
            (
                "own timestamps",
                (75.0, 1040),
                Some((110.0, 1060, 0)),
                Some((Some(1000), 500)),
            ),
            ("frozen kubelet", (75.0, 1040), Some((110.0, 1060, 0)), None),
            (
                "restart",
                (255.0, 1100),
                Some((40.0, 1120, 1100)),
                Some((Some(2000), 1000)),
            ),
            (
                "restart with a higher counter",
                (525.0, 1160),
                Some((120.0, 1180, 1150)),
                Some((Some(4000), 500)),
            ),
            (
                "too young",
                (999.0, 1220),
                Some((1.0, 1240, 1239)),
                Some((None, 500)),
            ),
            (
                "node rebooted",
                (1.0, 1280),
                Some((7.0, 1300, 1239)),
                Some((Some(100), 500)),
            ),
            ("container left", (601.0, 1340), None, Some((None, 500))),
            ("only the system", (613.0, 1400), None, Some((None, 200))),
        ] {
            let containers = container.map(|(seconds, at, started)| {
                (
                    ("a/b".into(), "c".into()),
                    reading(seconds, at, Some(started)),
                )
            });
            let scrape = Scrape {
                node: reading(node.0, node.1, None),
                containers: containers.into_iter().collect(),
            };
            let usage = rates.advance(scrape, START);
            let millicores = usage.map(|usage| {
                (
                    usage.containers.first().map(|sample| sample.used.cpu.0),
                    usage.system.unwrap().cpu.0,
                )
            });
            assert_eq!(millicores, expected, "{what}");
        }
    }

    #[test]
    fn fuzzed_scrapes_never_give_negative_usage() {
        let sample = include_str!("../../../tests/fixtures/kubelet-metrics-resource.txt");
        let mut rates = Rates::default();
        support::fuzz::fuzz(sample, 2000, move |input| {
            let Ok(scrape) =
                super::super::kubelet_metrics::parse(&String::from_utf8_lossy(input), START)
            else {
                return false;
            };
            let usage = rates.advance(scrape, START).unwrap_or_default();
            for used in usage
                .containers
                .iter()
                .map(|sample| sample.used)
                .chain(usage.system)
            {
                assert!(!Resources::ZERO.any_above(used), "{used:?}");
            }
            true
        });
    }
}
