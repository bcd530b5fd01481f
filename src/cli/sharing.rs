//! Sharing: its flags.

use super::values::{Switch, switch};
use crate::colocation::sharing::Rules;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Sharing")]
pub struct SharingFlags {
    /// Hold each new BE pod behind a scheduling gate until there is room for it, which quotas, fair
    /// shares and placement need. With false, the gates that exist are lifted. If the webhook and
    /// colocation run apart, as for member clusters, pass true to both [default: true if this process
    /// runs both]
    #[arg(long, value_parser = switch, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    scheduling_gates: Option<bool>,
    /// Give room that comes free to the namespace that is furthest below its share, and not to the
    /// oldest pod of the highest priority
    #[arg(long, switch = false)]
    fair_share: bool,
}

impl SharingFlags {
    /// `runs_both` is whether this process sets the gates and lifts them.
    pub fn rules(&self, runs_both: bool) -> Rules {
        Rules {
            gates: self.scheduling_gates.unwrap_or(runs_both),
            fair_share: self.fair_share,
        }
    }
}
