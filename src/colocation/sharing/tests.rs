//! From pods, nodes and quotas as JSON to verdicts.

use serde_json::{Value, json};

use super::{
    Ledger, Rules,
    quotas::{BeQuota, weight},
    round::{RoundBuilder, explain},
};
use crate::{
    api::{keys::*, node::SlimNode},
    model::{sharing::Room, state::SharedState, testing::resources},
    runtime::cache::Index,
};

fn parsed<T: serde::de::DeserializeOwned>(mut base: Value, patch: &Value) -> T {
    json_patch::merge(&mut base, patch);
    serde_json::from_str(&base.to_string()).unwrap()
}

/// The verdicts on gated one-core pods, changed by `pods`, for one node that offers two cores.
fn verdicts(node: &Value, quota: &Value, pods: &[Value]) -> Vec<String> {
    let (ledger, state) = (Ledger::new(Rules::default()), SharedState::default());
    let node: SlimNode = parsed(json!({"metadata": {"labels": {"disk": "ssd"}}}), node);
    state.write().put_node("n", node.facts());
    let named = json!({"metadata": {"namespace": "a", "name": "q"}});
    (ledger
        .quotas
        .apply("a/q", &parsed(named, &json!({"spec": quota}))))
    .unwrap();
    for (index, patch) in pods.iter().enumerate() {
        let pod = json!({"metadata": {}, "spec": {
            "schedulingGates": [{"name": GATE}],
            "containers": [{"resources": {"requests": {BE_CPU: "1000"}}}],
        }});
        ledger.put_pod(&format!("a/{index}"), &parsed(pod, patch));
    }
    let (claims, mut builder) = (ledger.claims(), RoundBuilder::new(&ledger, false));
    let offer = resources(2000, 1);
    builder.add_nodes(&state, |_| {
        Some(Room {
            offer,
            ..Room::default()
        })
    });
    let waiting: Vec<_> = claims.iter().filter(|claim| builder.add(claim)).collect();
    let verdicts = builder.round.decide(usize::MAX).into_iter();
    verdicts
        .map(|(index, verdict)| {
            let word = verdict.map_or_else(|wait| explain(wait, &builder.quotas).0, |_| "goes");
            format!("{} {word}", waiting[index].names().1)
        })
        .collect()
}

#[test]
fn a_pod_is_released_only_for_a_node_that_it_may_run_on() {
    let tainted = |effect| json!({"taints": [{"key": "gpu", "value": "a", "effect": effect}]});
    let tolerating = |toleration| json!({"tolerations": [toleration]});
    for (node, pod, goes) in [
        (json!({}), json!({"nodeSelector": {"disk": "ssd"}}), true),
        (json!({}), json!({"nodeSelector": {"disk": "hdd"}}), false),
        (json!({"unschedulable": true}), json!({}), false),
        (tainted("NoSchedule"), json!({}), false),
        (tainted("PreferNoSchedule"), json!({}), true),
        (
            tainted("NoExecute"),
            tolerating(json!({"operator": "Exists"})),
            true,
        ),
        (
            tainted("NoSchedule"),
            tolerating(json!({"key": "gpu", "value": "a"})),
            true,
        ),
        (
            tainted("NoSchedule"),
            tolerating(json!({"key": "gpu", "value": "b"})),
            false,
        ),
        (
            tainted("NoSchedule"),
            tolerating(json!({"operator": "Exists", "effect": "NoExecute"})),
            false,
        ),
    ] {
        let found = verdicts(&json!({"spec": node}), &json!({}), &[json!({"spec": pod})]);
        assert_eq!(
            found,
            [if goes { "0 goes" } else { "0 NoNode" }],
            "{node} {pod}"
        );
    }
}

#[test]
fn each_stage_of_a_pod_counts_towards_what_it_may_take() {
    let released = json!({"metadata": {"annotations": {RELEASED_FOR: "n"}}, "spec": {"schedulingGates": null}});
    let mut refused = released.clone();
    refused["status"] =
        json!({"conditions": [{"type": "PodScheduled", "reason": "Unschedulable"}]});
    let bound = json!({"spec": {"schedulingGates": null, "nodeName": "n"}});
    let queued = json!({"spec": {"schedulingGates": [{"name": GATE}, {"name": "kueue"}]}});
    let quota = json!({"hard": {"requests.kubernetes.io/be-cpu": "2k"}});
    for (earlier, without_quota, with_quota) in [
        (bound, "2 NoRoom", "2 QuotaFull"),
        (released, "2 NoRoom", "2 QuotaFull"),
        (refused, "2 goes", "2 QuotaFull"),
        (queued, "2 goes", "2 goes"),
    ] {
        let pods = [earlier.clone(), earlier, json!({})];
        let found = [&json!({}), &quota].map(|quota| verdicts(&json!({}), quota, &pods));
        assert_eq!(found, [[without_quota], [with_quota]], "{}", pods[0]);
    }
}

#[test]
fn pods_go_by_priority_then_age_and_a_scoped_quota_counts_only_its_own() {
    let pod = |priority, second: u8, version: u8, class| {
        let created = format!("2026-01-01T00:00:0{second}Z");
        json!({
            "metadata": {"creationTimestamp": created, "resourceVersion": version.to_string()},
            "spec": {"priority": priority, "priorityClassName": class},
        })
    };
    let pods = [
        pod(-9, 2, 7, "low"),
        pod(-9, 1, 10, "low"),
        pod(-9, 1, 9, "low"),
        pod(-1, 3, 11, "high"),
    ];
    let scope = json!({"scopeName": "PriorityClass", "operator": "In", "values": ["low"]});
    let quota = json!({"hard": {BE_CPU: "1000"}, "scopeSelector": {"matchExpressions": [scope]}});
    assert_eq!(
        verdicts(&json!({}), &quota, &pods),
        ["3 goes", "2 goes", "1 QuotaFull", "0 QuotaFull"]
    );
}

#[test]
fn the_order_in_which_pods_were_told_to_wait_is_not_their_age() {
    let told = |version| json!({"metadata": {"resourceVersion": version, "annotations": {WAITING: "NoRoom"}}});
    let untold = json!({"metadata": {"resourceVersion": "5"}});
    let got = verdicts(&json!({}), &json!({}), &[untold, told("9"), told("8")]);
    assert_eq!(got, ["1 goes", "2 goes", "0 NoRoom"]);
}

#[test]
fn a_bad_quota_or_weight_is_named() {
    for (key, amount, hard, problem) in [
        (
            "requests.kubernetes.io/be-cpu",
            "500m",
            1,
            "whole millicores",
        ),
        ("requests.kubernetes.io/be-cpu", "lots", 0, "allows nothing"),
        (
            "limits.kubernetes.io/be-cpu",
            "4k",
            i64::MAX,
            "is not enforced",
        ),
    ] {
        let quota = json!({"metadata": {"namespace": "a"}, "spec": {"hard": {key: amount}}});
        let (quota, found) = BeQuota::of(&parsed(quota, &json!({}))).unwrap();
        assert_eq!(quota.hard.cpu.0, hard);
        assert!(found.unwrap().contains(problem));
    }
    let weigh = |text| weight(&parsed(json!({"annotations": {WEIGHT: text}}), &json!({})));
    assert_eq!([weigh(" 3 "), weigh("0.5")], [Ok(Some(3.0)), Ok(Some(0.5))]);
    for bad in ["", "0", "-1", "NaN", "inf", "1,5", "high"] {
        assert!(
            weigh(bad).unwrap_err().contains("so the weight is 1"),
            "{bad}"
        );
    }
}
