use std::sync::Arc;

use serde_json::{Value, json};
use support::objects::{colocation_node, merged, node};

use super::{Cluster, container, pod};
use crate::{
    api::{
        colocation_profile::ColocationProfile,
        constraints::Labels,
        keys::{PROFILE, PROFILE_SKIPPED, QOS_LEVEL},
        node::SlimNode,
    },
    colocation::admission::{
        decide,
        missed::missed_level,
        profiles::{self, Profile},
        quota::FullQuota,
    },
    model::qos::QosLevel,
};

fn profile(name: &str, spec: Value) -> Arc<Profile> {
    let mut object = ColocationProfile::new(name, serde_json::from_value(spec).unwrap());
    object.metadata.creation_timestamp =
        serde_json::from_value(json!("2026-01-02T00:00:00Z")).unwrap();
    Arc::new(Profile::try_from(&object).unwrap())
}

/// A profile for every pod, a colocation node in zone a, and an ordinary one in zone b.
fn cluster_with(level: &str) -> Cluster {
    let cluster = Cluster {
        profiles: vec![profile(
            "all",
            json!({"qosLevel": level, "namespaceSelector": {}}),
        )],
        ..Cluster::default()
    };
    for (zone, node) in [
        ("a", colocation_node("shared", "8", "8Gi")),
        ("b", node("plain", "8", "8Gi")),
    ] {
        let node = merged(
            node,
            json!({"metadata": {"labels": {"zone": zone, "cores": "8"}}}),
        );
        let node: SlimNode = serde_json::from_value(node).unwrap();
        let name = node.metadata.name.as_ref().unwrap();
        cluster.state.write().put_node(name, node.facts());
    }
    cluster
}

fn ordinary(changes: Value) -> Value {
    let app = container("app", json!({"cpu": "1"}), json!({"cpu": "2"}));
    merged(pod("", json!({"containers": [app]})), changes)
}

fn owned_by(kind: &str) -> Value {
    json!({"metadata": {"ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": "a", "uid": "1"}]}})
}

fn limited_to(limits: Value) -> Value {
    json!({"spec": {"containers": [container("app", json!({"cpu": "1"}), limits)]}})
}

/// The level that the pod gets. One that gets none must keep its spec.
fn level_in(cluster: &Cluster, pod: &Value) -> Value {
    let (admitted, _) = cluster.admit(pod).unwrap();
    let annotations = &admitted["metadata"]["annotations"];
    if annotations[PROFILE].is_null() {
        assert_eq!(admitted["spec"], pod["spec"]);
    }
    annotations[QOS_LEVEL].clone()
}

#[test]
fn overlapping_profiles_resolve_by_priority_then_name() {
    let team = json!({"matchLabels": {"team": "data"}});
    let all = [
        profile("b", json!({"qosLevel": "BE", "namespaceSelector": team})),
        profile("a", json!({"qosLevel": "BE", "namespaceSelector": team})),
        profile(
            "z",
            json!({"qosLevel": "LS", "namespaceSelector": {}, "podSelector": team, "priority": 1}),
        ),
    ];
    let (data, none) = (
        Labels::from([("team".into(), "data".into())]),
        Labels::new(),
    );
    for (namespace, labels, expected) in [
        (&data, &none, Some("a")),
        (&data, &data, Some("z")),
        (&none, &none, None),
    ] {
        let mut profiles = all.to_vec();
        profiles.retain(|profile| profile.selects_namespace(namespace));
        let pod = super::parsed(&json!({"metadata": {"labels": labels}}));
        let selected = profiles::select(&profiles, &pod);
        assert_eq!(selected.map(|profile| profile.name.as_str()), expected);
    }
}

#[test]
fn a_profile_never_gets_a_pod_refused() {
    let urgent = ordinary(json!({"spec": {"priorityClassName": "urgent"}}));
    let (admitted, warnings) = cluster_with("BE").admit(&urgent).unwrap();
    assert_eq!(admitted, urgent);
    assert!(
        warnings[0]
            .starts_with("the ColocationProfile all was not applied: spec.priorityClassName")
    );

    let mut without_class = cluster_with("BE");
    without_class
        .classes
        .retain(|class| class.name != "priority-be");
    assert_eq!(level_in(&without_class, &ordinary(json!({}))), Value::Null);

    for (item, expected) in [
        (
            json!({"type": "Container", "maxLimitRequestRatio": {"cpu": "4"}}),
            None,
        ),
        (json!({"type": "Pod", "min": {"cpu": "10m"}}), None),
        (json!({"type": "Pod", "max": {"memory": "1Gi"}}), None),
        (
            json!({"type": "Container", "min": {"cpu": "0", "ephemeral-storage": "1"}}),
            Some("BE"),
        ),
        (
            json!({"type": "Container", "max": {"cpu": "2"}}),
            Some("BE"),
        ),
    ] {
        let cluster = cluster_with("BE").with_limit_range(item.clone());
        assert_eq!(
            level_in(&cluster, &ordinary(json!({}))),
            json!(expected),
            "{item}"
        );
    }
}

#[test]
fn a_profile_gives_way_to_a_full_quota_that_would_count_the_pod() {
    let class = |operator, name| json!({"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": operator, "values": [name]}]}});
    for (scopes, used, expected) in [
        (json!({"scopes": ["BestEffort"]}), json!("2"), None),
        (json!({"scopes": ["BestEffort"]}), json!(null), None),
        (json!({"scopes": ["BestEffort"]}), json!("1"), Some("BE")),
        (json!({"scopes": ["NotBestEffort"]}), json!("2"), Some("BE")),
        (class("In", "priority-be"), json!("2"), None),
        (class("In", "urgent"), json!("2"), Some("BE")),
        (class("NotIn", "urgent"), json!("2"), None),
    ] {
        let quota = json!({"spec": {"hard": {"pods": "2"}}, "status": {"used": {}}});
        let quota = merged(
            quota,
            json!({"spec": scopes, "status": {"used": {"pods": used}}}),
        );
        let full = FullQuota::of(&serde_json::from_value(quota.clone()).unwrap());
        let cluster = Cluster {
            full_quotas: full.into_iter().map(Arc::new).collect(),
            ..cluster_with("BE")
        };
        assert_eq!(
            level_in(&cluster, &ordinary(json!({}))),
            json!(expected),
            "{quota}"
        );
    }
}

#[test]
fn a_be_profile_leaves_alone_the_pods_that_it_would_harm() {
    let spec = |spec| json!({"spec": spec});
    let term = |field: &str, key, operator, value| {
        let terms = json!([{field: [{"key": key, "operator": operator, "values": [value]}]}]);
        spec(
            json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}}),
        )
    };
    let (be, ls) = (cluster_with("BE"), cluster_with("LS"));
    for (changes, is_left_alone) in [
        (owned_by("StatefulSet"), true),
        (owned_by("Job"), false),
        (limited_to(json!({"nvidia.com/gpu": "1"})), true),
        (limited_to(json!({"huawei.com/Ascend910": "8"})), true),
        (
            limited_to(json!({"nvidia.com/gpu": "0", "ephemeral-storage": "1Gi"})),
            false,
        ),
        (spec(json!({"resourceClaims": [{"name": "gpu"}]})), true),
        (spec(json!({"nodeName": "plain"})), true),
        (spec(json!({"nodeName": "unknown"})), true),
        (spec(json!({"nodeName": "shared"})), false),
        (spec(json!({"nodeSelector": {"zone": "b"}})), true),
        (spec(json!({"nodeSelector": {"zone": "a"}})), false),
        (term("matchExpressions", "zone", "NotIn", "a"), true),
        (term("matchExpressions", "zone", "In", "a"), false),
        (term("matchExpressions", "cores", "Gt", "8"), true),
        (term("matchExpressions", "cores", "Lt", "9"), false),
        (term("matchFields", "metadata.name", "In", "plain"), true),
        (term("matchFields", "metadata.name", "In", "shared"), false),
    ] {
        let pod = ordinary(changes.clone());
        assert_eq!(level_in(&be, &pod).is_null(), is_left_alone, "{changes}");
        assert_eq!(level_in(&ls, &pod), "LS", "{changes}");
    }
}

#[test]
fn the_level_none_opts_out() {
    let pod = ordinary(json!({"metadata": {"annotations": {QOS_LEVEL: " None"}}}));
    assert_eq!(cluster_with("BE").admit(&pod), Ok((pod, vec![])));
}

#[test]
fn a_profile_waits_for_the_second_round_without_changing_what_the_pod_means() {
    let cluster = cluster_with("BE");
    for (priority, policy, removed) in [
        (5, "PreemptLowerPriority", Some("preemptionPolicy")),
        (0, "Never", Some("priority")),
        (5, "Never", None),
    ] {
        let pod = ordinary(json!({"spec": {"priority": priority, "preemptionPolicy": policy}}));
        let (first, _) = cluster.mutate(&pod).unwrap();
        if let Some(field) = removed {
            assert_eq!(
                first["spec"],
                merged(pod["spec"].clone(), json!({field: null}))
            );
        }
        let (second, _) = cluster.admit(&first).unwrap();
        assert_eq!(second["spec"]["priority"], -1000);
        let annotations = second["metadata"]["annotations"].to_string();
        assert!(!annotations.contains("pending"), "{annotations}");
    }
}

#[test]
fn what_a_webhook_sets_after_our_last_turn_gets_a_profiles_pod_only_a_warning() {
    let cluster = cluster_with("BE");
    let (mut pod, _) = cluster.admit(&ordinary(json!({}))).unwrap();
    pod["spec"]["containers"][0]["resources"]["limits"]["memory"] = "1Gi".into();
    let verdict = decide::validate_creation(&super::parsed(&pod), &cluster.context());
    assert!(verdict.unwrap().warnings[0].contains("was set after"));
}

#[test]
fn only_a_pod_that_admission_would_have_changed_missed_its_level() {
    let annotated = |key: &str, value| json!({"metadata": {"annotations": {key: value}}});
    let older = json!({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}});
    let mut cluster = cluster_with("BE");
    let missed = |cluster: &Cluster, pod: Value, labelled| {
        let created = json!({"metadata": {"creationTimestamp": "2026-01-03T00:00:00Z"}});
        let pod = serde_json::from_value(merged(created, pod)).unwrap();
        missed_level(&pod, labelled, &cluster.context()).map(|missed| missed.level)
    };
    for (changes, expected) in [
        (json!({}), Some(QosLevel::Be)),
        (annotated(QOS_LEVEL, "BE"), Some(QosLevel::Be)),
        (annotated(QOS_LEVEL, "LS"), None),
        (annotated(QOS_LEVEL, "none"), None),
        (annotated(PROFILE_SKIPPED, "no room"), None),
        (older, None),
        (owned_by("StatefulSet"), None),
        (owned_by("DaemonSet"), None),
        (json!({"spec": {"priorityClassName": "urgent"}}), None),
    ] {
        assert_eq!(
            missed(&cluster, ordinary(changes.clone()), None),
            expected,
            "{changes}"
        );
    }
    let labelled_later = "2026-01-04T00:00:00Z".parse::<jiff::Timestamp>().unwrap();
    assert_eq!(
        missed(&cluster, ordinary(json!({})), Some(labelled_later.into())),
        None
    );

    cluster.settings.level_priorities = true;
    let online = ordinary(annotated(QOS_LEVEL, "LS"));
    assert_eq!(missed(&cluster, online.clone(), None), Some(QosLevel::Ls));
    for pod in [
        online,
        ordinary(json!({})),
        ordinary(json!({"spec": {"nodeName": "plain"}})),
    ] {
        assert_eq!(
            missed(&cluster, cluster.admit(&pod).unwrap().0, None),
            None,
            "{pod}"
        );
    }
}
