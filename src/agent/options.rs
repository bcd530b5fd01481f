//! What the agent is started with.

use std::{path::PathBuf, time::Duration};

use compact_str::CompactString;

use super::{host::Host, settings::Settings, uplink::Endpoint};

pub struct Options {
    pub node: CompactString,
    pub cgroup_root: PathBuf,
    pub host: Host,
    pub operator: Endpoint,
    pub report_period: Duration,
    pub buffered_reports: usize,
    pub defaults: Settings,
    pub dry_run: bool,
}
