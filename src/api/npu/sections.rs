//! The sections of a policy.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::EnvVar;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{parts::*, upgrade::UpgradePolicy};

const VERSION_VARIABLE: &str = "DRIVER_VERSION";

/// Settings that belong to no component.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Operator {
    /// The name and handler of the RuntimeClass; `ascend` if empty.
    #[schemars(length(max = 63), pattern(r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$"))]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self != 'runc'",
        "message": "runc is containerd's own handler: choose another name",
    }]))]
    pub runtime_class: String,
    /// Has no effect.
    pub image_spec: Image,
}

impl Operator {
    pub fn runtime_class(&self) -> &str {
        match self.runtime_class.as_str() {
            "" => "ascend",
            name => name,
        }
    }
}

/// Applies to every DaemonSet and its pods.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DaemonSets {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    #[serde(flatten)]
    pub placement: Placement,
    /// Has no effect.
    pub image_spec: Image,
}

/// Installs the driver and firmware on each node.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Driver {
    #[serde(flatten)]
    pub basics: Basics,
    /// The installer.
    pub init_image_spec: Image,
    pub env: Vec<EnvVar>,
    pub log_rotate: PlainLog,
    /// The driver version, unless `env` has DRIVER_VERSION.
    #[schemars(
        length(max = 63),
        pattern(r"^([A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?)?$")
    )]
    pub version: String,
    pub upgrade_policy: UpgradePolicy,
}

impl Driver {
    /// The version that the policy itself spells out. Only such a one replaces a working driver.
    pub fn named_version(&self) -> Option<&str> {
        match self.env.iter().rfind(|var| var.name == VERSION_VARIABLE) {
            Some(variable) => variable.value.as_deref(),
            None => Some(self.version.as_str()),
        }
        .filter(|version| !version.is_empty())
    }
}

/// Installs the Ascend runtime and registers it with containerd.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OciRuntime {
    #[serde(flatten)]
    pub basics: Basics,
    /// Seconds between two checks that containerd's configuration still has the runtime.
    pub interval: Bounded<60, 1800, 300>,
    /// Holds the runtime's programs.
    pub init_runtime_image_spec: Image,
    /// Configures containerd.
    pub init_config_image_spec: Image,
}

/// Offers the NPUs to the kubelet.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DevicePlugin {
    #[serde(flatten)]
    pub workload: Workload,
    /// Prepares the log directory.
    pub init_image_spec: Image,
    pub log_rotate: PlainLog,
    /// Split chips into vNPUs on demand, for pods that ask for huawei.com/npu-core. Sets the plugin
    /// and Volcano's scheduler together. Only the 310P and the 910B can do this.
    pub dynamic_split: bool,
}

/// Ascend Operator, which runs AscendJobs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Trainer {
    #[serde(flatten)]
    pub workload: Workload,
    /// Prepares the log directory.
    pub init_image_spec: Image,
    pub log_rotate: Log,
}

/// Reports each node's faults.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeD {
    #[serde(flatten)]
    pub workload: Workload,
    /// Seconds between two reports.
    pub heartbeat_interval: Bounded<1, 300, 5>,
    /// Seconds between two scans for faults.
    pub poll_interval: Bounded<60, 600, 60>,
    /// Not supported.
    pub container_snapshot: Toggle,
    pub log_rotate: PlainLog,
}

/// Applies to both Volcano components.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Volcano {
    pub flavor: Flavor,
    /// If absent, the version in an image tag; else the one that already runs; else the one that
    /// Huawei supports on this version of Kubernetes.
    pub version: Option<VolcanoVersion>,
    #[schemars(range(min = 0, max = 2_147_483_647))]
    pub run_as_user: Option<i64>,
    #[schemars(range(min = 0, max = 2_147_483_647))]
    pub run_as_group: Option<i64>,
    pub admission: Stored,
}

/// `external` leaves Volcano to someone else; `vnpu` is not supported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(extend("enum" = ["", "mindcluster", "vnpu", "external"]))]
pub enum Flavor {
    #[default]
    #[serde(alias = "")]
    Mindcluster,
    Vnpu,
    External,
}

/// The versions of Volcano that Huawei builds with its NPU plugin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub enum VolcanoVersion {
    #[default]
    #[serde(rename = "v1.9.0")]
    V1_9,
    #[serde(rename = "v1.12.0")]
    V1_12,
}

impl VolcanoVersion {
    pub fn name(self) -> &'static str {
        match self {
            Self::V1_9 => "v1.9.0",
            Self::V1_12 => "v1.12.0",
        }
    }

    /// The last minor version of Kubernetes 1 on which Huawei supports it.
    pub fn last_kubernetes_minor(self) -> u32 {
        match self {
            Self::V1_9 => 29,
            Self::V1_12 => 34,
        }
    }
}

/// Volcano's controllers.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct VolcanoController {
    #[serde(flatten)]
    pub workload: Workload,
    /// Prepares the log directory.
    pub init_image_spec: Image,
    /// An older name for `resources`, which wins.
    pub controller_resources: Resources,
}

/// Volcano's scheduler, with the NPU plugin.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct VolcanoScheduler {
    #[serde(flatten)]
    pub workload: Workload,
    /// Prepares the log directory.
    pub init_image_spec: Image,
    /// The whole text of volcano-scheduler.conf.
    #[schemars(length(max = 200_000))]
    pub scheduler_config_map: String,
    /// An older name for `resources`, which wins.
    pub scheduler_resources: Resources,
}

/// Gathers the cluster's device and fault reports.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterD {
    #[serde(flatten)]
    pub workload: Workload,
    pub log_rotate: PlainLog,
}

/// Resizes training jobs after a fault.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ResilienceController {
    #[serde(flatten)]
    pub basics: Basics,
    pub command_spec: Command,
    pub resources: Resources,
    pub log_rotate: PlainLog,
}

/// Serves NPU metrics.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Exporter {
    #[serde(flatten)]
    pub workload: Workload,
    /// Needs the Prometheus operator's CRD.
    pub service_monitor: Toggle,
    pub log_rotate: PlainLog,
}

/// Installs a MindIO library from a package on the node.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MindIo {
    #[serde(flatten)]
    pub basics: Basics,
    pub env: Vec<EnvVar>,
}

/// Installs MindIO ACP from a package on the node.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MindIoAcp {
    #[serde(flatten)]
    pub mindio: MindIo,
    /// Has no effect.
    pub version: String,
}

/// Stored whole, but not supported.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct Unsupported {
    pub managed: bool,
}

/// Stored whole, and has no effect.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct Stored {}
