//! Replays the history that a Prometheus has of cAdvisor and kube-state-metrics, page by page.

mod join;
mod queries;
mod series;

use std::time::Duration;

use anyhow::{Context, ensure};
use indicatif::ProgressBar;
pub use queries::LabelMatch;

use self::{join::Page, queries::Queries};
use super::{Outcome, Settings, engine::Engine};
use crate::model::time::Moment;

/// A page is sized to hold about this many rows, and never more steps than Prometheus allows.
const PAGE_ROWS: u64 = 200_000;
/// Small, since the size of the cluster is not known yet, and may jump where its history starts.
const FIRST_PAGE_STEPS: u64 = 4;
const MOST_PAGE_STEPS: u64 = 288;

pub struct Request {
    pub until: Moment,
    pub since: Duration,
    /// Whole seconds.
    pub step: Duration,
    pub labels: Vec<LabelMatch>,
}

/// The steps of one page, in Unix seconds.
#[derive(Clone, Copy)]
pub struct Window {
    pub start: u64,
    pub end: u64,
    pub step: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    /// A shorter window may succeed.
    #[error(transparent)]
    TooMuch(anyhow::Error),
    #[error(transparent)]
    Failed(#[from] anyhow::Error),
}

/// Gives the body of a successful reply to a range query.
pub type Fetch<'a> = dyn Fn(&str, Window) -> Result<Vec<u8>, FetchError> + 'a;

pub fn replay(
    fetch: &Fetch<'_>,
    request: &Request,
    settings: Settings,
    progress: &ProgressBar,
) -> anyhow::Result<Outcome> {
    let step = request.step.as_secs();
    let step_at = |at: Moment| at.since(Moment::default()).as_secs() / step;
    let (first, last) = (
        step_at(request.until - request.since),
        step_at(request.until),
    );
    let queries = Queries::new(&request.labels, request.step);
    // Every node runs some pod, so one without usage is gone.
    let mut engine = Engine::new(settings, Duration::ZERO)?;
    let mut seen = join::Seen::default();
    let (mut next, mut steps, mut most_steps) = (first, FIRST_PAGE_STEPS, MOST_PAGE_STEPS);
    progress.set_length(last - first + 1);
    while next <= last {
        steps = steps.min(last - next + 1);
        let window = Window {
            start: next * step,
            end: (next + steps - 1) * step,
            step,
        };
        let page = match Page::fetch(fetch, &queries, window) {
            Err(FetchError::TooMuch(_)) if steps > 1 => {
                steps /= 2;
                most_steps = steps;
                continue;
            }
            page => page.context("cannot query Prometheus")?,
        };
        page.each_row(settings.node_size, &mut seen, |row| engine.push(row))?;
        next += steps;
        progress.inc(steps);
        steps = (PAGE_ROWS / page.containers().max(1)).clamp(1, most_steps.min(steps * 2));
    }
    let lacks = |series: &str| format!("Prometheus has no {series} in that time");
    ensure!(
        seen.memory,
        lacks("container_memory_working_set_bytes (from cAdvisor)")
    );
    ensure!(
        seen.cpu,
        lacks("container_cpu_usage_seconds_total (from cAdvisor)")
    );
    ensure!(
        seen.placement,
        lacks("kube_pod_info (from kube-state-metrics)")
    );
    ensure!(
        seen.size,
        lacks("kube_node_status_allocatable (from kube-state-metrics)")
            + ". Pass --node-cpu and --node-memory"
    );
    let mut outcome = engine.finish()?;
    outcome.warnings.extend(seen.warnings());
    Ok(outcome)
}
