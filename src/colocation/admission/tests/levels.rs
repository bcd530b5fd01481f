use serde_json::{Value, json};

use super::{Cluster, DEFAULT_CLASS, RECORD, admit, container, decide, parsed, pod};
use crate::api::keys::{BE_CPU, BE_MEMORY, QOS_LEVEL};

fn exclusive(name: &str) -> Value {
    let amounts = json!({"cpu": "2", "memory": "1Gi"});
    container(name, amounts.clone(), amounts)
}

fn with_level_priorities() -> Cluster {
    let mut cluster = Cluster::default();
    cluster.settings.level_priorities = true;
    cluster
}

#[test]
fn a_pod_without_a_level_is_untouched() {
    let pod = pod(
        "",
        json!({"containers": [container("app", json!({"cpu": "1"}), json!({}))]}),
    );
    assert_eq!(admit(&pod), Ok(pod));
}

#[test]
fn with_level_priorities_online_pods_get_their_class_and_stay_free_to_run_anywhere() {
    for (written, class, annotations) in [
        (" hls\n", "priority-hls", json!({QOS_LEVEL: "HLS"})),
        (
            "Ls",
            "priority-ls",
            json!({QOS_LEVEL: "LS", "volcano.sh/quota-turbo": "true"}),
        ),
    ] {
        let containers = json!([exclusive("app")]);
        for filled_in in ["", DEFAULT_CLASS] {
            let spec = json!({"containers": containers, "priorityClassName": filled_in, "priority": 0, "preemptionPolicy": "Never"});
            assert_eq!(
                with_level_priorities()
                    .admit(&pod(written, spec))
                    .unwrap()
                    .0,
                json!({"metadata": {"annotations": annotations}, "spec": {"containers": containers, "priorityClassName": class}})
            );
        }
    }
}

#[test]
fn a_class_that_goes_with_the_level_is_kept() {
    for class in ["hls", "priority-hls"] {
        let pod = pod(
            "HLS",
            json!({"containers": [exclusive("app")], "priorityClassName": class, "priority": 7}),
        );
        assert_eq!(with_level_priorities().admit(&pod), Ok((pod, vec![])));
    }
    let urgent = pod(
        "LS",
        json!({"containers": [exclusive("app")], "priorityClassName": "urgent"}),
    );
    let refusal = with_level_priorities().admit(&urgent).unwrap_err();
    assert!(
        refusal.ends_with("remove it, or use priority-ls"),
        "{refusal}"
    );
}

#[test]
fn online_pods_keep_their_own_class_or_none() {
    for (level, class) in [
        ("LS", ""),
        ("LS", "urgent"),
        ("HLS", ""),
        ("HLS", DEFAULT_CLASS),
    ] {
        let spec =
            json!({"containers": [exclusive("app")], "priorityClassName": class, "priority": 3});
        assert_eq!(admit(&pod(level, spec.clone())).unwrap()["spec"], spec);
    }
}

#[test]
fn a_be_pod_has_a_negative_priority_with_or_without_the_annotation() {
    let app = container("app", json!({BE_CPU: "1", "memory": "1Gi"}), json!({}));
    for (class, priority, expected) in [
        ("", 0, Some(json!(["priority-be", -1000]))),
        (DEFAULT_CLASS, -1, Some(json!(["priority-be", -1000]))),
        ("spare", -5, Some(json!(["spare", -5]))),
        (
            "newer-than-our-cache",
            -7,
            Some(json!(["newer-than-our-cache", -7])),
        ),
        ("free", 0, None),
        ("urgent", -1000, None),
    ] {
        let spec = json!({"containers": [app], "priorityClassName": class, "priority": priority});
        let annotated = admit(&pod("BE", spec.clone()));
        assert_eq!(admit(&pod("", spec)), annotated);
        let got =
            annotated.map(|pod| json!([pod["spec"]["priorityClassName"], pod["spec"]["priority"]]));
        assert_eq!(got.ok(), expected, "{class}");
    }
}

#[test]
fn a_sidecar_that_falls_short_is_only_warned_of() {
    let proxy = container("proxy", json!({"cpu": "100m"}), json!({"cpu": "2"}));
    let pod = pod("HLS", json!({"containers": [proxy, exclusive("app")]}));
    let (_, warnings) = Cluster::default().admit(&pod).unwrap();
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].starts_with(r#"container "proxy": resources.limits[cpu] differs"#));
}

#[test]
fn a_refusal_names_the_container_the_field_and_the_fix() {
    let half = json!({"cpu": "500m", "memory": "1Gi"});
    for (level, requests, limits, field, fix) in [
        (
            "HLS",
            half.clone(),
            half.clone(),
            "requests[cpu] is not a whole number",
            "make the pod LS",
        ),
        (
            "HLS",
            half,
            json!({"cpu": "1"}),
            "limits[cpu] differs",
            "requests equal to limits",
        ),
        (
            "HLS",
            json!({"cpu": "1"}),
            json!({"cpu": "1"}),
            "requests[memory] is missing",
            "correct that",
        ),
        (
            "LS",
            json!({}),
            json!({}),
            "requests[cpu] is missing",
            "set it",
        ),
        (
            "LS",
            json!({"cpu": "1"}),
            json!({BE_MEMORY: "1"}),
            "limits[kubernetes.io/be-memory]",
            "make it BE",
        ),
        (
            "none",
            json!({BE_CPU: "1"}),
            json!({}),
            "requests[kubernetes.io/be-cpu]",
            "make it BE",
        ),
        (
            "BE",
            json!({BE_CPU: "500m"}),
            json!({}),
            "requests[kubernetes.io/be-cpu]",
            "write 500",
        ),
        (
            "BE",
            json!({"cpu": "-1"}),
            json!({}),
            "requests[cpu] is negative",
            "0 or more",
        ),
        (
            "BE",
            json!({}),
            json!({"cpu": "9E"}),
            "limits[cpu]",
            "write a smaller",
        ),
    ] {
        let spec = json!({"containers": [container("app", requests, limits)]});
        let refusal = admit(&pod(level, spec)).unwrap_err();
        assert!(
            refusal.starts_with(&format!(r#"container "app": resources.{field}"#)),
            "{refusal}"
        );
        assert!(refusal.contains(fix), "{refusal}");
    }
}

#[test]
fn an_update_may_change_neither_level_nor_record() {
    for (key, old, new, allowed) in [
        (QOS_LEVEL, json!("be"), json!("BE"), true),
        (QOS_LEVEL, json!("gold"), json!("gold"), true),
        (QOS_LEVEL, json!("gold"), json!(null), true),
        (QOS_LEVEL, json!(null), json!("none"), true),
        (QOS_LEVEL, json!("BE"), json!("none"), false),
        (QOS_LEVEL, json!("BE"), json!("LS"), false),
        (QOS_LEVEL, json!("BE"), json!(null), false),
        (QOS_LEVEL, json!(null), json!("HLS"), false),
        (QOS_LEVEL, json!(null), json!("gold"), false),
        (RECORD, json!("garbage"), json!("garbage"), true),
        (RECORD, json!(r#"{"a":1}"#), json!(r#"{ "a": 1 }"#), true),
        (RECORD, json!(r#"{"a":1}"#), json!(r#"{"a":2}"#), false),
        (RECORD, json!(null), json!("garbage"), false),
        (RECORD, json!("{}"), json!(null), false),
    ] {
        let [before, after] = [&old, &new].map(|value| {
            let mut pod = json!({});
            json_patch::merge(
                &mut pod,
                &json!({"metadata": {"annotations": {key: value}}}),
            );
            parsed(&pod)
        });
        assert_eq!(
            decide::validate_update(&before, &after).is_ok(),
            allowed,
            "{old} to {new}"
        );
    }
}
