//! Steps through rows in order of time. An offer is made before any later row is used.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use anyhow::Context;
use compact_str::CompactString;

use super::{
    Row, Settings, each,
    feeder::{Feeder, SHORTEST_PERIOD},
    node::ReplayedNode,
    offers_file::OffersFile,
    outcome::{NodeOutcome, Outcome},
    rhythm::LONGEST_PERIOD,
    rules::Rule,
    score::{Judged, Step},
    totals::Totals,
};
use crate::model::{
    calibration::{HORIZON, Pool},
    state::ClusterState,
    time::{DAY, Moment},
    units::{Bytes, Resources},
};

/// Shared by the nodes, to bound the size of the report.
const TIMELINE_POINTS: usize = 100_000;
const POINTS_PER_NODE: (usize, usize) = (40, 720);

const SPARSE: &str = "Samples are more than 5 minutes apart, so peaks are missed and the calibrated policy learns slowly or not at all.";
const TINY: &str = "No container uses even 1Mi of memory. A number without a unit means bytes; write Mi after mebibytes.";

pub struct Engine {
    settings: Settings,
    /// A node that has rows again within this time was idle meanwhile. Any other was gone.
    longest_idle: Duration,
    rules: Vec<Rule>,
    /// One for each rule.
    pools: Vec<Pool>,
    state: ClusterState,
    nodes: Vec<ReplayedNode>,
    places: HashMap<CompactString, usize>,
    /// The nodes that have rows in this step, and those that had rows at their last turn.
    reporting: Vec<usize>,
    present: BTreeSet<usize>,
    /// The first step and the present one.
    span: Option<(Moment, Moment)>,
    steps: u64,
    rows: u64,
    most_memory: Bytes,
    swept: Moment,
    /// Like a node's tallies.
    totals: [Totals; 2],
    /// By namespace, times the seconds for which it went unused.
    unused: BTreeMap<CompactString, [f64; 2]>,
    offers: Option<OffersFile>,
}

impl Engine {
    pub(super) fn new(settings: Settings, longest_idle: Duration) -> anyhow::Result<Self> {
        let rules = Rule::all(&settings);
        Ok(Self {
            settings,
            longest_idle,
            pools: vec![Pool::default(); rules.len()],
            rules,
            state: ClusterState::default(),
            nodes: Vec::new(),
            places: HashMap::new(),
            reporting: Vec::new(),
            present: BTreeSet::new(),
            span: None,
            steps: 0,
            rows: 0,
            most_memory: Bytes::ZERO,
            swept: Moment::default(),
            totals: Default::default(),
            unused: BTreeMap::new(),
            offers: settings.offers.then(OffersFile::new).transpose()?,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// The row must be no older than the last.
    pub(super) fn push(&mut self, row: Row) -> anyhow::Result<()> {
        let (start, now) = *self.span.get_or_insert((row.at, row.at));
        if row.at > now {
            self.end_step(now)?;
            self.span = Some((start, row.at));
        }
        self.rows += 1;
        self.most_memory = self.most_memory.max(row.used.memory);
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
        let feeder = Feeder::new(name.clone(), self.settings.node_size);
        self.nodes.push(ReplayedNode::new(feeder, self.rules.len()));
        self.nodes.len() - 1
    }

    fn end_step(&mut self, at: Moment) -> anyhow::Result<()> {
        self.steps += 1;
        if at.since(self.swept) >= SHORTEST_PERIOD {
            self.swept = at;
            self.note_absences(at);
        }
        let mut reporting = std::mem::take(&mut self.reporting);
        // So that the order of the rows within a step changes nothing.
        reporting.sort_unstable_by_key(|place| &self.nodes[*place].feeder.name);
        for place in reporting {
            self.welcome(place, at)?;
            let node = &mut self.nodes[place];
            node.rhythm.note(self.steps, at);
            node.feeder.report(&mut self.state, at)?;
            let seconds = node.rhythm.usual_period().as_secs_f64();
            for (namespace, unused) in node.feeder.unused() {
                let total = self.unused.entry(namespace.into()).or_default();
                *total = [0, 1].map(|resource| total[resource] + each(unused)[resource] * seconds);
            }
            self.make_offers(place, at)?;
        }
        Ok(())
    }

    /// Stops the pods of each node that has missed its turn. It offers nothing unless it returns.
    fn note_absences(&mut self, at: Moment) {
        self.present.retain(|place| {
            let node = &mut self.nodes[*place];
            let is_present = node.feeder.has_rows() || !node.rhythm.has_missed(self.steps, at);
            if !is_present {
                node.rhythm.pause(at);
                node.feeder.stop_pods(&mut self.state);
                node.absent_since = Some(at);
            }
            is_present
        });
    }

    /// Settles the absence, if any, of a node that has rows `at` this time.
    fn welcome(&mut self, place: usize, at: Moment) -> anyhow::Result<()> {
        self.present.insert(place);
        match self.nodes[place].absent_since.take() {
            Some(since) if at.since(since) > self.longest_idle => self.depart(place, since),
            Some(since) => self.nodes[place]
                .missed_steps(since, at)
                .try_for_each(|step| {
                    self.nodes[place].feeder.record(&mut self.state, step)?;
                    self.make_offers(place, step)
                }),
            None => Ok(()),
        }
    }

    /// Ends the offers of a node that has been gone `since`.
    fn depart(&mut self, place: usize, since: Moment) -> anyhow::Result<()> {
        self.write_offer(place, since, Resources::ZERO)?;
        self.score_the_rest(place);
        Ok(())
    }

    fn score_the_rest(&mut self, place: usize) {
        let node = &mut self.nodes[place];
        let rest: Vec<_> = node.waiting.drain(node.rhythm.usual_period()).collect();
        rest.iter().for_each(|judged| self.score(place, judged));
    }

    fn make_offers(&mut self, place: usize, at: Moment) -> anyhow::Result<()> {
        let replayed = &mut self.nodes[place];
        let node = (self.state.node(&replayed.feeder.name)).context("a node was lost")?;
        let sums = node.sums(&self.settings.tuning);
        let offers = (self
            .rules
            .iter()
            .zip(&mut self.pools)
            .zip(&mut replayed.memories))
        .map(|((rule, pool), memory)| memory.offer(rule, pool, node, &sums, at));
        let step = Step {
            at,
            size: sums.allocatable,
            ceiling: sums.ceiling,
            used: sums.used(),
            requested: sums.outlook.requests,
            offers: offers.collect(),
        };
        self.write_offer(
            place,
            at,
            step.offers[Rule::place_of(self.settings.tuning.policy)],
        )?;
        let completed: Vec<_> = self.nodes[place].waiting.push(step).collect();
        completed
            .iter()
            .for_each(|judged| self.score(place, judged));
        Ok(())
    }

    fn write_offer(&mut self, place: usize, at: Moment, offer: Resources) -> anyhow::Result<()> {
        let node = &mut self.nodes[place];
        match &mut self.offers {
            Some(file) if node.written.replace(offer) != Some(offer) => {
                file.write(at, &node.feeder.name, offer)
            }
            _ => Ok(()),
        }
    }

    fn score(&mut self, place: usize, judged: &Judged) {
        let ((start, now), at) = (self.span.unwrap_or_default(), judged.step.at);
        let points =
            (TIMELINE_POINTS / self.nodes.len()).clamp(POINTS_PER_NODE.0, POINTS_PER_NODE.1);
        let node = &mut self.nodes[place];
        let counts = at >= start + DAY && at + HORIZON <= now;
        for (tally, totals) in node
            .tallies
            .iter_mut()
            .zip(&mut self.totals)
            .take(1 + usize::from(counts))
        {
            tally.add(judged);
            totals.add(start, judged, self.settings.job);
        }
        if self.settings.report {
            node.timeline.add(judged, points);
        }
    }

    pub(super) fn finish(mut self) -> anyhow::Result<Outcome> {
        let span = self.span.context("there is no usage to replay")?;
        self.end_step(span.1)?;
        for place in 0..self.nodes.len() {
            match self.nodes[place].absent_since {
                Some(since) => self.depart(place, since)?,
                None => self.score_the_rest(place),
            }
        }
        let is_short = self.nodes.iter().all(|node| node.tallies[1].steps == 0);
        let counted = usize::from(!is_short);
        let mut periods: Vec<_> = self
            .nodes
            .iter()
            .map(|it| it.rhythm.usual_period())
            .collect();
        periods.sort_unstable();
        let period = periods[periods.len() / 2];
        let seconds = (span.1.since(span.0) + period).as_secs_f64();
        let is_tiny = (1..Bytes::mebibytes(1).0).contains(&self.most_memory.0);
        let warnings = [(period > LONGEST_PERIOD * 3 / 2, SPARSE), (is_tiny, TINY)];
        let outcome = |mut node: ReplayedNode| NodeOutcome {
            name: node.feeder.name,
            tally: std::mem::take(&mut node.tallies[counted]),
            timeline: node.timeline,
        };
        let mut nodes: Vec<_> = self.nodes.into_iter().map(outcome).collect();
        nodes.sort_by(|left, right| left.name.cmp(&right.name));
        let mean = |(namespace, sums): (_, [f64; 2])| (namespace, sums.map(|sum| sum / seconds));
        Ok(Outcome {
            settings: self.settings,
            rules: self.rules,
            nodes,
            totals: std::mem::take(&mut self.totals[counted]),
            unused: self.unused.into_iter().map(mean).collect(),
            span,
            rows: self.rows,
            is_short,
            warnings: (warnings.iter().filter(|(applies, _)| *applies))
                .map(|(_, text)| (*text).into())
                .collect(),
            offers: self.offers.map(OffersFile::finish).transpose()?,
        })
    }
}
