//! The PromQL that a replay sends.

use std::{str::FromStr, time::Duration};

/// Leaves out the totals of pods and of the node, and the pause container.
const REAL_CONTAINERS: &str = r#"container!="",container!="POD",pod!="""#;
/// Two scrapes fit, at any usual interval.
const SHORTEST_RATE_WINDOW: Duration = Duration::from_mins(2);
const SLOW_SCRAPES_WINDOW: &str = "15m";

/// `name=value`, as a PromQL matcher.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelMatch(String);

impl FromStr for LabelMatch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_name = |name: &str| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let (name, value) = (text.split_once('=').filter(|(name, _)| is_name(name)))
            .ok_or("expected a label and its value, such as cluster=production")?;
        // Every escape that JSON writes is also one in PromQL.
        Ok(Self(format!("{name}={}", serde_json::Value::from(value))))
    }
}

/// Each takes the maximum, because a series may be scraped twice, or outlive a restart.
pub struct Queries {
    pub memory: String,
    /// The time of the sample that `memory` has at each step.
    pub sampled: String,
    pub owners: String,
    pub cpu: String,
    pub requests: String,
    pub placement: String,
    pub levels: String,
    pub allocatable: String,
}

impl Queries {
    pub fn new(labels: &[LabelMatch], step: Duration) -> Self {
        let labels: String = labels.iter().map(|label| format!(",{}", label.0)).collect();
        let series = |name: &str, matchers: &str| format!("{name}{{{matchers}{labels}}}");
        let max_by = |by: &str, of: String| {
            // A scrape that doesn't honour labels moves those that its target has too.
            let moved: String = by
                .split(',')
                .map(|label| format!(",exported_{label}"))
                .collect();
            format!("max by ({by}{moved}) ({of})")
        };
        let memory = series("container_memory_working_set_bytes", REAL_CONTAINERS);
        let cpu_seconds = series("container_cpu_usage_seconds_total", REAL_CONTAINERS);
        let window = step.max(SHORTEST_RATE_WINDOW).as_secs();
        let of_containers = |of| max_by("namespace,pod,container", of);
        let cpu_and_memory = r#"resource=~"cpu|memory""#;
        Self {
            sampled: of_containers(format!("timestamp({memory})")),
            memory: max_by("namespace,pod,container,node", memory),
            owners: max_by(
                "namespace,pod,owner_kind,owner_name",
                series("kube_pod_owner", r#"owner_is_controller!="false""#),
            ),
            cpu: format!(
                "{} or {}",
                of_containers(format!("rate({cpu_seconds}[{window}s])")),
                of_containers(format!("irate({cpu_seconds}[{SLOW_SCRAPES_WINDOW}])"))
            ),
            requests: max_by(
                "namespace,pod,container,node,resource",
                series("kube_pod_container_resource_requests", cpu_and_memory),
            ),
            placement: max_by("namespace,pod,node", series("kube_pod_info", r#"node!="""#)),
            levels: max_by(
                "namespace,pod,annotation_openfuyao_com_qos_level",
                series(
                    "kube_pod_annotations",
                    r#"annotation_openfuyao_com_qos_level!="""#,
                ),
            ),
            allocatable: max_by(
                "node,resource",
                series("kube_node_status_allocatable", cpu_and_memory),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_value_stays_text() {
        assert_eq!(
            r#"cluster=a"} or up{x="\"#.parse(),
            Ok(LabelMatch(r#"cluster="a\"} or up{x=\"\\""#.into()))
        );
        for text in ["cluster", "=a", "1a=b", "a}=b"] {
            assert!(text.parse::<LabelMatch>().is_err(), "{text}");
        }
    }
}
