//! The components, and the data in `components/` that defines them.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::npu::keys::GATE_PREFIX;

macro_rules! components {
    ($($variant:ident $directory:literal $name:literal,)*) => {
        /// In upstream's order, which is also the order in which they start on a node.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Component {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Component {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Its name in the policy's status.
            pub fn path(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!("/var/lib/npu-operator/components/", $directory, $name),)*
                }
            }

            fn source(self) -> &'static str {
                match self { $(Self::$variant => include_str!(concat!("components/", $name, ".yaml")),)* }
            }
        }
    };
}

components! {
    Driver "" "driver",
    Runtime "" "oci-runtime",
    DevicePlugin "" "device-plugin",
    Trainer "" "trainer",
    NodeD "" "noded",
    VolcanoController "volcano/" "volcano-controller",
    VolcanoScheduler "volcano/" "volcano-scheduler",
    ClusterD "" "clusterd",
    Resilience "" "resilience-controller",
    Exporter "" "npu-exporter",
    MindIoTft "mindio/" "mindiotft",
    MindIoAcp "mindio/" "mindioacp",
    Installer "" "driver-upgrade",
    PackageCheck "" "driver-check",
}

impl Component {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.name() == name)
    }

    /// Whether it is a DaemonSet rather than a Deployment.
    pub fn is_per_node(self) -> bool {
        use Component::*;
        !matches!(
            self,
            Trainer | VolcanoController | VolcanoScheduler | ClusterD | Resilience
        )
    }

    /// Whether it only runs for an upgrade. Such a one has no entry in the policy's status.
    pub fn is_upgrade_helper(self) -> bool {
        matches!(self, Self::Installer | Self::PackageCheck)
    }

    /// Whether jobs depend on it, so that the operator, and not its DaemonSet, replaces its pods.
    pub fn is_essential(self) -> bool {
        matches!(self, Self::Driver | Self::Runtime | Self::DevicePlugin)
    }

    /// The node label that its DaemonSet selects on.
    pub fn gate(self) -> String {
        format!("{GATE_PREFIX}{self}")
    }
}

impl fmt::Display for Component {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// A component's file in `components/`.
///
/// In a command, `@name` stands for the script `scripts/name.sh`, and `@host` runs the rest of
/// the command in the host's namespaces.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Definition {
    /// Of the workload and its ServiceAccount.
    pub name: String,
    /// The operator's NPU namespace if absent.
    pub namespace: Option<String>,
    pub pod_labels: BTreeMap<String, String>,
    pub images: BTreeMap<ImageRole, String>,
    pub log_file: Option<String>,
    /// How Huawei's manifest starts it. Only MindCluster's own programs have one.
    pub shell: Option<Vec<String>>,
    /// Whether it looks up its node's containerd socket.
    #[serde(default)]
    pub needs_socket: bool,
    #[serde(default)]
    pub host_paths: Vec<HostPath>,
    #[serde(default)]
    pub pod: Map<String, Value>,
    /// These get the main container's environment, mounts and security context.
    #[serde(default)]
    pub init_containers: Vec<InitContainer>,
    pub container: Value,
    #[serde(default)]
    pub rules: Vec<Value>,
    #[serde(default)]
    pub objects: Vec<Value>,
    #[serde(default)]
    pub crds: Vec<SharedCrd>,
    pub volcano112: Option<Additions>,
}

/// What a component needs with Volcano 1.12, on top of the rest of its definition.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Additions {
    /// Replaces the main image.
    pub image: String,
    pub args: Vec<String>,
    pub env: Vec<Value>,
    pub rules: Vec<Value>,
    pub crds: Vec<SharedCrd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ImageRole {
    Main,
    Init,
    Config,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InitContainer {
    pub name: String,
    pub image: ImageRole,
    /// The image's entrypoint if empty.
    #[serde(default)]
    pub command: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct HostPath {
    pub name: String,
    pub path: String,
    /// The same as `path` if absent.
    pub mount_path: Option<String>,
    pub r#type: Option<String>,
    pub read_only: bool,
    /// Handed to the container's user before it starts.
    pub owned: bool,
}

/// A CRD that a component needs, and that the policy never owns.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SharedCrd {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub short_names: Vec<String>,
    pub cluster_scoped: bool,
    /// Whether it has the status subresource.
    pub status: bool,
    /// The JSON path of its Status column.
    pub phase: Option<String>,
}

impl SharedCrd {
    pub fn name(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }
}

/// The definition of every component.
pub struct Catalog(Vec<(Component, Definition)>);

impl Catalog {
    pub fn load() -> anyhow::Result<Self> {
        let parse = |component: &Component| {
            let parsed = serde_saphyr::from_str(component.source());
            let failed = |error| anyhow::anyhow!("the definition of {component}: {error}");
            Ok((*component, parsed.map_err(failed)?))
        };
        (Component::ALL.iter().map(parse))
            .collect::<anyhow::Result<_>>()
            .map(Self)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Component, &Definition)> {
        self.0.iter().map(|(component, it)| (*component, it))
    }
}
