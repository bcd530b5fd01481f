//! The labels and annotations of the NPU operator.

pub const PREFIX: &str = "npu.openfuyao.com/";
pub const FINALIZER: &str = "npu.openfuyao.com/node-labels";
/// Policy annotation, the user's: `"true"` lets a deletion go ahead while NPU pods run.
pub const FORCE_DELETE: &str = "npu.openfuyao.com/force-delete";

/// The type of the Node condition that says whether its NPUs have faults.
pub const HEALTH_CONDITION: &str = "NPUHealthy";
/// The key of the taint on a quarantined node.
pub const QUARANTINE_TAINT: &str = "npu.openfuyao.com/unhealthy";

/// Node label, the user's: `"false"` opts out. With `.<component>` appended, of that one alone.
pub const DEPLOY: &str = "npu.openfuyao.com/deploy";
/// Node label, the user's: `"true"` leaves the node out of upgrades.
pub const SKIP_UPGRADE: &str = "npu.openfuyao.com/skip-upgrade";

/// Node label, with a component's name appended, that the component's DaemonSet selects on.
pub const GATE_PREFIX: &str = "npu.openfuyao.com/gate.";
pub const GATE_OPEN: &str = "open";
pub const DRIVER_VERSION: &str = "npu.openfuyao.com/driver-version";
pub const UPGRADE_STATE: &str = "npu.openfuyao.com/upgrade-state";
/// Node annotation: the upgrade in progress.
pub const UPGRADE: &str = "npu.openfuyao.com/upgrade";
/// Node annotation: which values of the shared keys we wrote.
pub const WRITTEN: &str = "npu.openfuyao.com/written";

pub const ARCHITECTURE: &str = "kubernetes.io/arch";

pub const PRESENT: &str = "openfuyao.com/npu.present";
pub const RUNTIME: &str = "openfuyao.com/container.runtime";
pub const MASTER_SELECTOR: &str = "masterselector";
pub const MASTER: &str = "dls-master-node";
pub const WORKER_SELECTOR: &str = "workerselector";
pub const WORKER_ROLE: &str = "node-role.kubernetes.io/worker";
pub const ACCELERATOR: &str = "accelerator";
pub const ACCELERATOR_910: &str = "huawei-Ascend910";
pub const ACCELERATOR_TYPE: &str = "accelerator-type";
pub const HOST_ARCH: &str = "host-arch";
pub const NODED_ENABLE: &str = "nodeDEnable";
/// Node labels that users and other programs write too.
pub const SHARED_LABELS: [&str; 9] = [
    PRESENT,
    RUNTIME,
    MASTER_SELECTOR,
    WORKER_SELECTOR,
    WORKER_ROLE,
    ACCELERATOR,
    ACCELERATOR_TYPE,
    HOST_ARCH,
    NODED_ENABLE,
];

pub const RUNTIME_VERSION: &str = "openfuyao.com/container.runtime.version";
/// A user's own value overrides detection.
pub const RUNTIME_ENDPOINT: &str = "openfuyao.com/container.runtime.endpoint";
pub const NO_SCALE_DOWN: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
pub const NO_DISRUPTION: &str = "karpenter.sh/do-not-disrupt";
/// Node annotations that users and other programs write too.
pub const SHARED_ANNOTATIONS: [&str; 4] = [
    RUNTIME_VERSION,
    RUNTIME_ENDPOINT,
    NO_SCALE_DOWN,
    NO_DISRUPTION,
];

/// Label on every owned object, and on the pods of owned DaemonSets.
pub const COMPONENT: &str = "npu.openfuyao.com/component";
/// Annotation on an owned object or a pod template: a digest of what was rendered.
pub const REVISION: &str = "npu.openfuyao.com/revision";
/// Annotation on a DaemonSet: a digest of its pod template without the text of our scripts.
pub const SETTINGS: &str = "npu.openfuyao.com/settings";

/// Whether this is one of the device plugin's resources: chips, parts of chips, or AI cores.
pub fn is_npu_resource(name: &str) -> bool {
    name.starts_with("huawei.com/Ascend") || name.starts_with("huawei.com/npu")
}
