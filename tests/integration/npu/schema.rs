use super::*;

const OLDER: &str = "tests/integration/npu/older-policy.yaml";

fn render(text: &str, flags: &[&str]) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    printed(headroom(
        &[&["render", "-f", file.path().to_str().unwrap()], flags].concat(),
    ))
}

#[tokio::test]
async fn policies_are_checked_when_they_are_applied() {
    let plane = ControlPlane::start().await;
    let apply = |text: &str| plane.kubectl(&["apply", "--validate=strict", "-f", "-"], text);
    apply(&String::from_utf8(headroom(&["crds"]).stdout).unwrap()).unwrap();
    let older = std::fs::read_to_string(source(OLDER)).unwrap();
    eventually("the CRD", async || apply(&older).ok()).await;
    let stored = plane.api.get(POLICY).await;
    assert_eq!(stored["spec"]["dra"]["softVNPU"], json!({"shareCount": 16}));
    assert_eq!(stored["spec"]["driver"]["managed"], true);

    let upgrades = |policy| json!({"driver": {"upgradePolicy": policy}});
    for (spec, complaint) in [
        (json!({"drivers": {}}), "unknown field"),
        (
            json!({"clusterd": {"logRotate": {"compress": true}}}),
            "only the trainer can compress",
        ),
        (
            json!({"clusterd": {"logRotate": {"logLevel": "loud"}}}),
            "supported values",
        ),
        (
            json!({"clusterd": {"logRotate": {"logFile": "/x.log"}}}),
            "logFile",
        ),
        (
            json!({"clusterd": {"resources": {"limits": {"cpu": "lots"}}}}),
            "limits.cpu",
        ),
        (
            json!({"nodeD": {"pollInterval": 5}}),
            "greater than or equal to 60",
        ),
        (
            json!({"operator": {"runtimeClass": "a]\nb"}}),
            "runtimeClass",
        ),
        (
            json!({"operator": {"runtimeClass": "runc"}}),
            "containerd's own handler",
        ),
        (
            json!({"driver": {"version": "1; reboot"}}),
            "spec.driver.version",
        ),
        (upgrades(json!({"maxUnavailable": 0})), "from 1 to 5000"),
        (
            upgrades(json!({"maxUnavailable": "half"})),
            "maxUnavailable",
        ),
        (
            upgrades(json!({"maxParallelUpgrades": 0})),
            "greater than or equal to 1",
        ),
    ] {
        let path = format!("{POLICIES}?fieldValidation=Strict");
        let refusal = plane
            .api
            .try_create(&path, &policy(spec))
            .await
            .unwrap_err();
        assert!(refusal.contains(complaint), "{refusal}");
    }
    let second = objects::merged(policy(json!({})), json!({"metadata": {"name": "second"}}));
    assert!(
        apply(&second.to_string())
            .unwrap_err()
            .contains("must be named 'cluster'")
    );

    // The API server accepts all that is rendered.
    plane.api.create_namespace(NAMESPACE).await;
    apply(&render(&older, &[]).unwrap()).unwrap();
    let overlay = plane
        .kubectl(
            &[
                "kustomize",
                source("deploy/colocation-only").to_str().unwrap(),
            ],
            "",
        )
        .unwrap();
    assert!(
        overlay.contains("--controllers=colocation,webhook\n") && !overlay.contains("headroom-npu")
    );
}

#[test]
fn render_lists_each_image_once() {
    let spec = objects::merged(
        only(&["devicePlugin", "trainer"]),
        json!({"trainer": {"imageSpec": {"registry": "mirror.example"}}}),
    );
    assert_eq!(
        render(&policy(spec).to_string(), &["--images"])
            .unwrap()
            .lines()
            .collect::<Vec<_>>(),
        [
            "hub.oepkgs.net/openfuyao/ascendhub/ascend-k8sdeviceplugin:v7.3.0",
            "hub.oepkgs.net/openfuyao/busybox:1.36.1",
            "mirror.example/openfuyao/ascendhub/ascend-operator:v7.3.0",
        ]
    );
}

#[test]
fn render_names_what_is_wrong_with_a_file() {
    let file = |spec| policy(spec).to_string();
    for (text, complaint) in [
        (String::new(), "holds no NPUClusterPolicy"),
        ("a: [".into(), "line 1"),
        (format!("{0}\n---\n{0}", file(json!({}))), "more than one"),
        (
            file(json!({"driver": {"manged": false}})),
            "unknown field \"spec.driver.manged\"",
        ),
        (
            file(json!({"driver": {"version": 25.5}})),
            "spec.driver.version must be of type string",
        ),
        (
            file(json!({"nodeD": {"pollInterval": 5}})),
            "must be from 60 to 600",
        ),
        (
            file(json!({"nodeD": {"env": [{}]}})),
            "spec.nodeD.env[0].name is required",
        ),
        (" ".repeat(4 << 20), "larger than 3 MiB"),
    ] {
        let error = render(&text, &[]).unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
}
