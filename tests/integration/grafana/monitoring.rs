//! `deploy/monitoring`, with a real Prometheus.

use std::{collections::BTreeSet, fs, process::Command};

use serde_json::{Value, json};

use super::scene::{BINDINGS, DASHBOARDS, Scene};
use support::{
    ControlPlane, NAMESPACE, Process, binary, eventually, eventually_equals, free_port,
    http_client,
    npu_reports::{chip_fault, plugin_report, publish},
    objects::{NODES, PODS, be_pod, colocation_node, merged, node, pod},
    serve, source,
    usage::{GI, Reporter, agent_token, minutes_ago, report},
};

const DASHBOARD_NAMES: [&str; 2] = ["colocation", "npu"];

fn shipped(name: &str) -> Value {
    let text = fs::read_to_string(source("deploy/monitoring").join(name)).unwrap();
    serde_saphyr::from_str(&text).unwrap()
}

fn run(command: &mut Command) {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {said}");
}

#[test]
fn each_alert_fires_when_it_should_and_gives_advice() {
    let tests = source("tests/integration/grafana/alerts.test.yaml");
    run(Command::new("promtool").args(["test", "rules"]).arg(&tests));
    let tests = fs::read_to_string(tests).unwrap();
    for rule in shipped("alerts.yaml")["groups"][0]["rules"]
        .as_array()
        .unwrap()
    {
        assert!(
            tests.contains(rule["alert"].as_str().unwrap()),
            "no test: {rule}"
        );
        assert!(
            rule["annotations"]["description"].is_string(),
            "no advice: {rule}"
        );
    }
}

#[test]
fn the_objects_wrap_the_current_plain_files() {
    let fresh = tempfile::tempdir().unwrap();
    run(Command::new(source("deploy/monitoring/wrap.sh")).arg(fresh.path()));
    for name in ["grafanadashboards.yaml", "prometheusrule.yaml"] {
        let [fresh, kept] = [fresh.path(), &source("deploy/monitoring")]
            .map(|folder| fs::read(folder.join(name)).unwrap());
        assert!(
            fresh == kept,
            "{name} is out of date: run deploy/monitoring/wrap.sh"
        );
    }
    assert_eq!(
        shipped("prometheusrule.yaml")["spec"],
        shipped("alerts.yaml")
    );
}

#[tokio::test]
async fn every_query_runs_on_metrics_that_exist() {
    let plane = ControlPlane::start().await;
    plane.install(&["colocation", "agent", "npu", "grafana", "members"]);
    let flags = [
        "--controllers=colocation,npu,grafana,members",
        "--be-resource-recommend-period=200ms",
        "--save-checkpoint-period=200ms",
    ];
    let scene = Scene::on(plane, &flags).await;
    give_every_feature_work(&scene).await;
    the_dashboards_reach_grafana(&scene).await;
    let (_agent, agent_port) = agent(&scene.plane).await;
    let prometheus = Prometheus::start(&scene, agent_port).await;

    let mut expressions = BTreeSet::new();
    collect_queries(&shipped("alerts.yaml"), &mut expressions);
    let alerts = expressions.clone();
    for name in DASHBOARD_NAMES {
        collect_queries(
            &shipped(&format!("dashboards/{name}.json")),
            &mut expressions,
        );
    }
    let words = expressions
        .iter()
        .flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    for metric in words
        .filter(|word| word.starts_with("headroom_"))
        .collect::<BTreeSet<_>>()
    {
        prometheus.finds(metric).await;
    }
    for expression in &expressions {
        if alerts.contains(expression) {
            prometheus.query(expression).await;
        } else if !expression.starts_with("label_values(") {
            // Data shows that the labels and their values are right too.
            prometheus
                .finds(
                    &expression
                        .replace("$cluster", "local")
                        .replace("$__rate_interval", "1m"),
                )
                .await;
        }
    }
    for job in ["operator", "agent"] {
        prometheus
            .finds(&format!(
                r#"up{{job="headroom-{job}", instance="{job}-pod"}} == 1"#
            ))
            .await;
    }
    prometheus
        .finds(r#"headroom_member_phase{cluster="openfuyao-colocation/east"}"#)
        .await;
    prometheus
        .finds(r#"npu_chip_info_utilization{cluster="local", node="npu", namespace="ml"}"#)
        .await;
    assert_eq!(prometheus.query("up").await.len(), 3);
}

fn collect_queries(value: &Value, found: &mut BTreeSet<String>) {
    let variable = value.get("query").filter(|_| value["type"] == "query");
    found.extend(
        value
            .get("expr")
            .or(variable)
            .and_then(Value::as_str)
            .map(str::to_owned),
    );
    let fields = value
        .as_object()
        .into_iter()
        .flat_map(|object| object.values());
    for inner in fields.chain(value.as_array().into_iter().flatten()) {
        collect_queries(inner, found);
    }
}

/// A series appears only once there has been something to count.
async fn give_every_feature_work(scene: &Scene) {
    let api = &scene.plane.api;
    api.create(NODES, &colocation_node("busy", "10", "100Gi"))
        .await;
    api.create(
        PODS,
        &pod("web", "busy", json!({"cpu": "4", "memory": "4Gi"})),
    )
    .await;
    let token = agent_token(api, "busy").await;
    let reporter = Reporter::over_tls(&scene.plane, &scene.operator, Some(&token)).await;
    let reports = (0..150)
        .rev()
        .map(|minutes| report("busy", minutes_ago(minutes), &[("web", (1000, GI))]));
    reporter.send(&reports.collect()).await;

    api.create(PODS, &be_pod("batch", "draining", 100, GI))
        .await;
    let drain = json!({"metadata": {"annotations": {"colocation.openfuyao.com/stop": "drain"}}});
    api.create(
        NODES,
        &merged(colocation_node("draining", "10", "100Gi"), drain),
    )
    .await;

    let member = json!({"metadata": {"name": "east", "labels": {"colocation.openfuyao.com/member": "true"}}});
    api.create(&format!("/api/v1/namespaces/{NAMESPACE}/secrets"), &member)
        .await;

    let npu = json!({
        "metadata": {"labels": {"feature.node.kubernetes.io/pci-1200_19e5_d802.present": "true"}},
        "status": {"nodeInfo": {"containerRuntimeVersion": "containerd://1.7.27"}},
    });
    api.create(NODES, &merged(node("npu", "10", "100Gi"), npu))
        .await;
    publish(
        api,
        &plugin_report("npu", &[chip_fault(3, "80E01801", "SeparateNPU")]),
    )
    .await;
    let policy = "apiVersion: npu.openfuyao.com/v1\nkind: NPUClusterPolicy\nmetadata: {name: cluster}\nspec: {}";
    scene.plane.kubectl(&["create", "-f", "-"], policy).unwrap();
}

async fn the_dashboards_reach_grafana(scene: &Scene) {
    let default = json!({"metadata": {"annotations": {"monitoring.appscode.com/is-default-grafana": "true"}}});
    scene
        .plane
        .api
        .patch(&format!("{BINDINGS}/main"), &default)
        .await;
    let objects = source("deploy/monitoring/grafanadashboards.yaml");
    scene
        .plane
        .kubectl(&["apply", "-f", objects.to_str().unwrap()], "")
        .unwrap();
    for name in DASHBOARD_NAMES {
        let collection = DASHBOARDS.replace("default", NAMESPACE);
        scene
            .reaches(&format!("{collection}/headroom-{name}"), "Synced")
            .await;
        let stored = scene
            .grafana
            .get(&format!("/api/dashboards/uid/headroom-{name}"))
            .await;
        assert_eq!(
            stored["dashboard"]["panels"],
            shipped(&format!("dashboards/{name}.json"))["panels"]
        );
    }
}

/// Without cgroups or an operator, which is enough to serve its gauges.
async fn agent(plane: &ControlPlane) -> (Process, u16) {
    let port = free_port();
    let mut command = Command::new(binary());
    command
        .args([
            "agent",
            "--node=busy",
            "--dry-run",
            "--health-probe-addr=0",
            "--kubeconfig",
        ])
        .arg(plane.kubeconfig_of("headroom-agent").await)
        .arg("--cgroup-root")
        .arg(plane.directory().join("no-cgroups"))
        .arg(format!(
            "--usage-report-addr=http://127.0.0.1:{}",
            free_port()
        ))
        .arg(format!("--metrics-bind-address=127.0.0.1:{port}"));
    (plane.spawn("agent", &mut command), port)
}

/// Serves a busy, an idle and a free chip under the names and labels of Huawei's exporter.
async fn exporter() -> String {
    let mut text = String::new();
    for (id, namespace, pod, busy) in [
        (0, "ml", "training", 90),
        (1, "ml", "notebook", 0),
        (2, "", "", 0),
    ] {
        let labels = format!(
            r#"container_name="{pod}",id="{id}",model_name="910B3-Ascend-V1",namespace="{namespace}",pcie_bus_info="0000:C{id}:00.0",pod_name="{pod}",vdie_id="0-{id}""#
        );
        for (name, value) in [
            ("utilization", busy),
            ("vector_utilization", busy),
            ("health_status", 1),
            ("hbm_used_memory", 3400),
        ] {
            text += &format!("npu_chip_info_{name}{{{labels}}} {value}\n");
        }
    }
    let url =
        serve(axum::Router::new().route("/metrics", axum::routing::get(async move || text))).await;
    url.trim_start_matches("http://").into()
}

struct Prometheus {
    url: String,
    http: reqwest::Client,
    _process: Process,
}

impl Prometheus {
    /// With the shipped configuration. Fixed targets stand in for what it would discover, because
    /// Debian builds Prometheus without discovery in Kubernetes.
    async fn start(scene: &Scene, agent_port: u16) -> Self {
        let target = |component: &str, port_name: &str, port: u16| {
            json!({"targets": [format!("127.0.0.1:{port}")], "labels": {
                "__meta_kubernetes_pod_name": format!("{component}-pod"),
                "__meta_kubernetes_pod_container_port_name": port_name,
                "__meta_kubernetes_pod_label_app_kubernetes_io_name": "headroom",
                "__meta_kubernetes_pod_label_app_kubernetes_io_component": component,
            }})
        };
        let targets = [
            target("operator", "metrics", scene.operator.metrics_port),
            target("operator", "probes", scene.operator.probe_port),
            target("agent", "metrics", agent_port),
        ];
        let mut config = shipped("prometheus.yaml");
        let local = json!({"kubernetes_sd_configs": null, "static_configs": targets, "scrape_interval": "1s"});
        json_patch::merge(&mut config["scrape_configs"][0], &local);
        let exporter = json!({"targets": [exporter().await], "labels": {
            "__meta_kubernetes_pod_label_app": "npu-exporter",
            "__meta_kubernetes_pod_container_port_name": "http",
            "__meta_kubernetes_pod_node_name": "npu",
            // As the Prometheus Operator adds it.
            "namespace": "npu-exporter",
        }});
        json_patch::merge(
            &mut config["scrape_configs"][1],
            &merged(local, json!({"static_configs": [exporter]})),
        );
        config["scrape_configs"][1]
            .as_object_mut()
            .unwrap()
            .remove("kubernetes_sd_configs");
        let directory = scene.plane.directory();
        fs::write(directory.join("prometheus.yaml"), config.to_string()).unwrap();
        fs::copy(
            source("deploy/monitoring/alerts.yaml"),
            directory.join("alerts.yaml"),
        )
        .unwrap();

        let address = format!("127.0.0.1:{}", free_port());
        let mut command = Command::new("prometheus");
        command
            .args([
                "--config.file=prometheus.yaml",
                "--storage.tsdb.path=prometheus",
            ])
            .arg(format!("--web.listen-address={address}"));
        let mut process = scene.plane.spawn("prometheus", &mut command).quiet();
        let (url, http) = (format!("http://{address}"), http_client(""));
        eventually("Prometheus", async || {
            process.assert_running();
            http.get(format!("{url}/-/ready"))
                .send()
                .await
                .ok()?
                .error_for_status()
                .ok()
        })
        .await;
        Self {
            url,
            http,
            _process: process,
        }
    }

    async fn query(&self, expression: &str) -> Vec<Value> {
        let request = self
            .http
            .get(format!("{}/api/v1/query", self.url))
            .query(&[("query", expression)]);
        let reply: Value = request.send().await.unwrap().json().await.unwrap();
        assert_eq!(reply["status"], "success", "{expression}: {reply}");
        reply["data"]["result"].as_array().unwrap().clone()
    }

    async fn finds(&self, expression: &str) {
        eventually_equals(expression, true, async || {
            !self.query(expression).await.is_empty()
        })
        .await;
    }
}
