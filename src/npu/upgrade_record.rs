//! A node's upgrade, as it is stored on the Node.

use serde::{Deserialize, Serialize};

use crate::{model::time::Moment, npu::component::Component};

const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    WaitingForJobs,
    Evicting,
    /// Our own pods leave the node.
    Stopping,
    ReplacingDriver,
    /// Our pods come back.
    Validating,
    #[default]
    Failed,
}

impl State {
    pub const ALL: [Self; 6] = [
        Self::WaitingForJobs,
        Self::Evicting,
        Self::Stopping,
        Self::ReplacingDriver,
        Self::Validating,
        Self::Failed,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::WaitingForJobs => "waiting-for-jobs",
            Self::Evicting => "evicting",
            Self::Stopping => "stopping",
            Self::ReplacingDriver => "replacing-driver",
            Self::Validating => "validating",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpgradeRecord {
    /// Of this format. A release that is rolled back to refuses a record without it.
    version: u32,
    pub state: State,
    pub since: Moment,
    pub was_cordoned: bool,
    /// A digest of what the policy wanted. A failed node is tried again when that changes.
    pub goal: String,
    /// The version to install; `None` if pods are only restarted.
    pub driver: Option<String>,
    /// Whose pods are replaced.
    pub restart: Vec<Component>,
    /// Whether a pod of ours has been stopped. Such a node is validated before it is released.
    pub is_disturbed: bool,
    /// Stays true after a timeout, as stopping the installer could leave firmware half written.
    pub is_installing: bool,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

impl UpgradeRecord {
    pub fn new(was_cordoned: bool, now: Moment) -> Self {
        Self {
            version: FORMAT,
            state: State::default(),
            since: now,
            was_cordoned,
            goal: String::new(),
            driver: None,
            restart: Vec::new(),
            is_disturbed: false,
            is_installing: false,
            message: String::new(),
        }
    }

    /// Reads the annotation. One that is damaged counts as a failure, and its cordon as someone else's.
    pub fn parse(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_else(|_| Self {
            message: "its upgrade annotation cannot be read".into(),
            ..Self::new(true, Moment::from_unix_seconds(0))
        })
    }

    /// Whether the component's gate stays closed for now.
    pub fn keeps_stopped(&self, component: Component) -> bool {
        let restarts = self.driver.is_some() || self.restart.contains(&component);
        self.is_installing || self.state == State::Stopping && restarts
    }

    /// Whether the next step depends on the users' pods on the node.
    pub fn needs_user_pods(&self) -> bool {
        self.driver.is_some()
            && matches!(
                self.state,
                State::WaitingForJobs | State::Evicting | State::Stopping
            )
    }
}
