//! The objects that a policy asks for. Pure, so `headroom render` prints what the operator applies.

mod command;
mod pod;
mod settings;
#[cfg(test)]
mod tests;
mod volcano;

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Toleration;
use serde_json::{Value, json};

use self::{pod::Pod, settings::Settings};
use super::{
    component::{Catalog, Component, Description, SharedCrd},
    object::{SERVICE_MONITOR, digest, items, text},
};
use crate::api::npu::{PolicySpec, keys, parts::Placement};

/// The volume that tells a pod its node's containerd socket.
const SOCKETS: &str = "npu-runtime-sockets";
pub const ARCHITECTURE_LABEL: &str = "kubernetes.io/arch";
const RBAC: &str = "rbac.authorization.k8s.io";

/// What rendering needs to know of the cluster.
#[derive(Clone, Debug, Default)]
pub struct AdmissionCache {
    pub namespace: String,
    /// Of the nodes where Volcano's scheduler can run, as in `kubernetes.io/arch`.
    pub architecture: String,
    /// By node, for those whose socket isn't in the usual place.
    pub sockets: BTreeMap<String, String>,
    /// Keeps the installer even though the policy no longer asks for it.
    pub is_installing: bool,
}

/// A managed component.
#[derive(Debug)]
pub struct Rendered {
    pub component: Component,
    pub namespace: String,
    /// Where it runs, apart from its gate.
    pub placement: Placement,
    /// Of the pod template.
    pub revision: String,
    pub supporting: Vec<Value>,
    pub workload: Value,
    /// Its namespace and CRDs, which it needs but never owns.
    pub shared: Vec<Value>,
}

impl Rendered {
    pub fn owned(&self) -> impl Iterator<Item = &Value> {
        self.supporting.iter().chain([&self.workload])
    }

    pub fn images(&self) -> impl Iterator<Item = &str> {
        let pod = &self.workload["spec"]["template"]["spec"];
        (items(&pod["initContainers"]).iter())
            .chain(items(&pod["containers"]))
            .map(|container| text(&container["image"]))
    }
}

pub fn render(catalog: &Catalog, spec: &PolicySpec, around: &AdmissionCache) -> Vec<Rendered> {
    let upgrades = spec.driver.upgrade_policy.auto_upgrade && spec.driver.basics.managed.0;
    let render = |(component, description): (Component, &Description)| {
        let settings = Settings::of(component, spec);
        let is_needed = component != Component::Installer || upgrades || around.is_installing;
        (settings.is_managed() && is_needed).then(|| {
            let namespace = description.namespace.as_ref().unwrap_or(&around.namespace);
            Renderer {
                component,
                description,
                settings,
                spec,
                around,
                namespace,
            }
            .render()
        })
    };
    catalog.iter().filter_map(render).collect()
}

/// Each namespace and CRD of `stack`, once.
pub fn shared(stack: &[Rendered]) -> Vec<&Value> {
    let mut seen = BTreeSet::new();
    (stack.iter().flat_map(|it| &it.shared))
        .filter(|object| seen.insert(text(&object["metadata"]["name"])))
        .collect()
}

struct Renderer<'a> {
    component: Component,
    description: &'a Description,
    settings: Settings,
    spec: &'a PolicySpec,
    around: &'a AdmissionCache,
    namespace: &'a str,
}

impl Renderer<'_> {
    fn render(&self) -> Rendered {
        let placement = self.placement();
        let mut template = self.template(&placement);
        drop_empty(&mut template);
        let revision = digest(&template);
        let namespaced = self.namespaced(&template).into_iter();
        let supporting = (namespaced.map(|it| self.in_namespace(it)))
            .chain(self.cluster_scoped())
            .map(|it| self.labelled(it))
            .collect();
        template["metadata"]["annotations"][keys::REVISION] = json!(revision);
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {
            "name": self.namespace,
            // Every component mounts host paths.
            "labels": {"pod-security.kubernetes.io/enforce": "privileged"},
        }});
        let crds = self.description.crds.iter().map(crd);
        Rendered {
            component: self.component,
            namespace: self.namespace.into(),
            placement,
            revision,
            supporting,
            workload: self.labelled(self.in_namespace(self.workload(template))),
            shared: [namespace].into_iter().chain(crds).collect(),
        }
    }

    fn placement(&self) -> Placement {
        let mut placement = Placement::default();
        let selector = &mut placement.node_selector;
        let tolerated: &[&str] = if self.component.is_per_node() {
            &[
                "CriticalAddonsOnly",
                "huawei.com/Ascend910",
                "huawei.com/Ascend310P",
                "huawei.com/Ascend310",
                "device-plugin",
            ]
        } else {
            selector.insert(keys::MASTER_SELECTOR.into(), keys::MASTER.into());
            &[
                "node-role.kubernetes.io/control-plane",
                "node-role.kubernetes.io/master",
            ]
        };
        if self.component == Component::VolcanoScheduler {
            // Its configuration names a plugin that is built for one architecture.
            selector.insert(ARCHITECTURE_LABEL.into(), self.around.architecture.clone());
        }
        let tolerate = |key: &&str| Toleration {
            key: Some((*key).into()),
            operator: Some("Exists".into()),
            ..Toleration::default()
        };
        placement.tolerations = tolerated.iter().map(tolerate).collect();
        let common = (self.component.is_per_node()).then_some(&self.spec.daemonsets.placement);
        for wanted in common
            .into_iter()
            .chain([&self.settings.workload.basics.placement])
        {
            placement.node_selector.extend(wanted.node_selector.clone());
            placement.tolerations.extend(wanted.tolerations.clone());
        }
        placement
    }

    fn template(&self, placement: &Placement) -> Value {
        let privileged = self.component.is_per_node();
        let mut pod = Pod {
            description: self.description,
            settings: &self.settings,
            privileged,
        }
        .spec();
        if self.component != Component::Installer {
            pod["nodeSelector"] = json!(placement.node_selector);
            pod["tolerations"] = json!(placement.tolerations);
        }
        let mut metadata = self.metadata();
        if self.component.is_per_node() {
            pod["nodeSelector"][self.component.gate()] = json!(keys::GATE_OPEN);
            metadata["labels"][keys::COMPONENT] = json!(self.component);
        }
        json!({"metadata": metadata, "spec": pod})
    }

    fn metadata(&self) -> Value {
        let common = &self.spec.daemonsets;
        let mut metadata = match self.component.is_per_node() {
            true => json!({"labels": common.labels, "annotations": common.annotations}),
            false => json!({}),
        };
        json_patch::merge(&mut metadata["labels"], &json!(self.description.pod_labels));
        metadata
    }

    fn workload(&self, template: Value) -> Value {
        let mut metadata = self.metadata();
        metadata["name"] = json!(self.description.name);
        let mut spec =
            json!({"selector": {"matchLabels": self.description.pod_labels}, "template": template});
        let is_ours_to_roll = self.component == Component::Installer
            || self.component.follows_upgrade_policy()
                && self.spec.driver.upgrade_policy.auto_upgrade;
        let kind = if self.component.is_per_node() {
            // A share, so that one broken node doesn't stop a rollout.
            spec["updateStrategy"] = json!({
                "type": if is_ours_to_roll { "OnDelete" } else { "RollingUpdate" },
                "rollingUpdate": {"maxUnavailable": "25%"},
            });
            "DaemonSet"
        } else {
            spec["replicas"] = json!(1);
            // None of them elects a leader, so two must never run at once.
            spec["strategy"] = json!({
                "type": "RollingUpdate",
                "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1},
            });
            "Deployment"
        };
        json!({"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec})
    }

    fn namespaced(&self, template: &Value) -> Vec<Value> {
        let name = &self.description.name;
        let config_map = |name, data| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data});
        let mut objects =
            vec![json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})];
        objects.extend(self.description.objects.iter().cloned());
        if self.description.needs_socket {
            let lines = self.around.sockets.iter();
            let lines: String = lines
                .map(|(node, socket)| format!("{node} {socket}\n"))
                .collect();
            objects.push(config_map(
                format!("{name}-sockets"),
                json!({"sockets": lines}),
            ));
        }
        if self.component == Component::VolcanoScheduler {
            let configuration = volcano::configuration(
                &self.spec.vcscheduler.scheduler_config_map,
                text(&template["spec"]["containers"][0]["image"]),
                text(&template["spec"]["nodeSelector"][ARCHITECTURE_LABEL]),
            );
            let data = json!({"volcano-scheduler.conf": configuration});
            objects.push(config_map(format!("{name}-configmap"), data));
        }
        if self.component == Component::Exporter && self.spec.exporter.service_monitor.enabled {
            objects.push(json!({
                "apiVersion": "monitoring.coreos.com/v1",
                "kind": SERVICE_MONITOR,
                "metadata": {"name": name},
                "spec": {
                    "selector": {"matchLabels": self.description.pod_labels},
                    "endpoints": [{"port": "http"}],
                },
            }));
        }
        objects
    }

    fn cluster_scoped(&self) -> Vec<Value> {
        if self.component == Component::Runtime {
            let name = self.spec.operator.runtime_class();
            let metadata = json!({"name": name});
            return vec![
                json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": metadata, "handler": name}),
            ];
        }
        if self.description.rules.is_empty() {
            return Vec::new();
        }
        let (version, name) = (
            format!("{RBAC}/v1"),
            format!("headroom-npu-{}", self.component),
        );
        let account = json!({"kind": "ServiceAccount", "name": self.description.name, "namespace": self.namespace});
        vec![
            json!({"apiVersion": version, "kind": "ClusterRole", "metadata": {"name": name}, "rules": self.description.rules}),
            json!({
                "apiVersion": version,
                "kind": "ClusterRoleBinding",
                "metadata": {"name": name},
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
                "subjects": [account],
            }),
        ]
    }

    fn in_namespace(&self, mut object: Value) -> Value {
        object["metadata"]["namespace"] = json!(self.namespace);
        object
    }

    fn labelled(&self, mut object: Value) -> Value {
        object["metadata"]["labels"][keys::COMPONENT] = json!(self.component);
        drop_empty(&mut object);
        object
    }
}

/// Its schema is open: the component that it comes with is the one to validate it.
fn crd(shared: &SharedCrd) -> Value {
    let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
    let phase = (shared.phase.iter())
        .map(|path| json!({"name": "Status", "type": "string", "jsonPath": path}));
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": shared.name()},
        "spec": {
            "group": shared.group,
            "scope": if shared.cluster_scoped { "Cluster" } else { "Namespaced" },
            "names": {"kind": shared.kind, "plural": shared.plural, "shortNames": shared.short_names},
            "versions": [{
                "name": shared.version,
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
                "subresources": shared.status.then(|| json!({"status": {}})),
                "additionalPrinterColumns": phase.chain([age]).collect::<Value>(),
            }],
        },
    });
    drop_empty(&mut crd);
    crd
}

/// Drops nulls and empty lists. An empty map stays, as `emptyDir: {}` means something.
fn drop_empty(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_empty(field);
            !field.is_null() && field.as_array().is_none_or(|list| !list.is_empty())
        }),
        Value::Array(list) => list.iter_mut().for_each(drop_empty),
        _ => {}
    }
}
