//! What agents, policies and the emergency stop do to an offer.

use super::*;
use support::{
    objects::{be_pod, merged},
    usage::{Reporter, agent_token, half_hour, minutes_ago, report},
};

const HELD: Amounts = (1000, GI);

async fn is_evicted(api: &Api, pod: &str) -> bool {
    let pod = api.get(&format!("{PODS}/{pod}")).await;
    pod.is_null() || pod["metadata"]["deletionTimestamp"].is_string()
}

#[tokio::test]
async fn an_agent_closes_its_node_and_gets_only_be_pods_evicted() {
    let plane = cluster(&["a", "b"]).await;
    let api = &plane.api;
    let token = agent_token(api, "a").await;
    let guarded = merged(
        be_pod("guarded", "a", HELD.0, HELD.1),
        json!({"metadata": {"labels": {"app": "guarded"}}}),
    );
    let mut uids = std::collections::HashMap::new();
    for pod in [
        be_pod("batch", "a", HELD.0, HELD.1),
        guarded,
        be_pod("elsewhere", "b", 1, 1),
        pod("plain", "a", json!({})),
    ] {
        let created = api.create(PODS, &pod).await["metadata"].take();
        uids.insert(
            created["name"].as_str().unwrap().to_owned(),
            created["uid"].clone(),
        );
    }
    api.patch(&format!("{PODS}/guarded/status"), &json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})).await;
    let budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    api.create(budgets, &json!({"metadata": {"name": "all"}, "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}})).await;
    let operator = operator(&plane, &["--usage-report-auth=token", "--pressure-hold=4s"]).await;
    let agent = Reporter::over_tls(&plane, &operator, Some(&token)).await;
    let say = async |health| {
        agent
            .send(&json!([merged(
                report("a", minutes_ago(0), &[]),
                json!({"agent": health})
            )]))
            .await
    };
    let both = (2 * HELD.0, 2 * HELD.1);

    say(json!({"enforcing": true})).await;
    api.expect_offer("a", EMPTY, "Measured").await;
    assert_eq!(api.headroom("a").await["protection"], "Enforcing");
    assert_eq!(api.headroom("b").await["protection"], "Unprotected");
    say(json!({"enforcing": false})).await;
    api.expect_offer("a", both, "NotEnforcing").await;
    say(json!({"enforcing": true, "pressure": true})).await;
    api.expect_offer("a", both, "Pressure").await;
    api.expect_offer("a", EMPTY, "Measured").await;

    say(json!({"enforcing": true, "limits": {"cpuTarget": 0.6, "memoryWatermark": 0.7}})).await;
    api.expect_offer("a", (6000, 70 * GI), "Measured").await;
    let kubeconfig = plane.admin_kubeconfig();
    let explained = printed(headroom(&[
        "explain",
        "a",
        "--kubeconfig",
        kubeconfig.to_str().unwrap(),
    ]))
    .unwrap();
    assert!(
        explained.contains("as its agent reports: a CPU target of 0.6"),
        "{explained}"
    );
    assert!(
        explained
            .lines()
            .any(|line| line.starts_with("- past the limits") && line.contains("3000m"))
    );

    let evict = async |node: &str, pod: &str, uid: &Value| {
        let request = json!({"node": node, "namespace": "default", "pod": pod, "uid": uid, "cause": "MemoryPressure", "message": "92% full"});
        agent.post("/v1/evictions", request.to_string()).await.0
    };
    assert_eq!(evict("a", "plain", &uids["plain"]).await, 409);
    assert_eq!(evict("a", "batch", &uids["plain"]).await, 409);
    assert_eq!(evict("a", "elsewhere", &uids["elsewhere"]).await, 409);
    assert_eq!(evict("b", "elsewhere", &uids["elsewhere"]).await, 403);
    assert_eq!(evict("a", "batch", &uids["batch"]).await, 200);
    api.expect_offer("a", HELD, "Pressure").await;
    assert_eq!(evict("a", "guarded", &uids["guarded"]).await, 429);
    for (pod, evicted) in [
        ("batch", true),
        ("guarded", false),
        ("plain", false),
        ("elsewhere", false),
    ] {
        assert_eq!(is_evicted(api, pod).await, evicted, "{pod}");
    }
    assert_eq!(
        eventually("an Event", async || api
            .events("batch", "MemoryPressure")
            .await
            .pop())
        .await,
        "Evicted from a: 92% full"
    );
    eventually("an Event", async || {
        api.events("guarded", "EvictionBlocked").await.pop()
    })
    .await;

    let node = format!("{NODES}/a");
    let keeps_agent = async || {
        api.get(&node).await["metadata"]["labels"]["colocation.openfuyao.com/agent"] == "true"
    };
    api.patch(
        &node,
        &json!({"metadata": {"labels": {"node.openfuyao.com/colocation": null}}}),
    )
    .await;
    api.delete(&format!("{PODS}/batch")).await;
    operator.passes(3).await;
    assert!(keeps_agent().await);
    api.delete(&format!("{PODS}/guarded")).await;
    eventually_equals("the agent's label to go", false, keeps_agent).await;
}

#[tokio::test]
async fn policies_and_the_stop_annotation_take_effect_without_a_restart() {
    let plane = cluster(&["a", "b"]).await;
    let api = &plane.api;
    let token = agent_token(api, "a").await;
    api.create(PODS, &be_pod("batch", "a", HELD.0, HELD.1))
        .await;
    api.create(PODS, &pod("plain", "a", json!({}))).await;
    let operator = operator(&plane, &["--usage-report-auth=token"]).await;
    let agent = Reporter::over_tls(&plane, &operator, Some(&token)).await;
    agent.send(&half_hour("a", &[])).await;

    let on = |node: &str| json!({"matchLabels": {"kubernetes.io/hostname": node}});
    let matching = |operator| json!({"nodeSelector": {"matchExpressions": [{"key": "a", "operator": operator}]}});
    for (spec, cause) in [
        (json!({"overhead": 20}), "less than or equal to 1"),
        (json!({"priority": 9_999_999_999_i64}), "spec.priority"),
        (matching("Is"), "Unsupported value"),
        (matching("In"), "In and NotIn need values"),
    ] {
        let refusal = api
            .try_create(POLICIES, &policy("bad", spec))
            .await
            .unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
    api.create(
        POLICIES,
        &policy(
            "other",
            json!({"priority": 9, "overhead": 0.9, "nodeSelector": on("b")}),
        ),
    )
    .await;
    api.create(POLICIES, &policy("everywhere", json!({"overhead": 0.2})))
        .await;
    api.expect_offer("a", (8000, 80 * GI), "Measured").await;

    let careful = json!({"priority": 1, "overhead": 0.5, "nodeSelector": on("a"), "agent": {"memoryWatermark": 0.7}});
    api.create(POLICIES, &policy("wary", careful)).await;
    api.expect_offer("a", (5000, 50 * GI), "Measured").await;
    assert_eq!(api.headroom("a").await["colocationPolicy"], "wary");
    let guidance = agent.send(&json!([])).await["guidance"].take();
    assert_eq!(
        (
            &guidance["settings"]["memoryWatermark"],
            &guidance["offer"]["cpu"]
        ),
        (&json!(0.7), &json!(5000))
    );
    api.delete(&format!("{POLICIES}/wary")).await;
    api.expect_offer("a", (8000, 80 * GI), "Measured").await;

    let stop = async |value| {
        api.patch(
            &format!("{NODES}/a"),
            &json!({"metadata": {"annotations": {"colocation.openfuyao.com/stop": value}}}),
        )
        .await
    };
    stop(json!("paused")).await;
    api.expect_offer("a", HELD, "Paused").await;
    assert!(!is_evicted(api, "batch").await);
    stop(json!("drain")).await;
    api.expect_offer("a", (0, 0), "Draining").await;
    eventually_equals("an eviction", true, async || is_evicted(api, "batch").await).await;
    assert!(!is_evicted(api, "plain").await);
    stop(Value::Null).await;
    api.expect_offer("a", (8000, 80 * GI), "Measured").await;
}
