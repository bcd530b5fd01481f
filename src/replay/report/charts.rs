//! The report's charts, as SVG. Colours come from the style sheet, by class.

use std::fmt::{self, Formatter};

use jiff::Timestamp;

use crate::{
    model::time::{DAY, Moment},
    replay::{
        outcome::Outcome,
        rules::{CALIBRATED, KOORDINATOR, PERCENTILE},
        summary::RESOURCES,
        timeline::{Point, Timeline},
    },
};

const WIDTH: f64 = 600.0;
const LEFT: f64 = 46.0;
const RIGHT: f64 = 556.0;
const TOP: f64 = 18.0;
/// Room for the labels below a plot.
const FOOT: f64 = 40.0;
/// Overrun rates are on a logarithmic axis, from this to 100%. Lower ones are drawn here.
const LOWEST_RATE_EXPONENT: i32 = -5;
const TIME_LABELS: u32 = 4;

/// A plot whose vertical axis shows shares from `lowest` to `highest`.
struct Frame {
    bottom: f64,
    lowest: f64,
    highest: f64,
}

impl Frame {
    fn y(&self, share: f64) -> f64 {
        let part = (share - self.lowest) / (self.highest - self.lowest);
        self.bottom - part.clamp(0.0, 1.0) * (self.bottom - TOP)
    }

    fn open(&self, f: &mut Formatter<'_>, title: &str, grid_step: f64, foot: f64) -> fmt::Result {
        let height = self.bottom + foot;
        write!(
            f,
            r#"<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{title}">"#
        )?;
        for line in 0..=((self.highest - self.lowest) / grid_step).round() as u32 {
            let share = self.lowest + f64::from(line) * grid_step;
            let (y, percent) = (self.y(share), 100.0 * share);
            write!(f, r#"<path class="grid" d="M{LEFT} {y:.0}H{RIGHT}"/>"#)?;
            write!(
                f,
                r#"<text class="y" x="{}" y="{y:.0}">{percent:.0}%</text>"#,
                LEFT - 8.0
            )?;
        }
        Ok(())
    }

    /// `part` is from 0 to 1 along the horizontal axis.
    fn label(&self, f: &mut Formatter<'_>, part: f64, text: &str) -> fmt::Result {
        write!(
            f,
            r#"<text x="{:.0}" y="{}">{text}</text>"#,
            x(part),
            self.bottom + 17.0
        )
    }

    fn points(&self, points: impl Iterator<Item = (f64, f64)>) -> String {
        let shown = points.map(|(part, share)| format!("{:.1},{:.0} ", x(part), self.y(share)));
        shown.collect()
    }
}

fn x(part: f64) -> f64 {
    LEFT + part.clamp(0.0, 1.0) * (RIGHT - LEFT)
}

pub fn trade_off(f: &mut Formatter<'_>, outcome: &Outcome, resource: usize) -> fmt::Result {
    let rules = outcome.rules.len();
    let figures: Vec<_> = (0..=rules)
        .map(|rule| outcome.figures(rule, resource))
        .collect();
    let tenths = || figures.iter().map(|figures| figures.offered * 10.0);
    let lowest = tenths().fold(9.0, f64::min).floor();
    let frame = Frame {
        bottom: 290.0,
        lowest: lowest / 10.0,
        highest: tenths().fold(lowest + 1.0, f64::max).ceil() / 10.0,
    };
    let title = format!("{} offered against overrun rate", RESOURCES[resource]);
    frame.open(f, &title, 0.1, FOOT)?;
    let along = |rate: f64| 1.0 - rate.log10() / f64::from(LOWEST_RATE_EXPONENT);
    for (rate, text) in [
        (0.0, "≤0.001%"),
        (1e-4, "0.01%"),
        (1e-3, "0.1%"),
        (0.01, "1%"),
        (0.1, "10%"),
        (1.0, "100%"),
    ] {
        frame.label(f, along(rate), text)?;
        write!(
            f,
            r#"<path class="grid" d="M{:.0} {TOP}V{}"/>"#,
            x(along(rate)),
            frame.bottom
        )?;
    }
    write!(
        f,
        r#"<text x="{}" y="{}">overrun rate</text>"#,
        x(0.5),
        frame.bottom + FOOT - 4.0
    )?;
    write!(f, r#"<text x="{LEFT}" y="10">offered</text>"#)?;
    let oracle = frame.y(figures[rules].offered);
    write!(
        f,
        r#"<path class="oracle" d="M{LEFT} {oracle:.0}H{RIGHT}"/>"#
    )?;
    for chosen in [KOORDINATOR, PERCENTILE, CALIBRATED] {
        let name = outcome.rules[chosen].name();
        let mut kin: Vec<_> = (0..rules)
            .filter(|rule| outcome.rules[*rule].name() == name)
            .collect();
        kin.sort_by(|left, right| figures[*left].offered.total_cmp(&figures[*right].offered));
        let place = |rule: &usize| (along(figures[*rule].overrun), figures[*rule].offered);
        write!(
            f,
            r#"<g class="{name}"><polyline points="{}"/>"#,
            frame.points(kin.iter().map(place))
        )?;
        for rule in kin {
            let (part, offered) = place(&rule);
            write!(
                f,
                r#"<circle cx="{:.1}" cy="{:.1}" r="{}"><title>{name}, {}: {:.1}% offered, {:.3}% overrun</title></circle>"#,
                x(part),
                frame.y(offered),
                if rule == chosen { 7 } else { 3 },
                outcome.setting(rule, resource),
                100.0 * offered,
                100.0 * figures[rule].overrun,
            )?;
        }
        write!(f, "</g>")?;
    }
    write!(f, "</svg>")
}

pub fn timeline(f: &mut Formatter<'_>, timeline: &Timeline, resource: usize) -> fmt::Result {
    let frame = Frame {
        bottom: 170.0,
        lowest: 0.0,
        highest: 1.0,
    };
    let title = format!("{} usage and offers over time", RESOURCES[resource]);
    frame.open(f, &title, 0.5, FOOT / 2.0)?;
    let [from, to] = [timeline.points.first(), timeline.points.last()]
        .map(|point| point.map_or_else(Moment::default, |it| it.at));
    let span = to.since(from);
    let format = if span > 3 * DAY {
        "%b %d"
    } else {
        "%b %d %H:%M"
    };
    for label in 0..=TIME_LABELS {
        let at = Timestamp::from(from + span * label / TIME_LABELS);
        frame.label(
            f,
            f64::from(label) / f64::from(TIME_LABELS),
            &at.strftime(format).to_string(),
        )?;
    }
    let along = |point: &Point| point.at.since(from).as_secs_f64() / span.as_secs_f64().max(1.0);
    let points = &timeline.points;
    let ground = |point: Option<&Point>| point.map(|point| (along(point), 0.0));
    let peaks = (points.iter()).map(|point| (along(point), point.resources[resource].peak.into()));
    let outline = ground(points.first())
        .into_iter()
        .chain(peaks)
        .chain(ground(points.last()));
    write!(
        f,
        r#"<polygon class="usage" points="{}"/>"#,
        frame.points(outline)
    )?;
    for (policy, name, tick_top) in [(PERCENTILE, "percentile", 9), (CALIBRATED, "calibrated", 1)] {
        let offers =
            (points.iter()).map(|point| (along(point), point.mean_offer(resource, policy).into()));
        write!(
            f,
            r#"<g class="{name}"><polyline points="{}"/><path d="M0 0"#,
            frame.points(offers)
        )?;
        for point in points
            .iter()
            .filter(|point| point.resources[resource].overrun[policy])
        {
            write!(f, "M{:.0} {tick_top}v6", x(along(point)))?;
        }
        write!(f, r#""/></g>"#)?;
    }
    write!(f, "</svg>")
}
