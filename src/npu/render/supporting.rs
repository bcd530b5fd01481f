//! The objects that a component needs beside its workload.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::volcano;
use crate::{
    api::npu::{PolicySpec, keys},
    npu::{
        component::{Additions, Component, Definition, SharedCrd},
        object::{SERVICE_MONITOR, text},
    },
};

const RBAC: &str = "rbac.authorization.k8s.io";

/// Returns a component's ServiceAccount, Services, ConfigMaps and the like.
pub fn namespaced(
    definition: &Definition,
    component: Component,
    spec: &PolicySpec,
    sockets: &BTreeMap<String, String>,
    template: &Value,
) -> Vec<Value> {
    let name = &definition.name;
    let config_map = |name, data| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data});
    let mut objects =
        vec![json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})];
    objects.extend(definition.objects.iter().cloned());
    if definition.needs_socket {
        let lines = sockets.iter();
        let lines: String = lines
            .map(|(node, socket)| format!("{node} {socket}\n"))
            .collect();
        objects.push(config_map(
            format!("{name}-sockets"),
            json!({"sockets": lines}),
        ));
    }
    if component == Component::VolcanoScheduler {
        let configuration = volcano::configuration(
            &spec.vcscheduler.scheduler_config_map,
            text(&template["spec"]["containers"][0]["image"]),
            text(&template["spec"]["nodeSelector"][keys::ARCHITECTURE]),
        );
        let off = [
            (!spec.clusterd.workload.basics.managed.0).then_some("useClusterInfoManager"),
            spec.splits_dynamically().then_some("presetVirtualDevice"),
        ];
        let off: Vec<_> = off.into_iter().flatten().collect();
        let data = json!({"volcano-scheduler.conf": volcano::turn_off(&off, configuration)});
        objects.push(config_map(format!("{name}-configmap"), data));
    }
    if component == Component::Exporter && spec.exporter.service_monitor.enabled {
        objects.push(json!({
            "apiVersion": "monitoring.coreos.com/v1",
            "kind": SERVICE_MONITOR,
            "metadata": {"name": name},
            "spec": {
                "selector": {"matchLabels": definition.pod_labels},
                "endpoints": [{
                    "port": "http",
                    // Keeps the namespace of the pod that has a chip, and not the exporter's.
                    "honorLabels": true,
                    "relabelings": [
                        {"action": "replace", "sourceLabels": ["__meta_kubernetes_pod_node_name"], "targetLabel": "node"},
                        {"action": "replace", "replacement": "local", "targetLabel": "cluster"},
                    ],
                }],
            },
        }));
    }
    objects
}

/// Returns a component's RuntimeClass, or its ClusterRole and binding.
pub fn cluster_scoped(
    definition: &Definition,
    component: Component,
    spec: &PolicySpec,
    additions: Option<&Additions>,
    namespace: &str,
) -> Vec<Value> {
    if component == Component::Runtime {
        let name = spec.operator.runtime_class();
        let metadata = json!({"name": name});
        return vec![
            json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": metadata, "handler": name}),
        ];
    }
    if definition.rules.is_empty() {
        return Vec::new();
    }
    let (version, name) = (format!("{RBAC}/v1"), format!("headroom-npu-{component}"));
    let added = additions.iter().flat_map(|it| &it.rules);
    let rules: Vec<_> = definition.rules.iter().chain(added).collect();
    let account =
        json!({"kind": "ServiceAccount", "name": definition.name, "namespace": namespace});
    vec![
        json!({"apiVersion": version, "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules}),
        json!({
            "apiVersion": version,
            "kind": "ClusterRoleBinding",
            "metadata": {"name": name},
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
            "subjects": [account],
        }),
    ]
}

/// Returns a CRD with an open schema, which leaves validation to the component that reads it.
pub fn crd(shared: &SharedCrd) -> Value {
    let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
    let phase = (shared.phase.iter())
        .map(|path| json!({"name": "Status", "type": "string", "jsonPath": path}));
    json!({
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
    })
}
