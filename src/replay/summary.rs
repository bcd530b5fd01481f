//! The figures of a replay, for people and as JSON.

use std::{collections::BTreeMap, ops::Range};

use comfy_table::{CellAlignment, Table, presets::NOTHING};
use serde::Serialize;

use super::{
    outcome::{Figures, Outcome},
    rules::{CALIBRATED, KOORDINATOR, PERCENTILE},
    verdict::{UNUSED_COLUMNS, Verdict, amount},
};
use crate::model::time::Moment;

pub(super) const RESOURCES: [&str; 2] = ["CPU", "Memory"];
pub(super) const COLUMNS: [&str; 7] = [
    "Policy",
    "Setting",
    "Offered",
    "In all",
    "Reclaimed",
    "Overrun",
    "Worst node",
];

#[derive(Serialize)]
struct PerResource {
    cpu: Figures,
    memory: Figures,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    nodes: usize,
    rows: u64,
    from: Moment,
    to: Moment,
    first_day_scored: bool,
    warnings: Vec<String>,
    verdict: Verdict,
    policies: BTreeMap<&'static str, PerResource>,
}

fn text_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    numbers: Range<usize>,
) -> String {
    let mut table = Table::new();
    table
        .load_style(NOTHING)
        .set_header(header.map(str::to_uppercase))
        .add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 3));
        if numbers.contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    format!("\n{}\n", table.trim_fmt())
}

impl Outcome {
    pub fn summary(&self) -> Summary {
        let policies = self.compared().map(|(name, rule)| {
            let [cpu, memory] = [0, 1].map(|resource| self.figures(rule, resource));
            (name, PerResource { cpu, memory })
        });
        Summary {
            nodes: self.nodes.len(),
            rows: self.rows,
            from: self.span.0,
            to: self.span.1,
            first_day_scored: self.is_short,
            warnings: self.warnings.clone(),
            verdict: self.verdict(),
            policies: policies.into(),
        }
    }

    pub fn text(&self) -> String {
        let verdict = self.verdict();
        let mut text = format!(
            "{}\n\n{}\n{}\n",
            verdict.sentences.join("\n"),
            verdict.colocation_policy,
            self.heading()
        );
        for (resource, name) in RESOURCES.into_iter().enumerate() {
            let mut header = COLUMNS;
            header[0] = name;
            text += &text_table(header, self.table(resource), 2..6);
        }
        if !verdict.most_unused.is_empty() {
            text += &text_table(UNUSED_COLUMNS, verdict.unused_table(), 1..3);
        }
        text + "\n" + &self.notes().join("\n") + "\n"
    }

    pub(super) fn heading(&self) -> String {
        let (from, to) = self.span;
        let nodes = self.nodes.len();
        let plural = if nodes == 1 { "" } else { "s" };
        format!(
            "{nodes} node{plural}, {} rows, from {from} to {to}",
            self.rows
        )
    }

    pub(super) fn notes(&self) -> Vec<&str> {
        let mut notes = vec![
            "Offered is the mean share of a node, and reclaimed the part of it that pods had requested. Overrun is the chance that a job which took a whole offer met the agent's limits within an hour.",
            if self.is_short {
                "There is no more than a day of usage, so the figures include the cautious start and say little."
            } else {
                "The first day, in which the policies learn, is left out."
            },
        ];
        notes.extend(self.warnings.iter().map(String::as_str));
        notes
    }

    /// A row of [`COLUMNS`] for each policy.
    pub(super) fn table(&self, resource: usize) -> [[String; 7]; 4] {
        self.compared().map(|(name, rule)| {
            let figures = self.figures(rule, resource);
            let worst = figures.worst_node.map_or_else(
                || "none".into(),
                |node| {
                    format!(
                        "{:.2}% on {}",
                        100.0 * figures.worst_node_overrun,
                        node.escape_debug()
                    )
                },
            );
            [
                if rule == PERCENTILE {
                    format!("{name} (default)")
                } else {
                    name.into()
                },
                self.setting(rule, resource),
                format!("{:.1}%", 100.0 * figures.offered),
                amount(resource, figures.offered_total as f64),
                amount(resource, figures.reclaimed_total as f64),
                format!("{:.2}%", 100.0 * figures.overrun),
                worst,
            ]
        })
    }

    pub(super) fn setting(&self, rule: usize, resource: usize) -> String {
        let setting = self.rules.get(rule).map(|rule| rule.setting(resource));
        setting.map_or_else(
            || "foresight".into(),
            |(name, value)| format!("{name} {}", value as f32),
        )
    }

    fn compared(&self) -> [(&'static str, usize); 4] {
        let named = |rule: usize| (self.rules[rule].name(), rule);
        let oracle = ("oracle", self.rules.len());
        [
            named(PERCENTILE),
            named(CALIBRATED),
            named(KOORDINATOR),
            oracle,
        ]
    }
}
