//! Steps through rows in order of time. An offer is made before any later row is used.

use std::{
    collections::HashMap,
    fs::File,
    io::{Seek, SeekFrom},
};

use anyhow::Context;
use compact_str::CompactString;

use super::{
    Row, Settings,
    feeder::{Feeder, SHORTEST_PERIOD},
    rhythm::{LONGEST_PERIOD, Rhythm},
    rules::{Memory, Rule},
    score::{Judged, Step, Tally, Waiting},
    timeline::Timeline,
};
use crate::model::{
    state::ClusterState,
    time::{DAY, Moment},
    units::Resources,
};

/// Shared by the nodes, to bound the size of the report.
const TIMELINE_POINTS: usize = 100_000;
const POINTS_PER_NODE: (usize, usize) = (40, 720);

const SPARSE: &str = "Samples are more than 5 minutes apart, so peaks are missed and the calibrated policy learns slowly or not at all.";

/// What it means that a node has no rows at a step.
#[derive(Clone, Copy, PartialEq)]
pub enum Absence {
    /// Nothing runs on it.
    Idle,
    /// It is not in the cluster.
    Gone,
}

pub struct Engine {
    settings: Settings,
    absence: Absence,
    rules: Vec<Rule>,
    state: ClusterState,
    nodes: Vec<Replayed>,
    places: HashMap<CompactString, usize>,
    /// The nodes that have rows in this step.
    reporting: Vec<usize>,
    /// The first step and the present one.
    span: Option<(Moment, Moment)>,
    steps: u64,
    rows: u64,
    swept: Moment,
    offers: Option<csv::Writer<File>>,
}

struct Replayed {
    feeder: Feeder,
    rhythm: Rhythm,
    memories: Vec<Memory>,
    written: Option<Resources>,
    waiting: Waiting,
    scores: Scores,
}

#[derive(Default)]
struct Scores {
    whole: Tally,
    after_first_day: Tally,
    timeline: Timeline,
}

pub struct NodeOutcome {
    pub name: CompactString,
    /// Empty if the node had no step in the time that is scored.
    pub tally: Tally,
    pub timeline: Timeline,
}

pub struct Outcome {
    pub(super) rules: Vec<Rule>,
    /// In order of name.
    pub(super) nodes: Vec<NodeOutcome>,
    pub(super) span: (Moment, Moment),
    pub(super) rows: u64,
    /// Set if there was too little after the first day to leave it out.
    pub(super) is_short: bool,
    /// What casts doubt on the figures.
    pub(super) warnings: Vec<String>,
    /// A temporary file of CSV.
    pub offers: Option<File>,
}

impl Engine {
    pub(super) fn new(settings: Settings, absence: Absence) -> anyhow::Result<Self> {
        let offers = settings.offers.then(|| -> anyhow::Result<_> {
            let mut offers = csv::Writer::from_writer(tempfile::tempfile()?);
            offers.write_record(["time", "node", "cpu", "memory"])?;
            Ok(offers)
        });
        Ok(Self {
            settings,
            absence,
            rules: Rule::all(&settings),
            state: ClusterState::default(),
            nodes: Vec::new(),
            places: HashMap::new(),
            reporting: Vec::new(),
            span: None,
            steps: 0,
            rows: 0,
            swept: Moment::default(),
            offers: offers.transpose().context("cannot make a temporary file")?,
        })
    }

    /// The row must be no older than the last.
    pub(super) fn push(&mut self, row: Row) -> anyhow::Result<()> {
        let (start, now) = *self.span.get_or_insert((row.at, row.at));
        if row.at > now {
            self.end_step(start, now)?;
            self.span = Some((start, row.at));
        }
        self.rows += 1;
        let place = self.place_of(&row.node);
        let feeder = &mut self.nodes[place].feeder;
        if !feeder.has_rows() {
            self.reporting.push(place);
        }
        feeder.push(row)
    }

    fn place_of(&mut self, name: &CompactString) -> usize {
        let same_as_last =
            (self.reporting.last()).filter(|last| self.nodes[**last].feeder.name == name);
        if let Some(place) = same_as_last.or_else(|| self.places.get(name)) {
            return *place;
        }
        self.places.insert(name.clone(), self.nodes.len());
        self.nodes.push(Replayed {
            feeder: Feeder::new(name.clone(), self.settings.node_size),
            rhythm: Rhythm::default(),
            memories: self.rules.iter().map(|_| Memory::default()).collect(),
            written: None,
            waiting: Waiting::default(),
            scores: Scores::default(),
        });
        self.nodes.len() - 1
    }

    fn end_step(&mut self, start: Moment, at: Moment) -> anyhow::Result<()> {
        self.steps += 1;
        let mut reporting = std::mem::take(&mut self.reporting);
        if self.absence == Absence::Idle && at.since(self.swept) >= SHORTEST_PERIOD {
            self.swept = at;
            reporting.extend((0..self.nodes.len()).filter(|place| {
                let node = &self.nodes[*place];
                !node.feeder.has_rows() && node.rhythm.has_missed(self.steps, at)
            }));
        }
        // So that the order of the rows within a step changes nothing.
        reporting.sort_unstable_by_key(|place| &self.nodes[*place].feeder.name);
        for place in reporting {
            let step = self.make_offers(place, at)?;
            self.write_offer(place, &step)?;
            let points = self.timeline_points();
            let node = &mut self.nodes[place];
            for judged in node.waiting.push(step) {
                node.scores.add(&judged, points);
                if judged.step.at >= start + DAY {
                    node.scores.after_first_day.add(&judged);
                }
            }
        }
        Ok(())
    }

    fn make_offers(&mut self, place: usize, at: Moment) -> anyhow::Result<Step> {
        let replayed = &mut self.nodes[place];
        let feeder = &mut replayed.feeder;
        replayed.rhythm.note(self.steps, at, feeder.has_rows());
        feeder.report(&mut self.state, at)?;
        let node = self.state.node(&feeder.name).context("a node was lost")?;
        let sums = node.sums(&self.settings.tuning);
        let offers = (self.rules.iter().zip(&mut replayed.memories))
            .map(|(rule, memory)| memory.offer(rule, node, &sums, at));
        Ok(Step {
            at,
            size: sums.allocatable,
            ceiling: sums.ceiling,
            used: sums.used(),
            offers: offers.collect(),
        })
    }

    fn write_offer(&mut self, place: usize, step: &Step) -> anyhow::Result<()> {
        let offer = step.offers[Rule::place_of(self.settings.tuning.policy)];
        let node = &mut self.nodes[place];
        if let Some(offers) = &mut self.offers
            && node.written.replace(offer) != Some(offer)
        {
            let seconds = (step.at.unix_millis() as f64 / 1000.0).to_string();
            let row = (seconds, &node.feeder.name, offer.cpu, offer.memory);
            offers
                .serialize(row)
                .context("cannot write a temporary file")?;
        }
        Ok(())
    }

    fn timeline_points(&self) -> Option<usize> {
        let (fewest, most) = POINTS_PER_NODE;
        (self.settings.report).then(|| (TIMELINE_POINTS / self.nodes.len()).clamp(fewest, most))
    }

    pub(super) fn finish(mut self) -> anyhow::Result<Outcome> {
        let span = self.span.context("there is no usage to replay")?;
        self.end_step(span.0, span.1)?;
        let points = self.timeline_points();
        let is_short = (self.nodes.iter()).all(|node| node.scores.after_first_day.steps == 0);
        let mut periods: Vec<_> = self
            .nodes
            .iter()
            .filter_map(|node| node.rhythm.period)
            .collect();
        periods.sort_unstable();
        let is_sparse = periods.get(periods.len() / 2) > Some(&(LONGEST_PERIOD * 3 / 2));
        let mut nodes: Vec<_> = (self.nodes.into_iter())
            .map(|node| node.finish(is_short, points))
            .collect();
        nodes.sort_by(|left, right| left.name.cmp(&right.name));
        let offers = self.offers.map(|offers| -> anyhow::Result<_> {
            let mut file = offers.into_inner()?;
            file.seek(SeekFrom::Start(0))?;
            Ok(file)
        });
        Ok(Outcome {
            rules: self.rules,
            nodes,
            span,
            rows: self.rows,
            is_short,
            warnings: is_sparse.then(|| SPARSE.into()).into_iter().collect(),
            offers: offers
                .transpose()
                .context("cannot write a temporary file")?,
        })
    }
}

impl Replayed {
    fn finish(self, is_short: bool, points: Option<usize>) -> NodeOutcome {
        let mut scores = self.scores;
        self.waiting
            .rest()
            .for_each(|judged| scores.add(&judged, points));
        NodeOutcome {
            name: self.feeder.name,
            tally: if is_short {
                scores.whole
            } else {
                scores.after_first_day
            },
            timeline: scores.timeline,
        }
    }
}

impl Scores {
    fn add(&mut self, judged: &Judged, timeline_points: Option<usize>) {
        self.whole.add(judged);
        if let Some(most) = timeline_points {
            self.timeline.add(judged, most);
        }
    }
}
