//! NPUClusterPolicy, in openFuyao's schema.

pub mod keys;
pub mod node;
pub mod parts;
pub mod pod;
pub mod quarantine;
pub mod sections;
pub mod status;
pub mod upgrade;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaProps, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
};
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{parts::Command, quarantine::Quarantine, sections::*, status::PolicyStatus};
use super::Crd;

/// The only name that a policy may have.
pub const POLICY_NAME: &str = "cluster";
/// Makes the device plugin split chips on demand.
pub const DYNAMIC_SPLIT_FLAG: &str = "-presetVirtualDevice=false";

#[derive(Clone, Debug, Default, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "npu.openfuyao.com",
    version = "v1",
    kind = "NPUClusterPolicy",
    root = "Policy",
    plural = "npuclusterpolicies",
    status = "PolicyStatus",
    doc = "The Ascend NPU stack of this cluster.",
    validation = Rule::new("self.metadata.name == 'cluster'")
        .message("a cluster has one NPUClusterPolicy, which must be named 'cluster'"),
    printcolumn = r#"{"name":"Status","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Nodes","type":"integer","jsonPath":".status.nodes.total"}"#,
    printcolumn = r#"{"name":"Ready","type":"integer","jsonPath":".status.nodes.ready"}"#,
    printcolumn = r#"{"name":"Unhealthy","type":"integer","jsonPath":".status.nodes.unhealthy"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(default, rename_all = "camelCase")]
pub struct PolicySpec {
    /// Stops every change to nodes and workloads, deletion included. Status is still reported.
    pub paused: bool,
    pub operator: Operator,
    pub daemonsets: DaemonSets,
    pub driver: Driver,
    pub oci_runtime: OciRuntime,
    pub device_plugin: DevicePlugin,
    pub trainer: Trainer,
    pub node_d: NodeD,
    pub volcano: Volcano,
    pub vccontroller: VolcanoController,
    pub vcscheduler: VolcanoScheduler,
    pub clusterd: ClusterD,
    /// resilience-controller has reached its end of life, and runs only if this section is present.
    pub rscontroller: Option<ResilienceController>,
    pub exporter: Exporter,
    pub mindiotft: MindIo,
    pub mindioacp: MindIoAcp,
    pub quarantine: Quarantine,
    pub vnpu: Unsupported,
    pub dra: Unsupported,
    pub infer_operator: Unsupported,
    pub rdma_device_plugin: Unsupported,
}

impl PolicySpec {
    /// Whether Volcano, ours or the user's, chooses each pod's chips.
    pub fn uses_volcano(&self) -> bool {
        self.volcano.flavor != Flavor::Mindcluster || self.vcscheduler.workload.basics.managed.0
    }

    /// Whether chips are split on demand. The plugin and the scheduler must agree on that, so it
    /// is off in both if either can't have it.
    pub fn splits_dynamically(&self) -> bool {
        let Command { command, args } = &self.device_plugin.workload.command_spec;
        let mut words = command.iter().chain(args).peekable();
        let plugin_can = words.peek().is_none() || words.any(|it| it.contains(DYNAMIC_SPLIT_FLAG));
        self.device_plugin.dynamic_split && self.uses_volcano() && plugin_can
    }

    /// The settings that are on and that headroom cannot carry out.
    pub fn unsupported(&self) -> Vec<&'static str> {
        [
            ("vnpu", self.vnpu.managed),
            ("dra", self.dra.managed),
            ("inferOperator", self.infer_operator.managed),
            ("rdmaDevicePlugin", self.rdma_device_plugin.managed),
            ("volcano.flavor: vnpu", self.volcano.flavor == Flavor::Vnpu),
            (
                "nodeD.containerSnapshot",
                self.node_d.container_snapshot.enabled,
            ),
            (
                "devicePlugin.dynamicSplit without Volcano, or with a commandSpec that lacks -presetVirtualDevice=false,",
                self.device_plugin.dynamic_split && !self.splits_dynamically(),
            ),
        ]
        .into_iter()
        .filter_map(|(name, on)| on.then_some(name))
        .collect()
    }
}

pub fn crd() -> Crd {
    let mut crd = Policy::crd();
    let roots = (crd.spec.versions.iter_mut())
        .filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
    for root in roots {
        tidy(root, true);
        // A policy may be a bare name.
        root.required = None;
        if let Some(spec) = root.properties.as_mut().and_then(|all| all.get_mut("spec")) {
            spec.default = serde_json::from_str("{}").ok();
        }
    }
    crd
}

/// Leaves only the defaults that say something, and drops Kubernetes' own descriptions from list
/// items, which would make the CRD too large for a client-side `kubectl apply`. Bounds
/// the integers of Kubernetes' own types, as the API server doesn't check their format.
fn tidy(schema: &mut JSONSchemaProps, describe: bool) {
    schema.default.take_if(|default| match &default.0 {
        Value::String(text) => text.is_empty(),
        other => !other.is_boolean() && !other.is_number(),
    });
    schema.description.take_if(|_| !describe);
    if schema.format.as_deref() == Some("int32") {
        schema.minimum.get_or_insert(i32::MIN.into());
        schema.maximum.get_or_insert(i32::MAX.into());
    }
    for property in schema
        .properties
        .iter_mut()
        .flat_map(|all| all.values_mut())
    {
        tidy(property, describe);
    }
    if let Some(JSONSchemaPropsOrArray::Schema(item)) = &mut schema.items {
        tidy(item, false);
    }
    if let Some(JSONSchemaPropsOrBool::Schema(value)) = &mut schema.additional_properties {
        tidy(value, false);
    }
}
