//! The amounts stay what the user, a later webhook and a LimitRange make them.

use serde_json::{Value, json};
use support::objects::merged;

use super::{Cluster, admit, container, pod, record_of};
use crate::api::keys::{BE_CPU, BE_MEMORY, PROFILE};

fn be_pod(requests: Value, limits: Value) -> Value {
    pod(
        "BE",
        json!({"containers": [container("app", requests, limits)]}),
    )
}

/// A pod of 1Gi to 2Gi that reads its memory limit in a variable and in a file.
fn curious() -> Value {
    let field = json!({"containerName": "app", "resource": "limits.memory", "divisor": "1Mi"});
    let mut pod = be_pod(json!({"memory": "1Gi"}), json!({"memory": "2Gi"}));
    pod["spec"]["containers"][0]["env"] =
        json!([{"name": "MEMORY", "valueFrom": {"resourceFieldRef": field}}]);
    pod["spec"]["volumes"] = json!([{"name": "info", "downwardAPI": {"items": [{"path": "memory", "resourceFieldRef": field}]}}]);
    pod
}

/// What the variable and the file of [`curious`] hold.
fn seen(pod: &Value) -> [&Value; 2] {
    let path = &pod["spec"]["volumes"][0]["downwardAPI"]["items"][0]["fieldRef"]["fieldPath"];
    let key = path.as_str().unwrap().split('\'').nth(1).unwrap();
    [
        &pod["spec"]["containers"][0]["env"][0]["value"],
        &pod["metadata"]["annotations"][key],
    ]
}

#[test]
fn what_a_later_webhook_sets_wins_over_what_we_converted() {
    for (change, request, limit, mebibytes) in [
        (
            json!({"limits": {"memory": "10Gi"}}),
            "1Gi",
            "10Gi",
            "10240",
        ),
        (
            json!({"limits": {"memory": "512Mi"}}),
            "512Mi",
            "512Mi",
            "512",
        ),
        (
            json!({"requests": {"memory": "1536Mi"}}),
            "1536Mi",
            "2Gi",
            "2048",
        ),
        (json!({"requests": {"memory": "3Gi"}}), "3Gi", "3Gi", "3072"),
        (json!({"limits": {BE_MEMORY: "4Gi"}}), "1Gi", "4Gi", "4096"),
        // The whole list is replaced.
        (
            json!({"limits": {"cpu": null, "memory": "5Gi", BE_MEMORY: null}}),
            "1Gi",
            "5Gi",
            "5120",
        ),
    ] {
        let mut pod = admit(&curious()).unwrap();
        json_patch::merge(&mut pod["spec"]["containers"][0]["resources"], &change);
        let (pod, warnings) = Cluster::default().admit(&pod).unwrap();
        let app = &record_of(&pod)["containers"]["app"];
        assert_eq!(
            [&app["requests"][BE_MEMORY], &app["limits"][BE_MEMORY]],
            [request, limit],
            "{change}"
        );
        assert_eq!(seen(&pod), [mebibytes; 2], "{change}");
        assert_eq!(warnings, [""; 0]);
    }
}

#[test]
fn a_variable_that_a_later_webhook_sets_is_kept() {
    let mut pod = admit(&curious()).unwrap();
    pod["spec"]["containers"][0]["env"][0]["value"] = "7".into();
    assert_eq!(seen(&admit(&pod).unwrap()), ["7", "2048"]);
}

#[test]
fn a_copy_without_annotations_is_the_same_be_pod() {
    let original = admit(&curious()).unwrap();
    let copy = admit(&merged(
        original.clone(),
        json!({"metadata": {"annotations": null}}),
    ))
    .unwrap();
    assert_eq!(seen(&copy), ["2048"; 2]);
    assert_eq!(copy["spec"], original["spec"]);
    assert_eq!(record_of(&copy), record_of(&original));
}

#[test]
fn every_be_pod_asks_for_some_of_both() {
    let zeros = json!({"cpu": "0", "memory": "0"});
    for (requests, limits, cpu, memory) in [
        (
            zeros.clone(),
            json!({"cpu": "8", "memory": "8Gi"}),
            "100",
            "128Mi",
        ),
        (zeros, json!({"cpu": "50m", "memory": "16Mi"}), "50", "16Mi"),
        (json!({"cpu": "2"}), json!({}), "2k", "128Mi"),
        (json!({BE_MEMORY: "1Gi"}), json!({}), "100", "1Gi"),
        (
            json!({BE_CPU: "0", BE_MEMORY: "0"}),
            json!({BE_CPU: "0", "hugepages-2Mi": "2Mi"}),
            "100",
            "128Mi",
        ),
        (json!({BE_CPU: "0", "cpu": "2"}), json!({}), "2k", "128Mi"),
    ] {
        let pod = admit(&be_pod(requests.clone(), limits)).unwrap();
        let resources = &pod["spec"]["containers"][0]["resources"];
        assert_eq!(
            [
                &resources["requests"][BE_CPU],
                &resources["requests"][BE_MEMORY]
            ],
            [cpu, memory],
            "{requests}"
        );
        assert_ne!(resources["limits"][BE_CPU], "0");
    }
}

#[test]
fn a_limit_range_judges_what_the_user_wrote() {
    let cpu = |amount| json!({"cpu": amount});
    let two = |limits: Value| {
        let containers = ["a", "b"].map(|name| container(name, cpu("100m"), limits.clone()));
        pod("BE", json!({"containers": containers}))
    };
    let large = be_pod(cpu("1"), cpu("20"));
    let claims_a_profile = merged(
        large.clone(),
        json!({"metadata": {"annotations": {PROFILE: "a"}}}),
    );
    let in_init = json!({"spec": {"initContainers": [container("init", cpu("3"), cpu("3"))]}});
    for (kind, pod, refused) in [
        ("Container", be_pod(cpu("2"), cpu("2")), None),
        (
            "Container",
            large,
            Some(r#"container "app": resources.limits[cpu]"#),
        ),
        ("Container", claims_a_profile, Some("resources.limits[cpu]")),
        (
            "Container",
            be_pod(json!({BE_CPU: "20k"}), json!({})),
            Some("resources.requests[cpu]"),
        ),
        (
            "Container",
            merged(two(cpu("1")), in_init),
            Some(r#"init container "init""#),
        ),
        ("Container", two(cpu("2")), None),
        ("Pod", two(cpu("1")), None),
        ("Pod", two(cpu("1001m")), Some("total cpu")),
        ("Pod", two(json!({})), Some("without a cpu limit")),
        (
            "Pod",
            merged(
                two(json!({})),
                json!({"spec": {"resources": {"requests": cpu("1"), "limits": cpu("2")}}}),
            ),
            None,
        ),
    ] {
        let cluster = Cluster::default().with_limit_range(json!({"type": kind, "max": cpu("2")}));
        match (cluster.admit(&pod), refused) {
            (Ok(_), None) => {}
            (Err(refusal), Some(expected)) => {
                assert!(refusal.contains(expected), "{refusal}");
                assert!(
                    refusal.contains(&format!("maximum cpu usage per {kind} is 2")),
                    "{refusal}"
                );
            }
            (verdict, _) => panic!("{pod} got {verdict:?}"),
        }
    }
}

#[test]
fn a_container_without_a_limit_gets_its_limit_ranges_maximum() {
    let cluster =
        Cluster::default().with_limit_range(json!({"type": "Container", "max": {"cpu": "2"}}));
    let (pod, _) = cluster
        .admit(&be_pod(json!({BE_CPU: "500"}), json!({})))
        .unwrap();
    assert_eq!(
        record_of(&pod)["containers"]["app"]["limits"],
        json!({BE_CPU: "2k"})
    );
}
