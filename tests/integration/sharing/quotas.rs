//! Quotas, the answers that owners get, and gates that must not stay.

use super::*;
use crate::uninstall::uninstall;

#[tokio::test]
async fn a_quota_holds_and_no_pod_is_stuck() {
    let mut scene = Scene::start(&[("n", 16)], &[]).await;
    let quota = scene.quota("a", "4000").await;
    a_burst_stops_at_the_quota(&scene, &quota).await;
    no_pod_gets_round_it(&scene).await;
    an_owner_learns_why(&scene).await;
    a_new_leader_carries_on_in_order(&mut scene).await;
    a_bad_quota_and_another_gate_stop_no_other_pod(&scene).await;
    uninstall_lifts_only_our_gate(scene).await;
}

async fn a_burst_stops_at_the_quota(scene: &Scene, quota: &str) {
    scene.submit("a/huge", 5).await;
    scene.burst("a/job", 12, &json!({})).await;
    scene.submit("a/last", 1).await;
    scene.waits("a/huge", "LargerThanQuota").await;
    scene.waits("a/last", "QuotaFull").await;
    assert_eq!(scene.running("a").await.len(), 4);
    let used = json!({"requests.kubernetes.io/be-cpu": "4k", "pods": "14"});
    let shown = async || scene.plane.api.get(quota).await["status"]["used"].take();
    eventually_equals("the quota's status", used, shown).await;
}

async fn no_pod_gets_round_it(scene: &Scene) {
    let by_profile = json!({"colocation.openfuyao.com/profile": "made-up"});
    let by_name = objects::be_pod("sly", "n", 1000, GI);
    for patch in [
        json!({"spec": {"nodeName": "n"}}),
        json!({"spec": {"nodeName": "n"}, "metadata": {"annotations": by_profile}}),
        merged(by_name, json!({"metadata": {"annotations": {}}})),
    ] {
        let refusal = scene.try_submit("a/sly", 1, patch).await.unwrap_err();
        assert!(
            refusal.contains("must wait behind a scheduling gate"),
            "{refusal}"
        );
    }
}

async fn an_owner_learns_why(scene: &Scene) {
    let plane = &scene.plane;
    let kubectl = |line: &str| plane.kubectl(&Vec::from_iter(line.split(' ')), "");
    kubectl("create rolebinding view -n a --clusterrole=view --serviceaccount=a:default").unwrap();
    eventually("the aggregated role", async || {
        kubectl("auth can-i list pods -n a --as=system:serviceaccount:a:default").ok()?;
        let view = kubectl("get clusterrole view -o json").unwrap();
        view.contains("nodeheadrooms").then_some(())
    })
    .await;
    let token = plane.api.token("a", "default", json!({})).await;
    let owner = plane.write_kubeconfig("owner", &plane.api.url, &token);
    let running = scene.running("a").await.remove(0);
    for (name, words) in [
        ("last", "ResourceQuota batch, which allows 4000m of be-cpu"),
        ("huge", "larger than the whole ResourceQuota"),
        (&running, "It holds 1000m, 1.0Gi of the offer of n."),
    ] {
        let answer = scene.explain(&owner, &format!("pod/{name} -n a"));
        assert!(answer.contains(words), "{answer}");
    }

    let throttle =
        json!({"resource": "disk", "reason": "NeighboursWait", "message": "Others wait for sda."});
    let agent = json!({"agent": {"enforcing": true}, "throttles": [throttle]});
    let throttled = merged(report("n", minutes_ago(0), &[]), agent);
    Reporter::plain(&scene.operator)
        .send(&json!([throttled]))
        .await;
    eventually("the throttle", async || {
        let answer = scene.explain(&owner, &format!("pod/{running} -n a"));
        answer
            .contains("Throttled: On n, for disk: Others wait for sda.")
            .then_some(())
    })
    .await;

    let explained = |subject| -> Value {
        let json = scene.explain(&plane.admin_kubeconfig(), &format!("{subject} -o json"));
        serde_json::from_str(&json).unwrap()
    };
    assert_eq!(explained("n")["breakdown"]["beRequests"]["cpu"], 4000);
    eventually_equals("the account", json!([4000, 10, 14_000]), async || {
        let account = explained("namespaces")["a"].take();
        json!([
            account["held"]["cpu"],
            account["waitingPods"],
            account["waiting"]["cpu"]
        ])
    })
    .await;
    let metrics = scene.operator.metrics().await;
    let held = [("namespace", "a"), ("term", "be_requests")];
    assert_eq!(metrics.sum("headroom_namespace_cpu_cores", &held), 4.0);
    assert!(metrics.sum("headroom_namespace_be_corehours_total", &held[..1]) > 0.0);
}

async fn a_new_leader_carries_on_in_order(scene: &mut Scene) {
    let class = json!({"metadata": {"name": "sooner"}, "value": -5});
    let classes = "/apis/scheduling.k8s.io/v1/priorityclasses";
    scene.plane.api.create(classes, &class).await;
    let sooner = json!({"spec": {"priorityClassName": "sooner"}});
    eventually("the class", async || {
        scene.try_submit("a/urgent", 1, sooner.clone()).await.ok()
    })
    .await;
    let before = scene.running("a").await;
    scene.operator.process.signal(Signal::TERM);
    scene.operator.process.exited().await;
    scene.finish(&format!("a/{}", before[0])).await;
    scene.operator = Operator::start_with_webhook(&scene.plane, &scene.flags).await;
    scene.report("n", 0).await;
    scene.runs("a", 4).await;
    assert_eq!(
        scene.running("a").await,
        [&before[1..], &["urgent".into()]].concat()
    );

    scene.finish("a/urgent").await;
    scene.runs("a", 4).await;
    assert!(
        scene
            .running("a")
            .await
            .iter()
            .all(|name| name.starts_with("job-"))
    );
    assert_eq!(scene.plane.api.events("last", "QuotaFull").await.len(), 1);
}

async fn a_bad_quota_and_another_gate_stop_no_other_pod(scene: &Scene) {
    let api = &scene.plane.api;
    api.create_namespace("c").await;
    scene.quota("c", "500m").await;
    eventually("an Event", async || {
        let events = api.list("/api/v1/namespaces/c/events").await;
        events
            .iter()
            .any(|event| event["reason"] == "InvalidQuota")
            .then_some(())
    })
    .await;

    let queued = json!({"spec": {"schedulingGates": [{"name": "example.com/queue"}]}});
    for key in ["b/queued", "b/kept"] {
        let stored = scene.try_submit(key, 1, queued.clone()).await.unwrap();
        assert_eq!(stored["spec"]["schedulingGates"][1]["name"], GATE);
    }
    scene.submit("b/free", 1).await;
    scene.runs("b", 1).await;
    assert_eq!(scene.running("b").await, ["free"]);
    api.patch(
        &path("b/queued"),
        &json!({"spec": {"schedulingGates": [{"name": GATE}]}}),
    )
    .await;
    scene.runs("b", 2).await;
}

async fn uninstall_lifts_only_our_gate(mut scene: Scene) {
    scene.operator.process.signal(Signal::TERM);
    scene.operator.process.exited().await;
    for namespace in ["a", "b"] {
        for name in scene.running(namespace).await {
            scene.finish(&format!("{namespace}/{name}")).await;
        }
    }
    let done = uninstall(&scene.plane, &[]).await.unwrap();
    assert!(
        done.contains("lift the scheduling gate of 10 pods"),
        "{done}"
    );
    let pods = scene.plane.api.list("/api/v1/pods").await;
    let gates = pods
        .iter()
        .filter_map(|pod| pod["spec"].get("schedulingGates"));
    assert_eq!(
        Vec::from_iter(gates),
        [&json!([{"name": "example.com/queue"}])]
    );
}
