//! The flags of openFuyao's Go programs that are accepted and have no effect.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use super::values;

/// Flags that share the reason why they have no effect.
struct Group {
    switches: &'static [&'static str],
    valued: &'static [&'static str],
    why: &'static str,
}

const LOGGING: Group = Group {
    switches: &[
        "add_dir_header",
        "alsologtostderr",
        "logtostderr",
        "one_output",
        "skip_headers",
        "skip_log_headers",
    ],
    valued: &[
        "log_backtrace_at",
        "log_dir",
        "log_file",
        "log_file_max_size",
        "stderrthreshold",
        "vmodule",
    ],
    why: "logs go to standard error",
};

const OF_RUN: &[Group] = &[LOGGING];

const OF_AGENT: &[Group] = &[
    LOGGING,
    Group {
        switches: &["insecure-kubelet-metrics-tls"],
        valued: &[
            "kubelet-ip",
            "kubelet-secure-metrics-port",
            "kubelet-insecure-metrics-port",
        ],
        why: "usage is read from cgroups",
    },
    Group {
        switches: &[],
        valued: &["reports-upload-period"],
        why: "each report is sent at once",
    },
    Group {
        switches: &[],
        valued: &["exporter-period"],
        why: "gauges are renewed with each report",
    },
    Group {
        switches: &[],
        valued: &["cgroup-driver"],
        why: "the driver is detected",
    },
    Group {
        switches: &["numa-affinity-enabled"],
        valued: &[],
        why: "pinning is left to kubelet",
    },
];

pub type IgnoredByRun = IgnoredFlags<false>;
pub type IgnoredByAgent = IgnoredFlags<true>;

/// Those that were given, each with its reason.
pub struct IgnoredFlags<const AGENT: bool>(Vec<(&'static str, &'static str)>);

impl<const AGENT: bool> IgnoredFlags<AGENT> {
    const GROUPS: &[Group] = if AGENT { OF_AGENT } else { OF_RUN };

    pub fn warn(&self) {
        for (flag, why) in &self.0 {
            tracing::warn!("--{flag} has no effect: {why}");
        }
    }
}

impl<const AGENT: bool> Args for IgnoredFlags<AGENT> {
    fn augment_args(command: Command) -> Command {
        let hidden = |name: &&'static str| Arg::new(name).long(name).hide(true);
        let switch = |name| {
            let bare_or_with_equals = hidden(name).num_args(0..=1).require_equals(true);
            bare_or_with_equals.value_parser(values::switch)
        };
        Self::GROUPS.iter().fold(command, |command, group| {
            command
                .args(group.switches.iter().map(switch))
                .args(group.valued.iter().map(hidden))
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const AGENT: bool> FromArgMatches for IgnoredFlags<AGENT> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let all = Self::GROUPS.iter().flat_map(|group| {
            let names = group.switches.iter().chain(group.valued);
            names.map(|name| (*name, group.why))
        });
        Ok(Self(
            all.filter(|(name, _)| matches.contains_id(name)).collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
