//! One HTML page that needs no script and no network.

mod charts;

use std::fmt::{self, Display, Formatter};

use super::{
    outcome::{NodeOutcome, Outcome},
    rules::{CALIBRATED, PERCENTILE},
    summary::{COLUMNS, RESOURCES},
    verdict::UNUSED_COLUMNS,
};

/// The charts of the nodes after these are folded away.
const OPEN_NODES: usize = 4;
/// The nodes after these are folded away together.
const LISTED_NODES: usize = 20;

/// Shows text as text.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            _ => write!(f, "{character}"),
        })
    }
}

pub struct Page<'a>(pub &'a Outcome);

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let outcome = self.0;
        writeln!(
            f,
            r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>headroom replay</title><style>{}</style></head><body>
<h1>What headroom would reclaim</h1><p class="muted">{}</p>"#,
            include_str!("style.css"),
            Escaped(&outcome.heading())
        )?;
        self.verdict(f)?;
        writeln!(f, "<h2>Policies</h2>")?;
        for (resource, name) in RESOURCES.into_iter().enumerate() {
            write!(f, r#"<section class="policies"><h3>{name}</h3>"#)?;
            table(f, COLUMNS, outcome.table(resource))?;
            writeln!(f, "</section>")?;
        }
        for note in outcome.notes() {
            writeln!(f, r#"<p class="muted">{}</p>"#, Escaped(note))?;
        }
        writeln!(
            f,
            "<h2>Capacity against risk</h2><p>Each dot is a replay with one setting; the large \
             ones are those of the tables. Higher and further left is better.</p>"
        )?;
        legend(f, &["calibrated", "percentile", "koordinator", "oracle"])?;
        side_by_side(f, |f, resource| charts::trade_off(f, outcome, resource))?;
        self.nodes(f)?;
        writeln!(f, "</body></html>")
    }
}

impl Page<'_> {
    fn verdict(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let verdict = self.0.verdict();
        write!(f, r#"<div class="verdict">"#)?;
        for sentence in &verdict.sentences {
            writeln!(f, "<p>{}</p>", Escaped(sentence))?;
        }
        writeln!(
            f,
            "<pre>{}</pre></div>",
            Escaped(&verdict.colocation_policy)
        )?;
        if !verdict.most_unused.is_empty() {
            write!(
                f,
                r#"<h2>Who leaves most unused</h2><p>The mean of what each namespace requests but doesn't use.</p><div class="unused">"#
            )?;
            table(f, UNUSED_COLUMNS, verdict.unused_table())?;
            writeln!(f, "</div>")?;
        }
        Ok(())
    }

    fn nodes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "<h2>Nodes</h2><p>Peak usage and each policy's mean offer, as shares of the node, in \
             UTC. A tick above a chart marks an overrun of the policy with that colour. The \
             nodes that were overrun most often under the calibrated policy come first.</p>"
        )?;
        legend(f, &["calibrated", "percentile", "usage"])?;
        let overrun = |node: &NodeOutcome| -> f64 {
            let rates = [0, 1].map(|resource| node.rates(CALIBRATED, resource));
            rates
                .iter()
                .flatten()
                .map(|(_, overrun)| overrun * node.tally.steps as f64)
                .sum()
        };
        let mut nodes: Vec<_> = self.0.nodes.iter().collect();
        nodes.sort_by(|left, right| overrun(right).total_cmp(&overrun(left)));
        let count = nodes.len();
        for (rank, node) in nodes.into_iter().enumerate() {
            if rank == LISTED_NODES {
                write!(
                    f,
                    "<details><summary>The other {} nodes</summary>",
                    count - rank
                )?;
            }
            let open = if rank < OPEN_NODES { " open" } else { "" };
            write!(f, "<details{open}><summary><b>{}</b>", Escaped(&node.name))?;
            for (resource, name) in RESOURCES.into_iter().enumerate() {
                write!(
                    f,
                    r#" <span class="muted">{name}: {}</span>"#,
                    rates(node, CALIBRATED, resource)
                )?;
            }
            write!(f, "</summary>")?;
            side_by_side(f, |f, resource| {
                charts::timeline(f, &node.timeline, resource)?;
                let [calibrated, percentile] =
                    [CALIBRATED, PERCENTILE].map(|rule| rates(node, rule, resource));
                write!(
                    f,
                    r#"<p class="muted">Calibrated: {calibrated}<br>Percentile: {percentile}</p>"#
                )
            })?;
            writeln!(f, "</details>")?;
        }
        if count > LISTED_NODES {
            writeln!(f, "</details>")?;
        }
        Ok(())
    }
}

fn table<const N: usize>(
    f: &mut Formatter<'_>,
    columns: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    write!(f, "<table><tr>")?;
    for column in columns {
        write!(f, r#"<th scope="col">{column}</th>"#)?;
    }
    for row in rows {
        write!(f, "</tr><tr>")?;
        for cell in &row {
            write!(f, "<td>{}</td>", Escaped(cell))?;
        }
    }
    writeln!(f, "</tr></table>")
}

fn rates(node: &NodeOutcome, rule: usize, resource: usize) -> String {
    node.rates(rule, resource).map_or_else(
        || "not scored".into(),
        |(offered, overrun)| {
            format!(
                "{:.1}% offered, {:.2}% overrun",
                100.0 * offered,
                100.0 * overrun
            )
        },
    )
}

fn side_by_side(
    f: &mut Formatter<'_>,
    show: impl Fn(&mut Formatter<'_>, usize) -> fmt::Result,
) -> fmt::Result {
    write!(f, r#"<div class="pair">"#)?;
    for (resource, name) in RESOURCES.into_iter().enumerate() {
        write!(f, "<section><h3>{name}</h3>")?;
        show(f, resource)?;
        write!(f, "</section>")?;
    }
    writeln!(f, "</div>")
}

fn legend(f: &mut Formatter<'_>, names: &[&str]) -> fmt::Result {
    write!(f, r#"<p class="legend">"#)?;
    for name in names {
        write!(f, r#"<span><i class="{name}"></i>{name}</span> "#)?;
    }
    writeln!(f, "</p>")
}
