//! Which column holds what.

use anyhow::{Context, ensure};
use compact_str::CompactString;
use csv::StringRecord;

use super::cells::{self, Numbers};
use crate::{
    model::{time::Moment, units::Resources},
    replay::{NodeSize, Row},
};

pub const EXPECTED_HEADER: &str =
    "time,node,namespace,pod,container,cpu,memory,cpu_request,memory_request";
/// The required ones come first.
const NAMES: [&str; 13] = [
    "time",
    "node",
    "namespace",
    "pod",
    "container",
    "cpu",
    "memory",
    "cpu_request",
    "memory_request",
    "node_cpu",
    "node_memory",
    "qos",
    "workload",
];
const REQUIRED: usize = 9;
/// A line with fewer of our names is a title.
const NAMES_IN_A_HEADER: usize = 4;

pub struct Columns {
    /// Where each of [`NAMES`] is.
    places: [Option<usize>; NAMES.len()],
    width: usize,
    numbers: Numbers,
    /// Most rows repeat the time of the row before.
    last_time: Option<(CompactString, Moment)>,
}

/// A cell, and the name of its column.
#[derive(Clone, Copy)]
struct Cell<'a>(&'a str, &'static str);

impl<'a> Cell<'a> {
    fn required<T>(self, read: impl FnOnce(&'a str) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let Self(text, column) = self;
        ensure!(!text.is_empty(), "the {column} column is empty");
        read(text).with_context(|| format!("in the {column} column"))
    }

    fn optional<T>(
        self,
        read: impl FnOnce(&'a str) -> anyhow::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        (!self.0.is_empty())
            .then(|| self.required(read))
            .transpose()
    }
}

impl Columns {
    pub fn is_header(record: &StringRecord) -> bool {
        record.iter().filter_map(known).count() >= NAMES_IN_A_HEADER
    }

    pub fn new(header: &StringRecord, delimiter: u8) -> anyhow::Result<Self> {
        let mut places = [None; NAMES.len()];
        for (place, name) in header.iter().enumerate() {
            if let Some(index) = known(name) {
                let earlier = places[index].replace(place);
                ensure!(
                    earlier.is_none(),
                    "the header has two {} columns",
                    NAMES[index]
                );
            }
        }
        let missing = (0..REQUIRED).filter(|index| places[*index].is_none());
        let missing: Vec<_> = missing.map(|index| NAMES[index]).collect();
        ensure!(
            missing.is_empty(),
            "the header lacks {}. Expected {EXPECTED_HEADER}",
            missing.join(", ")
        );
        Ok(Self {
            places,
            width: header.len(),
            numbers: Numbers {
                may_have_decimal_comma: delimiter != b',',
            },
            last_time: None,
        })
    }

    /// A blank row, a comment, or the header again where files were joined.
    pub fn is_filler(&self, record: &StringRecord) -> bool {
        let is_our_header = || {
            self.places.iter().enumerate().all(|(index, place)| {
                place.is_none_or(|place| record.get(place).and_then(known) == Some(index))
            })
        };
        // A whole row that starts with a spreadsheet's #VALUE! is no comment.
        let is_comment = record.as_slice().starts_with('#') && record.len() < self.width;
        record.as_slice().trim().is_empty() || is_comment || is_our_header()
    }

    pub fn row(&mut self, record: &StringRecord, line: u64) -> anyhow::Result<Row> {
        let needed = || self.places[..REQUIRED].iter().flatten().max();
        ensure!(
            record.len() == self.width
                || (needed() < Some(&record.len())
                    && record
                        .iter()
                        .skip(self.width)
                        .all(|cell| cell.trim().is_empty())),
            "the row has {} cells, but the header has {}",
            record.len(),
            self.width
        );
        let [
            time,
            node,
            namespace,
            pod,
            container,
            cpu,
            memory,
            cpu_request,
            memory_request,
            node_cpu,
            node_memory,
            qos,
            workload,
        ] = std::array::from_fn(|index| {
            let text = self.places[index].and_then(|place| record.get(place));
            Cell(text.map_or("", trimmed), NAMES[index])
        });
        let numbers = self.numbers;
        let (cores, bytes) = (|text| numbers.cores(text), |text| numbers.bytes(text));
        let in_namespace = |name| {
            let mut key = CompactString::new(namespace.0);
            key.push('/');
            key.push_str(name);
            Ok(key)
        };
        Ok(Row {
            line,
            at: time.required(|text| self.time(text))?,
            node: node.required(Ok)?.into(),
            pod: pod.required(in_namespace)?,
            workload: workload.optional(in_namespace)?.unwrap_or_default(),
            container: container.0.into(),
            used: Resources::new(cpu.required(cores)?, memory.required(bytes)?),
            request: Resources::new(
                cpu_request.optional(cores)?.unwrap_or_default(),
                memory_request.optional(bytes)?.unwrap_or_default(),
            ),
            class: qos.optional(cells::class)?.unwrap_or_default(),
            node_size: NodeSize {
                cpu: node_cpu.optional(|text| cells::above_zero(cores(text)?))?,
                memory: node_memory.optional(|text| cells::above_zero(bytes(text)?))?,
            },
        })
    }

    fn time(&mut self, text: &str) -> anyhow::Result<Moment> {
        match &self.last_time {
            Some((last, at)) if last == text => Ok(*at),
            _ => {
                let at = cells::time(text)?;
                self.last_time = Some((text.into(), at));
                Ok(at)
            }
        }
    }
}

/// Spares nearly every cell the search for Unicode spaces.
fn trimmed(text: &str) -> &str {
    match text.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] => text,
        _ => text.trim(),
    }
}

/// The index in [`NAMES`], whatever the case and whatever separates the words.
fn known(name: &str) -> Option<usize> {
    let letters = |name: &str| -> String {
        let kept = name.chars().filter(|letter| letter.is_alphanumeric());
        kept.flat_map(char::to_lowercase).collect()
    };
    let name = letters(name);
    NAMES.iter().position(|ours| letters(ours) == name)
}
