use std::collections::BTreeMap;

use super::*;
use crate::npu::manifest;

fn rendered(spec: &PolicySpec) -> Vec<Rendered> {
    let cluster = ClusterFacts {
        namespace: "npu".into(),
        architecture: "amd64".into(),
        ..ClusterFacts::default()
    };
    render(&Catalog::load().unwrap(), spec, &cluster)
}

fn of(spec: Value) -> Vec<Rendered> {
    rendered(&serde_json::from_value(spec).unwrap())
}

fn pod(stack: &[Rendered], component: Component) -> &Value {
    let found = stack.iter().find(|it| it.component == component).unwrap();
    &found.workload["spec"]["template"]["spec"]
}

fn containers(stack: &[Rendered]) -> impl Iterator<Item = &Value> {
    let pods = stack
        .iter()
        .map(|it| &it.workload["spec"]["template"]["spec"]);
    pods.flat_map(|pod| {
        items(&pod["initContainers"])
            .iter()
            .chain(items(&pod["containers"]))
    })
}

fn env(container: &Value) -> BTreeMap<&str, &str> {
    (items(&container["env"]).iter())
        .map(|it| (text(&it["name"]), text(&it["value"])))
        .collect()
}

#[test]
fn an_empty_spec_gives_eleven_components_under_upstreams_names() {
    let names: Vec<_> = of(json!({}))
        .iter()
        .map(|it| Key::of(&it.workload).to_string())
        .collect();
    assert_eq!(
        names,
        [
            "DaemonSet npu/npu-driver",
            "DaemonSet npu/ascend-runtime-containerd",
            "DaemonSet kube-system/ascend-device-plugin",
            "Deployment mindx-dl/ascend-operator-manager",
            "DaemonSet mindx-dl/noded",
            "Deployment volcano-system/volcano-controllers",
            "Deployment volcano-system/volcano-scheduler",
            "Deployment mindx-dl/clusterd",
            "DaemonSet npu-exporter/npu-exporter",
            "DaemonSet npu/mindio-tft",
            "DaemonSet npu/mindio-acp",
        ]
    );
}

#[test]
fn the_fields_of_an_older_policy_have_their_effects() {
    use Component::*;
    let text = include_str!("../../../tests/integration/npu/older-policy.yaml");
    let stack = rendered(&manifest::parse(text).unwrap().spec);
    for (component, pointer, expected) in [
        (
            Driver,
            "/initContainers/0/image",
            json!("mirror.example/npu/installer:1"),
        ),
        (Driver, "/containers/0/imagePullPolicy", json!("Always")),
        (Driver, "/imagePullSecrets", json!([{"name": "pull"}])),
        (Driver, "/nodeSelector/pool", json!("npu")),
        (Driver, "/tolerations/5/key", json!("dedicated")),
        (DevicePlugin, "/runtimeClassName", json!("npu")),
        (
            DevicePlugin,
            "/containers/0/command",
            json!(["/bin/bash", "-c", "--"]),
        ),
        (
            DevicePlugin,
            "/volumes/3",
            json!({"name": "tmp", "emptyDir": {}}),
        ),
        (
            DevicePlugin,
            "/containers/0/resources/limits",
            json!({"cpu": "1", "memory": "500Mi"}),
        ),
        (
            VolcanoController,
            "/containers/0/resources/requests/memory",
            json!("1Gi"),
        ),
        (
            VolcanoScheduler,
            "/containers/0/securityContext/runAsUser",
            json!(0),
        ),
        (Resilience, "/containers/0/command", json!(["controller"])),
        (Resilience, "/volumes/0/hostPath/path", json!("/var/log")),
        // Nothing may hand /var/log to another user.
        (Resilience, "/initContainers", Value::Null),
        (ClusterD, "/nodeSelector/pool", Value::Null),
    ] {
        let actual = pod(&stack, component)
            .pointer(pointer)
            .unwrap_or(&Value::Null);
        assert_eq!(*actual, expected, "{component} {pointer}");
    }
    for (component, name, expected) in [
        (Driver, "DRIVER_VERSION", "24.1.RC3"),
        (Driver, "HOST_DRIVER_SOURCE_PATH", "/srv/drivers"),
        (Runtime, "CHECK_INTERVAL", "60"),
        (Trainer, "NPU_OPERATOR_LOG_LEVEL", "-1"),
        (Trainer, "NPU_OPERATOR_COMPRESS", "true"),
        (NodeD, "HEARTBEAT_INTERVAL", "10"),
        (NodeD, "POLL_INTERVAL", "120"),
    ] {
        assert_eq!(
            env(&pod(&stack, component)["containers"][0])[name],
            expected
        );
    }
    let all = json!(stack.iter().flat_map(Rendered::owned).collect::<Vec<_>>()).to_string();
    assert!(all.contains("{name: volcano-npu_v6.0.0_linux-x86_64}") && !all.contains("mindio-tft"));
}

#[test]
fn no_value_of_the_policy_becomes_part_of_a_command() {
    let log = json!({"logRotate": {"logFile": "/hostile; reboot/x"}});
    let stack = of(json!({
        "operator": {"runtimeClass": "hostile"},
        "driver": {"version": "hostile", "upgradePolicy": {"autoUpgrade": true}, "logRotate": log["logRotate"]},
        "devicePlugin": log, "trainer": log, "nodeD": log, "clusterd": log, "rscontroller": log, "exporter": log,
    }));
    assert_eq!(stack.len(), Component::ALL.len());
    for container in containers(&stack) {
        for word in items(&container["command"])
            .iter()
            .chain(items(&container["args"]))
            .map(text)
        {
            assert!(
                !word.contains("hostile") && !word.starts_with('@'),
                "{word}"
            );
            // The kubelet would rewrite these inside a script, and must fill them in outside one.
            let is_expanded = env(container)
                .keys()
                .any(|name| word.contains(&format!("$({name})")));
            let is_script = word.starts_with("#!");
            assert_eq!(
                is_expanded || word.contains("$$"),
                !is_script && word.contains('$'),
                "{word}"
            );
        }
    }
}

fn revisions(stack: &[Rendered]) -> BTreeMap<Key, &str> {
    stack
        .iter()
        .map(|it| (Key::of(&it.workload), it.revision.as_str()))
        .collect()
}

/// A change to a default, or to the script of a pod that its DaemonSet or Deployment rolls, fails here.
#[test]
fn the_pods_of_the_first_release_stay_until_the_policy_changes() {
    let workloads = include_str!("../../../tests/fixtures/npu/workloads-0.1.0.jsonl").lines();
    let workloads: Vec<Value> = workloads
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let over = |workloads: &[Value], spec: &Value| {
        let cluster = ClusterFacts {
            namespace: "openfuyao-colocation".into(),
            architecture: "arm64".into(),
            choices: Choices {
                volcano: Some(VolcanoVersion::V1_9),
                keeps_resilience_controller: true,
            },
            labelled: workloads
                .iter()
                .map(|it| (Key::of(it), Arc::new(it.clone())))
                .collect(),
            ..ClusterFacts::default()
        };
        let mut stack = render(
            &Catalog::load().unwrap(),
            &serde_json::from_value(spec.clone()).unwrap(),
            &cluster,
        );
        stack.retain(|it| it.component != Component::PackageCheck);
        stack
    };
    let revision = |it: &'_ Value| {
        text(&it["spec"]["template"]["metadata"]["annotations"][keys::REVISION]).to_owned()
    };
    let released: Vec<_> = workloads.iter().map(revision).collect();
    let mut spec = json!({"driver": {"version": "25.5.0", "upgradePolicy": {"autoUpgrade": true}}});
    let first = over(&workloads, &spec);
    assert_eq!(
        first.iter().map(|it| &it.revision).collect::<Vec<_>>(),
        Vec::from_iter(&released)
    );
    assert!(
        first[1].workload.to_string().contains("effective"),
        "new pods get the new script"
    );

    let applied: Vec<_> = first.iter().map(|it| it.workload.clone()).collect();
    spec["quarantine"] = json!({"enabled": true});
    assert_eq!(revisions(&over(&applied, &spec)), revisions(&first));
    spec["ociRuntime"] = json!({"interval": 90});
    for deployed in [&workloads, &applied] {
        let changed = over(deployed, &spec)
            .into_iter()
            .zip(&released)
            .filter(|(it, was)| it.revision != **was);
        assert_eq!(
            changed.map(|(it, _)| it.component).collect::<Vec<_>>(),
            [Component::Runtime]
        );
    }
}

#[test]
fn the_plugin_and_the_scheduler_split_chips_together_or_not_at_all() {
    let command = |args| json!({"devicePlugin": {"commandSpec": {"args": [args]}}});
    for (mut spec, splits) in [
        (json!({}), true),
        (
            json!({"vcscheduler": {"schedulerConfigMap": "tiers: []"}}),
            true,
        ),
        (command("device-plugin -presetVirtualDevice=false"), true),
        (command("-logLevel=1"), false),
        (json!({"vcscheduler": {"managed": false}}), false),
    ] {
        spec["devicePlugin"]["dynamicSplit"] = json!(true);
        let policy: PolicySpec = serde_json::from_value(spec.clone()).unwrap();
        let all = json!(
            rendered(&policy)
                .iter()
                .flat_map(Rendered::owned)
                .collect::<Vec<_>>()
        )
        .to_string();
        let found = [
            "-presetVirtualDevice=false",
            r#"presetVirtualDevice: \"false\""#,
        ]
        .map(|it| all.contains(it));
        assert_eq!(
            (found, policy.unsupported().is_empty()),
            ([splits; 2], splits),
            "{spec}"
        );
    }
}

#[test]
fn a_fuzzed_policy_is_rendered_or_refused() {
    let sample = include_str!("../../../tests/integration/npu/older-policy.yaml");
    let catalog = Catalog::load().unwrap();
    support::fuzz::fuzz(sample, 100, move |input| {
        let Ok(policy) = manifest::parse(&String::from_utf8_lossy(input)) else {
            return false;
        };
        let stack = render(&catalog, &policy.spec, &ClusterFacts::default());
        assert!(containers(&stack).all(|container| container["image"].is_string()));
        true
    });
}
