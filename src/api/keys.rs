//! Names that users and other programs rely on.

pub const FIELD_MANAGER: &str = "headroom";

/// Whole millicores.
pub const BE_CPU: &str = "kubernetes.io/be-cpu";
/// Bytes.
pub const BE_MEMORY: &str = "kubernetes.io/be-memory";

/// Pod annotation: `HLS`, `LS`, `BE` or `none`.
pub const QOS_LEVEL: &str = "openfuyao.com/qos-level";
/// Pod annotation: the ColocationProfile that gave the level.
pub const PROFILE: &str = "colocation.openfuyao.com/profile";
/// Pod annotation: why a ColocationProfile that selects the pod gave it no level.
pub const PROFILE_SKIPPED: &str = "colocation.openfuyao.com/profile-skipped";

/// Pod annotation: a BE pod's be-* amounts, with the pod-level ones that its spec can't hold.
pub const RECORD: &str = "openfuyao.com/extender-resource-cfg";

/// The scheduling gate behind which a BE pod waits for room.
pub const GATE: &str = "colocation.openfuyao.com/room";
/// Pod annotation: why it waits behind the gate.
pub const WAITING: &str = "colocation.openfuyao.com/waiting";
/// Pod annotation: the node in whose offer the gate's lifting counted on room.
pub const RELEASED_FOR: &str = "colocation.openfuyao.com/released-for";
/// Pod annotation: `native` makes a pod BE only if there is room when it is created.
pub const FALLBACK: &str = "colocation.openfuyao.com/fallback";
/// Pod annotation: why such a pod stayed native.
pub const FELL_BACK: &str = "colocation.openfuyao.com/fell-back";
/// Pod annotation: names the promise of room on which such a pod became BE.
pub const PROMISE: &str = "colocation.openfuyao.com/promise";
/// Namespace annotation: its weight in the fair share.
pub const WEIGHT: &str = "colocation.openfuyao.com/weight";

/// Node label: `"true"` asks for offers.
pub const COLOCATION_LABEL: &str = "node.openfuyao.com/colocation";
/// Node label, `"true"`, that keeps the agent on a node until its last BE pod has gone.
pub const AGENT_LABEL: &str = "colocation.openfuyao.com/agent";
/// Node annotation, the emergency stop: `paused` or `drain`.
pub const STOP_ANNOTATION: &str = "colocation.openfuyao.com/stop";

pub const DEFAULT_NAMESPACE: &str = "openfuyao-colocation";
/// The operator's Service and its Lease.
pub const MANAGER: &str = "colocation-manager";
/// A dry run must not keep the real manager from its Lease.
pub const DRY_RUN_LEASE: &str = "colocation-manager-dry-run";
/// The Lease on which the replicas note their promises of room.
pub const PROMISES_LEASE: &str = "headroom-promises";
/// The ConfigMap with each namespace's account.
pub const ACCOUNTS_CONFIG_MAP: &str = "headroom-namespaces";
pub const AGENT_SERVICE_ACCOUNT: &str = "headroom-agent";

/// The ConfigMap whose [`CA_KEY`] holds the authorities that sign the operator's certificate.
pub const CA_CONFIG_MAP: &str = "headroom-ca";
pub const CA_KEY: &str = "ca.crt";
pub const TLS_SECRET: &str = "headroom-tls";
