//! The objects that a policy asks for. Pure, so `headroom render` prints what the operator applies.

mod command;
mod pod;
mod revision;
mod settings;
mod supporting;
#[cfg(test)]
mod tests;
mod volcano;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::core::v1::Toleration;
use serde_json::{Value, json};

use self::{pod::Pod, settings::Settings};
use super::{
    component::{Additions, Catalog, Component, Definition},
    defaults::Choices,
    object::{Key, digest, items, text},
};
use crate::api::npu::{PolicySpec, keys, parts::Placement, sections::VolcanoVersion};

/// What rendering needs to know of the cluster.
#[derive(Clone, Debug, Default)]
pub struct ClusterFacts {
    pub namespace: String,
    /// Of the nodes where Volcano's scheduler can run, as in `kubernetes.io/arch`.
    pub architecture: String,
    /// By node, for those whose socket isn't in the usual place.
    pub sockets: BTreeMap<String, String>,
    /// Keeps the installer even though the policy no longer asks for it.
    pub is_installing: bool,
    pub choices: Choices,
    /// The objects in the cluster that have our label.
    pub labelled: BTreeMap<Key, Arc<Value>>,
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

    /// The image of its main container.
    pub fn image(&self) -> &str {
        text(&self.workload["spec"]["template"]["spec"]["containers"][0]["image"])
    }

    pub fn images(&self) -> impl Iterator<Item = &str> {
        let pod = &self.workload["spec"]["template"]["spec"];
        (items(&pod["initContainers"]).iter())
            .chain(items(&pod["containers"]))
            .map(|container| text(&container["image"]))
    }
}

/// Returns the managed components, in the order in which they start.
pub fn render(catalog: &Catalog, spec: &PolicySpec, cluster: &ClusterFacts) -> Vec<Rendered> {
    let upgrades = spec.driver.upgrade_policy.auto_upgrade && spec.driver.basics.managed.0;
    let render = |(component, definition): (Component, &Definition)| {
        let settings = Settings::of(component, spec, cluster.choices);
        let is_needed = match component {
            Component::Installer => upgrades || cluster.is_installing,
            Component::PackageCheck => upgrades,
            _ => true,
        };
        (settings.is_managed() && is_needed).then(|| {
            let namespace = definition.namespace.as_ref().unwrap_or(&cluster.namespace);
            Renderer {
                component,
                definition,
                additions: (definition.volcano112.as_ref())
                    .filter(|_| cluster.choices.volcano == Some(VolcanoVersion::V1_12)),
                settings,
                spec,
                cluster,
                namespace,
            }
            .render()
        })
    };
    catalog.iter().filter_map(render).collect()
}

/// Returns each namespace and CRD of `stack`, once.
pub fn shared(stack: &[Rendered]) -> Vec<&Value> {
    let mut seen = BTreeSet::new();
    (stack.iter().flat_map(|it| &it.shared))
        .filter(|object| seen.insert(text(&object["metadata"]["name"])))
        .collect()
}

struct Renderer<'a> {
    component: Component,
    definition: &'a Definition,
    additions: Option<&'a Additions>,
    settings: Settings,
    spec: &'a PolicySpec,
    cluster: &'a ClusterFacts,
    namespace: &'a str,
}

impl Renderer<'_> {
    fn render(&self) -> Rendered {
        let placement = self.placement();
        let mut template = self.template(&placement);
        drop_empty(&mut template);
        let deployed = self.cluster.labelled.get(&Key {
            api_version: "apps/v1".into(),
            kind: "DaemonSet".into(),
            namespace: self.namespace.into(),
            name: self.definition.name.clone(),
        });
        let revision = (deployed.filter(|_| self.is_rolled_by_operator()))
            .and_then(|it| revision::inherited(&template, it))
            .unwrap_or_else(|| digest(&template));
        let settings = revision::settings_digest(&template);
        let namespaced = supporting::namespaced(
            self.definition,
            self.component,
            self.spec,
            &self.cluster.sockets,
            &template,
        )
        .into_iter();
        let supporting = (namespaced.map(|it| self.in_namespace(it)))
            .chain(supporting::cluster_scoped(
                self.definition,
                self.component,
                self.spec,
                self.additions,
                self.namespace,
            ))
            .map(|it| self.labelled(it))
            .collect();
        template["metadata"]["annotations"][keys::REVISION] = json!(revision);
        // No part of the revision, as a pod that already runs doesn't need it.
        if self.spec.quarantine.enabled
            && self.component.is_per_node()
            && !self.component.is_upgrade_helper()
            && let Some(tolerations) = template["spec"]["tolerations"].as_array_mut()
        {
            tolerations.push(json!({"key": keys::QUARANTINE_TAINT, "operator": "Exists"}));
        }
        let mut workload = self.workload(template);
        if self.is_rolled_by_operator() {
            workload["metadata"]["annotations"][keys::SETTINGS] = json!(settings);
        }
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {
            "name": self.namespace,
            // Every component mounts host paths.
            "labels": {"pod-security.kubernetes.io/enforce": "privileged"},
        }});
        let added = self.additions.iter().flat_map(|it| &it.crds);
        let crds = self
            .definition
            .crds
            .iter()
            .chain(added)
            .map(supporting::crd);
        Rendered {
            component: self.component,
            namespace: self.namespace.into(),
            placement,
            revision,
            supporting,
            workload: self.labelled(self.in_namespace(workload)),
            shared: [namespace]
                .into_iter()
                .chain(crds)
                .map(|mut it| {
                    drop_empty(&mut it);
                    it
                })
                .collect(),
        }
    }

    /// Whether its DaemonSet leaves outdated pods for the operator to remove.
    fn is_rolled_by_operator(&self) -> bool {
        self.component.is_essential() || self.component == Component::Installer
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
            selector.insert(keys::ARCHITECTURE.into(), self.cluster.architecture.clone());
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
            definition: self.definition,
            additions: self.additions,
            settings: &self.settings,
            privileged,
        }
        .spec();
        if !self.component.is_upgrade_helper() {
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
        json_patch::merge(&mut metadata["labels"], &json!(self.definition.pod_labels));
        metadata
    }

    fn workload(&self, template: Value) -> Value {
        let mut metadata = self.metadata();
        metadata["name"] = json!(self.definition.name);
        let mut spec =
            json!({"selector": {"matchLabels": self.definition.pod_labels}, "template": template});
        let kind = if self.component.is_per_node() {
            // A share, so that one broken node doesn't stop a rollout.
            spec["updateStrategy"] = json!({
                "type": if self.is_rolled_by_operator() { "OnDelete" } else { "RollingUpdate" },
                "rollingUpdate": {"maxUnavailable": if self.component == Component::PackageCheck { "100%" } else { "25%" }},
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
