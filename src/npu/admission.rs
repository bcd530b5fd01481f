//! Fills in what a pod that only asks for chips needs in order to get them. It refuses no pod.

use std::{collections::BTreeMap, convert::Infallible, future::ready};

use k8s_openapi::api::node::v1::RuntimeClass;
use kube::{Api, core::PartialObjectMeta, runtime::watcher::Config};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    api::npu::{POLICY_NAME, Policy, keys},
    runtime::{
        cache::Cache,
        cluster::Cluster,
        controller::start_controller,
        watch::Watch,
        webhook::{Admitted, Configuration, Review, Webhooks, pointer},
    },
};

pub const WEBHOOK_CONFIGURATION: &str = "headroom-npu";
const PATH: &str = "/npu";
/// The API server has put this in before any webhook sees a pod that names no scheduler.
const DEFAULT_SCHEDULER: &str = "default-scheduler";
const WHOLE_910: &str = "huawei.com/Ascend910";
/// With one of these, Volcano's NPU plugin doesn't go by `accelerator-type`.
const TOPOLOGY_ANNOTATIONS: [&str; 2] = ["huawei.com/schedule_policy", "sp-block"];

/// What the policy needs of an NPU pod.
#[derive(Debug, PartialEq)]
struct Needs {
    volcano: bool,
    runtime_class: Option<String>,
    accelerator_types: Vec<String>,
}

impl From<&Policy> for Needs {
    fn from(policy: &Policy) -> Self {
        let spec = &policy.spec;
        Self {
            volcano: spec.uses_volcano(),
            runtime_class: spec
                .oci_runtime
                .basics
                .managed
                .0
                .then(|| spec.operator.runtime_class().into()),
            accelerator_types: policy
                .status
                .iter()
                .flat_map(|it| it.accelerator_types.clone())
                .collect(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pod {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    annotations: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    scheduler_name: String,
    runtime_class_name: Option<String>,
    node_name: String,
    node_selector: BTreeMap<String, String>,
    affinity: Value,
    init_containers: Vec<Container>,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    resources: Resources,
}

/// A pod can't request an extended resource without a limit.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    limits: BTreeMap<String, String>,
}

/// Adds the route, and returns the configuration that calls it. Every replica serves it.
pub fn serve(cluster: &Cluster, routes: &Webhooks) -> Configuration {
    let (policies, classes) = (Cache::<Needs>::default(), Cache::<()>::default());
    let named = Config::default().fields(&format!("metadata.name={POLICY_NAME}"));
    start_controller(
        cluster,
        Watch::new(&cluster.client, Api::all, named),
        policies.index(|it: &Policy| Ok(Some(it.into()))),
    );
    let watch =
        Watch::<PartialObjectMeta<RuntimeClass>>::new(&cluster.client, Api::all, Config::default());
    start_controller(
        cluster,
        watch,
        classes.index(|_: &PartialObjectMeta<RuntimeClass>| Ok(Some(()))),
    );
    routes.route(PATH, move |review: Review<Pod>| {
        let needs = policies.rows().pop().filter(|_| review.old_pod.is_none());
        let admitted =
            needs.map(|it| complete(&review.pod, &it.value, |class| classes.get(class).is_some()));
        ready(Ok::<_, Infallible>(admitted.unwrap_or_default()))
    });
    Configuration::mutating(WEBHOOK_CONFIGURATION, PATH)
}

fn complete(pod: &Pod, needs: &Needs, class_exists: impl Fn(&str) -> bool) -> Admitted {
    let (spec, mut admitted) = (&pod.spec, Admitted::default());
    let limits = || {
        spec.init_containers
            .iter()
            .chain(&spec.containers)
            .flat_map(|it| &it.resources.limits)
    };
    let resources = || {
        limits()
            .filter(|(_, amount)| *amount != "0")
            .map(|(name, _)| name.as_str())
    };
    if !resources().any(keys::is_npu_resource) {
        return admitted;
    }
    match &needs.runtime_class {
        Some(_) if spec.runtime_class_name.is_some() => {}
        Some(class) if class_exists(class) => admitted.patch.set(pointer!["spec", "runtimeClassName"], class.as_str()),
        // The API server refuses a pod that names a class which isn't there.
        Some(class) => admitted.warnings.push(format!(
            "the RuntimeClass {class} does not exist yet, so this pod will get no NPU device: create it again once the NPUClusterPolicy is Ready"
        )),
        None => {}
    }
    let has_default_scheduler = ["", DEFAULT_SCHEDULER].contains(&spec.scheduler_name.as_str());
    if !needs.volcano
        || !spec.node_name.is_empty()
        || !has_default_scheduler && spec.scheduler_name != "volcano"
    {
        return admitted;
    }
    if has_default_scheduler {
        admitted
            .patch
            .set(pointer!["spec", "schedulerName"], "volcano");
    }
    if resources().any(|it| it == WHOLE_910)
        && let Some(kind) = accelerator_type(pod, &needs.accelerator_types)
    {
        let mut selector = json!(spec.node_selector);
        selector[keys::ACCELERATOR_TYPE] = json!(kind);
        admitted
            .patch
            .set(pointer!["spec", "nodeSelector"], selector);
    }
    admitted
}

/// Returns the kind of server to select for a pod that selects none. Volcano's NPU plugin takes
/// such a pod to be for a `module`, and refuses the nodes of every other kind.
fn accelerator_type<'a>(pod: &Pod, kinds: &'a [String]) -> Option<&'a str> {
    let spec = &pod.spec;
    let has_chosen = spec.node_selector.contains_key(keys::ACCELERATOR_TYPE)
        || TOPOLOGY_ANNOTATIONS
            .iter()
            .any(|key| pod.metadata.annotations.contains_key(*key));
    // Among several kinds, ours could rule out the very nodes that the pod selects.
    let selects_nodes = !spec.node_selector.is_empty() || !spec.affinity["nodeAffinity"].is_null();
    let kind = kinds.first().filter(|it| *it != "module")?;
    (!has_chosen && (kinds.len() == 1 || !selects_nodes)).then_some(kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_of_server_is_selected_only_where_it_rules_out_nothing_that_the_pod_wants() {
        let (one, two) = (
            &["module-910b-8"][..],
            &["module-a3-16", "module-910b-8"][..],
        );
        let selecting = |key: &str| json!({"spec": {"nodeSelector": {key: "x"}}});
        for (pod, kinds, expected) in [
            (json!({}), one, Some("module-910b-8")),
            (json!({}), two, Some("module-a3-16")),
            (json!({}), &["module"], None),
            (json!({}), &[], None),
            (selecting("pool"), one, Some("module-910b-8")),
            (selecting("pool"), two, None),
            (
                json!({"spec": {"affinity": {"nodeAffinity": {}}}}),
                two,
                None,
            ),
            (selecting("accelerator-type"), one, None),
            (
                json!({"metadata": {"annotations": {"huawei.com/schedule_policy": "chip8-node8"}}}),
                one,
                None,
            ),
        ] {
            let kinds: Vec<_> = kinds.iter().map(|it| it.to_string()).collect();
            let parsed = serde_json::from_value(pod.clone()).unwrap();
            assert_eq!(
                accelerator_type(&parsed, &kinds),
                expected,
                "{pod} {kinds:?}"
            );
        }
    }
}
