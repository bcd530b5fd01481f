//! `spec.driver.upgradePolicy`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::parts::{Bounded, NodeLimit};

const MONTH: u32 = 30 * 24 * 60 * 60;

/// How changes to the driver, the runtime and the device plugin reach the nodes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UpgradePolicy {
    /// Roll changes node by node, and replace a driver that isn't of the policy's version.
    pub auto_upgrade: bool,
    /// How many nodes are upgraded at once.
    pub max_parallel_upgrades: Bounded<1, 5000, 1>,
    /// How many NPU nodes may be cordoned or NotReady, for any reason, before no further one is
    /// cordoned: a number, or a percentage that is rounded up. 25% if absent.
    pub max_unavailable: Option<NodeLimit>,
    pub wait_for_completion: WaitForCompletion,
    pub pod_deletion: PodDeletion,
    pub install: Install,
}

/// Before any pod is evicted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WaitForCompletion {
    /// The pods to wait for. If absent, the NPU pods whose restartPolicy isn't Always.
    pub pod_selector: Option<LabelSelector>,
    /// After this long, eviction begins. 0 waits without a limit.
    pub timeout_seconds: Bounded<0, MONTH, 0>,
}

/// Eviction, which honours disruption budgets.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PodDeletion {
    /// Also evict pods that no controller would create again.
    pub force: bool,
    /// After this long, the node has failed.
    pub timeout_seconds: Bounded<1, MONTH, 600>,
}

/// Stopping the components, replacing the driver and checking the result.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Install {
    /// Drain the whole node, and reboot it if Huawei's package asks for that. With false, the
    /// upgrade waits for someone else to reboot it.
    pub reboot: bool,
    /// After this long in any one of the three steps, the node has failed.
    pub timeout_seconds: Bounded<1, MONTH, 1800>,
}
