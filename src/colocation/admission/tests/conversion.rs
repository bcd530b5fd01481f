use serde_json::{Value, json};

use super::{Cluster, RECORD, admit, container, decide, parsed, pod, record_of};
use crate::api::keys::{BE_CPU, BE_MEMORY};

fn converted(spec: Value) -> Value {
    admit(&pod("BE", spec)).unwrap()
}

#[test]
fn every_kind_of_container_is_converted() {
    let mut sidecar = container("proxy", json!({}), json!({"cpu": "1500m"}));
    sidecar["restartPolicy"] = "Always".into();
    let requests = json!({"cpu": "2", "memory": "128M", "huawei.com/Ascend910": "1"});
    let pod = converted(json!({
        "initContainers": [container("fetch", json!({"memory": "107374182400m"}), json!(null)), sidecar],
        "containers": [container("app", requests, json!({"memory": "1Gi"})), {"name": "bare"}],
    }));
    let zeros = json!({"cpu": "0", "memory": "0"});
    assert_eq!(
        pod["spec"]["containers"],
        json!([
            container(
                "app",
                json!({"cpu": "0", "memory": "0", BE_CPU: "2k", BE_MEMORY: "128M", "huawei.com/Ascend910": "1"}),
                json!({"cpu": "0", "memory": "0", BE_MEMORY: "1Gi"}),
            ),
            container("bare", zeros.clone(), zeros),
        ])
    );
    assert_eq!(
        record_of(&pod),
        json!({
            "initContainers": {
                "fetch": {"requests": {BE_MEMORY: "107374183"}},
                "proxy": {"requests": {BE_CPU: "1500"}, "limits": {BE_CPU: "1500"}},
            },
            "containers": {"app": {"requests": {BE_CPU: "2k", BE_MEMORY: "128M"}, "limits": {BE_MEMORY: "1Gi"}}},
        })
    );
}

#[test]
fn a_pod_written_for_openfuyao_gets_its_annotations_and_record() {
    let amounts = json!({BE_CPU: "1k", BE_MEMORY: "500k"});
    let mut written = pod(
        "BE",
        json!({"containers": [container("app", json!({}), amounts.clone())]}),
    );
    written["metadata"]["annotations"][RECORD] = "stale".into();
    let pod = admit(&written).unwrap();
    assert_eq!(pod["spec"]["priorityClassName"], "priority-be");
    assert_eq!(
        pod["metadata"]["annotations"]["volcano.sh/preemptable"],
        "true"
    );
    assert_eq!(
        record_of(&pod),
        json!({"containers": {"app": {"requests": amounts, "limits": amounts}}})
    );
}

#[test]
fn be_amounts_win_over_native_ones_with_a_warning() {
    let app = container(
        "app",
        json!({BE_CPU: "300", "cpu": "2", "memory": "1Gi"}),
        json!({}),
    );
    let (pod, warnings) = Cluster::default()
        .admit(&pod("BE", json!({"containers": [app]})))
        .unwrap();
    assert_eq!(
        record_of(&pod)["containers"]["app"],
        json!({"requests": {BE_CPU: "300", BE_MEMORY: "1Gi"}})
    );
    assert_eq!(
        warnings,
        [
            r#"container "app": resources.requests[cpu] is ignored, because kubernetes.io/be-cpu is set"#
        ]
    );
}

#[test]
fn a_pod_that_asks_for_nothing_gets_the_defaults() {
    let zeros = json!({"cpu": "0", "memory": "0"});
    for app in [
        json!({"name": "app"}),
        container("app", zeros.clone(), zeros),
    ] {
        assert_eq!(
            record_of(&converted(
                json!({"initContainers": [{"name": "init"}], "containers": [app]})
            )),
            json!({"containers": {"app": {"requests": {BE_CPU: "100", BE_MEMORY: "128Mi"}}}})
        );
    }
}

#[test]
fn pod_level_resources_move_to_the_containers_and_the_record() {
    let pod = converted(json!({
        "resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "4"}},
        "initContainers": [{"name": "init"}],
        "containers": [container("a", json!({"cpu": "199m", "memory": "1Gi"}), json!({"cpu": "200m"})), {"name": "b"}, {"name": "c"}],
    }));
    let cpu = |request, limit| json!({"requests": {BE_CPU: request}, "limits": {BE_CPU: limit}});
    let a = json!({"requests": {BE_CPU: "199", BE_MEMORY: "1Gi"}, "limits": {BE_CPU: "200"}});
    assert_eq!(pod["spec"].get("resources"), None);
    assert_eq!(
        record_of(&pod),
        json!({
            "pod": cpu("1k", "4k"),
            "initContainers": {"init": cpu("0", "4k")},
            "containers": {"a": a, "b": cpu("400", "4k"), "c": cpu("401", "4k")},
        })
    );
}

#[test]
fn huge_pages_stay_at_pod_level() {
    let pod = converted(json!({
        "resources": {"limits": {"memory": "1Gi", "hugepages-2Mi": "4Mi"}},
        "containers": [{"name": "app"}],
    }));
    assert_eq!(
        pod["spec"]["resources"],
        json!({"limits": {"memory": "0", "hugepages-2Mi": "4Mi"}})
    );
    assert_eq!(
        record_of(&pod)["containers"]["app"]["requests"][BE_MEMORY],
        "1Gi"
    );
}

#[test]
fn a_resource_field_ref_yields_what_the_user_wrote() {
    for (container_name, resource, divisor, expected) in [
        ("", "limits.cpu", "0", Some("2")),
        ("", "limits.cpu", "1m", Some("1500")),
        ("", "requests.cpu", "", Some("1")),
        ("", "limits.memory", "1Mi", Some("1024")),
        ("app", "requests.memory", "1", Some("1000000")),
        ("other", "requests.cpu", "1m", Some("7")),
        ("other", "limits.cpu", "1", None),
        ("", "limits.ephemeral-storage", "1", None),
    ] {
        let field =
            json!({"containerName": container_name, "resource": resource, "divisor": divisor});
        let variable = json!({"name": "X", "valueFrom": {"resourceFieldRef": field}});
        let mut app = container(
            "app",
            json!({"cpu": "250m", "memory": "1M"}),
            json!({"cpu": "1500m", "memory": "1Gi"}),
        );
        app["env"] = json!([variable]);
        let pod = converted(
            json!({"containers": [app, container("other", json!({BE_CPU: "7"}), json!({}))]}),
        );
        assert_eq!(
            pod["spec"]["containers"][0]["env"][0],
            expected.map_or(variable, |value| json!({"name": "X", "value": value})),
        );
    }
}

#[test]
fn the_node_requirement_is_anded_into_each_term() {
    let ours =
        json!({"key": "node.openfuyao.com/colocation", "operator": "In", "values": ["true"]});
    let exists = json!({"key": "node.openfuyao.com/colocation", "operator": "Exists"});
    let name = json!([{"key": "metadata.name", "operator": "In", "values": ["a"]}]);
    for (terms, expected) in [
        (json!(null), json!([{"matchExpressions": [ours]}])),
        (json!([{}]), json!([{"matchExpressions": [ours]}])),
        (
            json!([{"matchExpressions": [exists]}, {}, {"matchFields": name}]),
            json!([{"matchExpressions": [exists, ours]}, {}, {"matchFields": name, "matchExpressions": [ours]}]),
        ),
    ] {
        let affinity = |terms| json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
        let pod = converted(json!({"affinity": affinity(terms), "containers": [{"name": "app"}]}));
        assert_eq!(pod["spec"]["affinity"], affinity(expected));
    }
}

#[test]
fn what_changes_after_the_last_conversion_is_refused() {
    for (requests, expected) in [
        (
            json!({"cpu": "1"}),
            r#"container "app": resources.requests[cpu] was set after"#,
        ),
        (
            json!({BE_CPU: "9k"}),
            "extender-resource-cfg] does not match the containers",
        ),
    ] {
        let mut pod = converted(json!({"containers": [{"name": "app"}]}));
        pod["spec"]["containers"][0]["resources"]["requests"] = requests;
        let refusal = decide::validate_creation(&parsed(&pod), &Cluster::default().context())
            .err()
            .unwrap();
        assert!(refusal.to_string().contains(expected), "{refusal}");
    }
}
