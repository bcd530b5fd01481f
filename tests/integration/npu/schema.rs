use super::*;

const OLDER: &str = "tests/integration/npu/older-policy.yaml";

fn render(text: impl AsRef<[u8]>, flags: &[&str]) -> Result<String, String> {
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
        (json!({"quarantine": {"maxNodes": "0%"}}), "maxNodes"),
        (
            json!({"volcano": {"version": "v1.10.0"}}),
            "supported values",
        ),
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
    render_reads_a_file_as_kubectl_does(&plane);
}

fn render_reads_a_file_as_kubectl_does(plane: &ControlPlane) {
    let file = |mode: &str| {
        format!(
            "apiVersion: npu.openfuyao.com/v1\nkind: NPUClusterPolicy\nmetadata: {{name: cluster}}\nspec:\n  nodeD:\n    managed: yes\n    \
         volumeSpec:\n      volumes:\n        - name: own\n          secret:\n            defaultMode: {mode}\n"
        )
    };
    let modes = [
        "0644",
        "420",
        "0o644",
        "0x1A4",
        "0b110100100",
        "4_20",
        "+0644",
        "420.0",
        "4.2e2",
        "00644",
    ];
    let mut files = Vec::from(modes.map(|mode| file(mode).into_bytes()));
    let windows = format!("\u{feff}{}", file("0644").replace('\n', "\r\n"));
    files.push(windows.encode_utf16().flat_map(u16::to_le_bytes).collect());
    files.push(windows.into_bytes());
    let path = plane.directory().join("policy.yaml");
    for bytes in files {
        let text = String::from_utf8_lossy(&bytes);
        std::fs::write(&path, &bytes).unwrap();
        let read = plane.kubectl(
            &[
                "create",
                "--dry-run=client",
                "--validate=false",
                "-o=jsonpath={..defaultMode}",
                "-f",
                path.to_str().unwrap(),
            ],
            "",
        );
        assert_eq!(read.as_deref(), Ok("420"), "{text}");
        let rendered = render(&bytes, &[]).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert!(rendered.contains("defaultMode: 420\n"), "{text}");
    }
}

#[test]
fn render_picks_volcano_for_the_version_of_kubernetes() {
    for (version, tag) in [
        ("1.29", "v1.9.0-v7.3.0"),
        ("v1.30.2-eks-1", "v1.12.0-v26.1.0"),
    ] {
        let images = render(
            policy(json!({})).to_string(),
            &["--images", "--kubernetes-version", version],
        )
        .unwrap();
        assert_eq!(images.matches(tag).count(), 2, "{images}");
        assert!(!images.contains("resilience"));
    }
}

#[test]
fn render_lists_each_image_once() {
    let spec = objects::merged(
        only(&["devicePlugin", "trainer"]),
        json!({"trainer": {"imageSpec": {"registry": "mirror.example"}}}),
    );
    assert_eq!(
        render(policy(spec).to_string(), &["--images"])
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
