//! Pods that are BE only if there is room.

use super::*;

const FALLBACK: &str = "colocation.openfuyao.com/fallback";

fn is_best_effort(pod: &Value) -> bool {
    let requests = &pod["spec"]["containers"][0]["resources"]["requests"];
    let converted = requests.get("kubernetes.io/be-cpu").is_some();
    assert_eq!(requests["cpu"], if converted { "0" } else { "1" });
    assert_eq!(pod["spec"]["schedulingGates"].is_array(), converted);
    converted
}

#[tokio::test]
async fn a_burst_counts_no_room_twice() {
    let scene = Scene::start(&[("n", 8)], &[]).await;
    let api = &scene.plane.api;
    let falling = |value| json!({"metadata": {"annotations": {FALLBACK: value}}});
    let refusal = scene.try_submit("a/typo", 1, falling("nativ")).await;
    assert!(refusal.unwrap_err().contains("use native"));
    let tried = merged(pod("tried", "", json!({"cpu": "1"})), falling("native"));
    let tried = merged(
        tried,
        json!({"metadata": {"annotations": {"openfuyao.com/qos-level": "BE"}}}),
    );
    for _ in 0..10 {
        assert!(is_best_effort(
            &api.create(&format!("{}?dryRun=All", pods("a")), &tried)
                .await
        ));
    }

    scene.quota("a", "3000").await;
    // No such scheduler runs, so the pods that stay native take nothing from the offer.
    let unplaced = merged(
        falling("native"),
        json!({"spec": {"schedulerName": "absent"}}),
    );
    let stored = scene.burst("a/job", 8, &unplaced).await;
    let (converted, native): (Vec<_>, Vec<_>) = stored.iter().partition(|pod| is_best_effort(pod));
    assert_eq!(converted.len(), 3);
    let name = native[0]["metadata"]["name"].as_str().unwrap();
    let answer = scene.explain(&scene.plane.admin_kubeconfig(), &format!("pod/{name} -n a"));
    assert!(
        answer.contains("It stayed native") && answer.contains("ResourceQuota batch"),
        "{answer}"
    );

    a_second_replica_shares_the_promises(&scene, &tried).await;

    let profile = json!({
        "apiVersion": "colocation.openfuyao.com/v1alpha1", "kind": "ColocationProfile", "metadata": {"name": "all"},
        "spec": {"qosLevel": "BE", "fallback": "native", "namespaceSelector": {}},
    });
    api.create(
        "/apis/colocation.openfuyao.com/v1alpha1/colocationprofiles",
        &profile,
    )
    .await;
    let plain = pod("plain", "", json!({"cpu": "1"}));
    let admit = async || {
        api.create(&format!("{}?dryRun=All", pods("b")), &plain)
            .await
    };
    eventually("the profile", async || {
        let pod = admit().await;
        let skipped =
            pod["metadata"]["annotations"]["colocation.openfuyao.com/profile-skipped"].as_str()?;
        (skipped.contains("no room") && !is_best_effort(&pod)).then_some(())
    })
    .await;
    scene.add_node("more", 8).await;
    eventually_equals("a BE pod", true, async || is_best_effort(&admit().await)).await;
}

/// The reviews go straight to both replicas. No pod comes of them, so only promises hold the room.
async fn a_second_replica_shares_the_promises(scene: &Scene, pod: &Value) {
    let standby = Operator::start(&scene.plane, &scene.flags).await;
    let authority = crate::webhook::ca_bundle(&scene.plane).await;
    let review = crate::webhook::review("CREATE", "b", pod);
    let (http, ports) = (
        http_client(&authority),
        [scene.operator.webhook_port, standby.webhook_port],
    );
    let converts = async |index: usize| {
        let url = format!("https://127.0.0.1:{}/mutate", ports[index % 2]);
        let answer: Value = http
            .post(url)
            .json(&review)
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap();
        let patch = base64::Engine::decode(
            &base64::prelude::BASE64_STANDARD,
            answer["response"]["patch"].as_str().unwrap(),
        );
        String::from_utf8(patch.unwrap()).unwrap().contains(GATE)
    };
    let outcomes = futures::future::join_all((0..16).map(converts)).await;
    assert_eq!(
        outcomes.into_iter().filter(|converted| *converted).count(),
        5
    );
}
