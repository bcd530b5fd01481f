//! Single pods, amid the API server's own defaulting and validation.

use reqwest::Method;
use serde_json::{Value, json};

use super::{BE_CPU, BE_MEMORY, LEVEL, ONLY_WEBHOOK, RECORD, admit, at_level, ordinary, start};
use support::{
    ControlPlane, Operator, eventually,
    objects::{self, PODS, merged},
};

pub const CLASSES: &str = "/apis/scheduling.k8s.io/v1/priorityclasses";

#[tokio::test]
async fn existing_priority_classes_work_and_the_global_default_counts_as_unset() {
    let plane = ControlPlane::start().await;
    for class in [
        json!({"metadata": {"name": "priority-be"}, "value": -1000, "preemptionPolicy": "Never"}),
        json!({"metadata": {"name": "priority-ls"}, "value": 1000}),
        json!({"metadata": {"name": "house"}, "value": 5, "globalDefault": true}),
        json!({"metadata": {"name": "urgent"}, "value": 9}),
        json!({"metadata": {"name": "spare"}, "value": -5}),
    ] {
        plane.api.create(CLASSES, &class).await;
    }
    plane.install(&["webhook"]);
    let flags = [
        ONLY_WEBHOOK,
        "--scheduler-name=volcano",
        "--level-priorities",
    ];
    let _operator = Operator::start_with_webhook(&plane, &flags).await;

    let fields = [
        "priorityClassName",
        "priority",
        "preemptionPolicy",
        "schedulerName",
    ];
    for (pod, expected) in [
        (
            at_level(" be ", ordinary("a")),
            json!(["priority-be", -1000, "Never", "volcano"]),
        ),
        (
            at_level("ls", ordinary("a")),
            json!(["priority-ls", 1000, "PreemptLowerPriority", "volcano"]),
        ),
        (
            objects::be_pod("a", "", 500, 1 << 20),
            json!(["priority-be", -1000, "Never", "volcano"]),
        ),
        (
            merged(
                at_level("BE", ordinary("a")),
                json!({"spec": {"priorityClassName": "spare"}}),
            ),
            json!(["spare", -5, "PreemptLowerPriority", "volcano"]),
        ),
        (
            ordinary("a"),
            json!(["house", 5, "PreemptLowerPriority", "default-scheduler"]),
        ),
    ] {
        let spec = &admit(&plane, &pod).await.unwrap()["spec"];
        assert_eq!(json!(fields.map(|field| &spec[field])), expected);
    }

    let urgent = merged(
        ordinary("a"),
        json!({"spec": {"priorityClassName": "urgent"}}),
    );
    for (pod, expected) in [
        (at_level("BE", urgent), "remove it, or use priority-be"),
        (at_level("gold", ordinary("a")), "use HLS, LS or BE"),
        (
            at_level("HLS", ordinary("a")),
            r#"container "app": resources.limits[cpu] is missing"#,
        ),
    ] {
        let refusal = admit(&plane, &pod).await.unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[tokio::test]
async fn an_update_can_change_anything_but_the_level_and_the_record() {
    let plane = ControlPlane::start().await;
    plane
        .api
        .create(PODS, &at_level("BE", ordinary("older")))
        .await;
    plane.api.create(PODS, &ordinary("plain")).await;
    plane.install(&["webhook"]);
    let _operator = Operator::start_with_webhook(&plane, &[ONLY_WEBHOOK]).await;
    plane
        .api
        .create(PODS, &at_level("BE", ordinary("newer")))
        .await;

    for name in ["older", "plain", "newer"] {
        let path = format!("{PODS}/{name}");
        for key in [LEVEL, RECORD] {
            let forged = json!({"metadata": {"annotations": {key: "LS"}}});
            let dry_run = format!("{path}?dryRun=All");
            let refusal = eventually("the edit to be refused", async || {
                plane
                    .api
                    .send(Method::PATCH, &dry_run, Some(&forged))
                    .await
                    .err()
            })
            .await;
            assert!(
                refusal.contains(&format!("[{key}] cannot change")),
                "{refusal}"
            );
        }
        let before = plane.api.get(&path).await;
        let edit = json!({"metadata": {"labels": {"a": "b"}, "annotations": {"note": "c"}}});
        assert_eq!(plane.api.patch(&path, &edit).await["spec"], before["spec"]);
    }
}

#[tokio::test]
async fn unusual_be_pods_are_valid_once_converted() {
    let (plane, _operator) = start(&["--be-default-cpu=250m"]).await;
    let admit_be = async |pod| admit(&plane, &at_level("BE", pod)).await.unwrap();
    let requests = |pod: &Value| pod["spec"]["containers"][0]["resources"]["requests"].clone();
    let converted =
        |cpu, memory| json!({"cpu": "0", "memory": "0", BE_CPU: cpu, BE_MEMORY: memory});

    let empty = objects::pod("empty", "", json!({}));
    assert_eq!(
        requests(&admit_be(empty.clone()).await),
        converted("250", "128Mi")
    );
    let odd = objects::pod("odd", "", json!({"cpu": "1000", "memory": "0.1Gi"}));
    assert_eq!(requests(&admit_be(odd).await), converted("1M", "107374183"));

    // Before 1.34 the API server drops the field, which leaves a pod that asks for nothing.
    let pod_level = merged(
        empty,
        json!({"spec": {"resources": {"limits": {"cpu": "2", "memory": "1Gi"}}}}),
    );
    let is_supported = admit(&plane, &pod_level).await.unwrap()["spec"]["resources"].is_object();
    let pod = admit_be(pod_level).await;
    let (cpu, memory) = if is_supported {
        ("2k", "1Gi")
    } else {
        ("250", "128Mi")
    };
    assert_eq!(requests(&pod), converted(cpu, memory));
    assert_eq!(pod["status"]["qosClass"], "BestEffort");

    let field = json!({"containerName": "app", "resource": "requests.memory", "divisor": "1Mi"});
    let files = json!({"downwardAPI": {"items": [{"path": "memory", "resourceFieldRef": field}]}});
    let mut curious = ordinary("curious");
    curious["spec"]["containers"][0]["env"] =
        json!([{"name": "MEMORY", "valueFrom": {"resourceFieldRef": field}}]);
    curious["spec"]["volumes"] = json!([
        merged(json!({"name": "plain"}), files.clone()),
        {"name": "projected", "projected": {"sources": [files]}},
    ]);
    let pod = admit_be(curious.clone()).await;
    assert_eq!(
        pod["spec"]["containers"][0]["env"],
        json!([{"name": "MEMORY", "value": "256"}])
    );
    let (volumes, key) = (
        &pod["spec"]["volumes"],
        "colocation.openfuyao.com/amount-256",
    );
    assert_eq!(pod["metadata"]["annotations"][key], "256");
    for source in [&volumes[0], &volumes[1]["projected"]["sources"][0]] {
        let reference = &source["downwardAPI"]["items"][0]["fieldRef"];
        assert_eq!(
            reference["fieldPath"],
            format!("metadata.annotations['{key}']")
        );
    }

    plane.api.create(PODS, &at_level("BE", curious)).await;
    let debug = "debug curious --copy-to=copy --image=registry.example/shell --profile=general";
    plane
        .kubectl(&debug.split(' ').collect::<Vec<_>>(), "")
        .unwrap();
    let copy = plane.api.get(&format!("{PODS}/copy")).await;
    assert_eq!(copy["metadata"]["annotations"][key], "256");
    assert_eq!(copy["metadata"]["annotations"][LEVEL], "BE");

    let mut wordy = ordinary("wordy");
    let text = json!(vec![json!({}); 270_000]).to_string();
    wordy["spec"]["containers"][0]["env"] = json!([{"name": "DATA", "value": text}]);
    assert_eq!(requests(&admit_be(wordy).await), converted("500", "256Mi"));

    let ceiling = json!({"metadata": {"name": "ceiling"}, "spec": {"limits": [{"type": "Container", "max": {"cpu": "2"}}]}});
    plane
        .api
        .create("/api/v1/namespaces/default/limitranges", &ceiling)
        .await;
    let mut large = at_level("BE", ordinary("large"));
    large["spec"]["containers"][0]["resources"]["limits"] = json!({"cpu": "20"});
    let refusal = eventually("a LimitRange's max to hold", async || {
        admit(&plane, &large).await.err()
    })
    .await;
    assert!(
        refusal.contains("maximum cpu usage per Container is 2"),
        "{refusal}"
    );
    admit_be(ordinary("small")).await;

    let floor = json!({"metadata": {"name": "floor"}, "spec": {"limits": [{"type": "Container", "min": {"cpu": "10m"}}]}});
    plane
        .api
        .create("/api/v1/namespaces/default/limitranges", &floor)
        .await;
    let refusal = eventually("a LimitRange's min to refuse BE pods", async || {
        admit(&plane, &at_level("BE", ordinary("a"))).await.err()
    })
    .await;
    assert!(
        refusal.contains("minimum cpu usage per Container is 10m"),
        "{refusal}"
    );
}
