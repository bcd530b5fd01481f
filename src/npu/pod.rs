//! What we keep of a component's pod.

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, PodStatus};
use kube::ResourceExt;

use super::component::Component;
use crate::{
    api::npu::{keys, pod::ComponentPod},
    model::time::Moment,
};

/// The init container of the driver's pod whose termination message is a [`DriverReport`] report.
const INSPECTOR: &str = "inspect";
/// The init containers that install a node's first driver, and that replace one.
const INSTALLERS: [(Component, &str); 2] = [
    (Component::Driver, "install"),
    (Component::Installer, "replace"),
];
/// The exit code by which `scripts/replace-driver.sh` says that retrying won't help.
const PERMANENT_FAILURE: i32 = 3;
const MAX_MESSAGE_CHARS: usize = 300;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodFacts {
    pub component: Option<Component>,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// The name of its DaemonSet.
    pub owner: String,
    pub node: String,
    pub revision: String,
    pub is_ready: bool,
    pub is_terminating: bool,
    pub started: Option<Moment>,
    /// Whether it is installing or replacing a driver.
    pub is_installing: bool,
    /// Why a container isn't running, such as `ImagePullBackOff`.
    pub waiting_reason: Option<String>,
    /// The message of an installer or a package check that has failed for good.
    pub failure: Option<String>,
    pub driver_report: Option<DriverReport>,
}

impl From<&ComponentPod> for PodFacts {
    fn from(pod: &ComponentPod) -> Self {
        let is_terminating = pod.metadata.deletion_timestamp.is_some();
        let mut conditions = pod.status.conditions.iter().flatten();
        let mut owners = pod.owner_references().iter();
        let terminations = || containers(&pod.status).flat_map(terminations);
        let component = (pod.labels().get(keys::COMPONENT)).and_then(|name| Component::named(name));
        let is_running =
            |it: &ContainerStatus| it.state.as_ref().is_some_and(|it| it.running.is_some());
        Self {
            component,
            name: pod.name_any(),
            uid: pod.uid().unwrap_or_default(),
            started: pod.status.start_time.as_ref().map(|it| it.0.into()),
            is_installing: containers(&pod.status).any(|it| {
                is_running(it) && component.is_some_and(|own| INSTALLERS.contains(&(own, &it.name)))
            }),
            namespace: pod.namespace().unwrap_or_default(),
            owner: (owners.find(|it| it.kind == "DaemonSet"))
                .map(|it| it.name.clone())
                .unwrap_or_default(),
            node: pod.spec.node_name.clone(),
            revision: pod
                .annotations()
                .get(keys::REVISION)
                .cloned()
                .unwrap_or_default(),
            is_ready: !is_terminating
                && conditions.any(|it| it.type_ == "Ready" && it.status == "True"),
            is_terminating,
            waiting_reason: containers(&pod.status).find_map(waiting_reason),
            failure: (terminations().find(|(_, end)| end.exit_code == PERMANENT_FAILURE))
                .map(|(_, end)| message_tail(end)),
            driver_report: terminations()
                .find(|(name, end)| *name == INSPECTOR && end.exit_code == 0)
                .map(|(_, end)| DriverReport::parse(end.message.as_deref().unwrap_or_default())),
        }
    }
}

fn containers(status: &PodStatus) -> impl Iterator<Item = &ContainerStatus> {
    (status.init_container_statuses.iter())
        .chain(&status.container_statuses)
        .flatten()
}

/// Returns how the container has ended, the latest first.
fn terminations(
    container: &ContainerStatus,
) -> impl Iterator<Item = (&str, &ContainerStateTerminated)> {
    (container.state.iter().chain(&container.last_state))
        .filter_map(|state| Some((container.name.as_str(), state.terminated.as_ref()?)))
}

fn waiting_reason(container: &ContainerStatus) -> Option<String> {
    let state = container.state.as_ref()?;
    // One word for both halves of a crash loop, so that the status doesn't flap with it.
    if state
        .terminated
        .as_ref()
        .is_some_and(|end| end.exit_code != 0)
    {
        return Some(format!("{}: CrashLoopBackOff", container.name));
    }
    let reason = state.waiting.as_ref()?.reason.as_deref()?;
    (!["PodInitializing", "ContainerCreating"].contains(&reason))
        .then(|| format!("{}: {reason:.60}", container.name))
}

fn message_tail(end: &ContainerStateTerminated) -> String {
    let message = end.message.as_deref().unwrap_or_default().trim();
    let excess = message.chars().count().saturating_sub(MAX_MESSAGE_CHARS);
    message.chars().skip(excess).collect()
}

/// What `scripts/inspect-driver.sh` reports.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DriverReport {
    /// Fit to be a label's value.
    pub driver_version: Option<String>,
    pub accelerator_type: Option<&'static str>,
}

impl DriverReport {
    fn parse(report: &str) -> Self {
        let field = |name: &str| {
            let mut pairs = report.lines().filter_map(|line| line.split_once('='));
            pairs
                .find(|(key, _)| *key == name)
                .map_or("", |(_, value)| value.trim())
        };
        let version = field("version");
        let is_label = (1..=63).contains(&version.len())
            && version.trim_matches(['.', '_', '-']) == version
            && version
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "._-".contains(it));
        let board = field("board").to_ascii_lowercase();
        let board = u32::from_str_radix(board.trim_start_matches("0x"), 16).ok();
        Self {
            driver_version: is_label.then(|| version.into()),
            accelerator_type: board.and_then(|board| accelerator_type(board, field("chips"))),
        }
    }
}

/// Returns the kind of server that has this board. Board 0xb1 is in two kinds, so it gives none.
fn accelerator_type(board: u32, chips: &str) -> Option<&'static str> {
    Some(match (board, chips) {
        (0x02 | 0x21 | 0x24 | 0x27 | 0x28, "8") => "module",
        (0x02 | 0x21 | 0x24 | 0x27 | 0x28, "4") => "half",
        (0x01 | 0x03 | 0x06, _) => "card",
        (0x10..=0x13, _) => "card-910b-2",
        (0x30..=0x32 | 0x34 | 0x38, _) => "module-910b-8",
        (0x50..=0x53, _) => "module-910b-16",
        (0xb3, _) => "module-a3-16",
        (0xb0 | 0xb2, _) => "module-a3-16-super-pod",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_yields_only_what_it_really_says() {
        for (report, version, kind) in [
            (
                "version=25.5.0\nchips=8\nboard=0x30\n",
                Some("25.5.0"),
                Some("module-910b-8"),
            ),
            ("board=0X27\nchips=4", None, Some("half")),
            (
                "version=24.1.rc3\r\nboard=0x27\nchips=3",
                Some("24.1.rc3"),
                None,
            ),
            ("version=not a label\nboard=0xb1", None, None),
            ("", None, None),
        ] {
            let hardware = DriverReport::parse(report);
            assert_eq!(hardware.driver_version.as_deref(), version);
            assert_eq!(hardware.accelerator_type, kind);
        }
    }
}
