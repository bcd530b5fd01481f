//! Replays from a real Prometheus, backfilled by promtool.

use std::{collections::BTreeMap, fmt::Write, process::Command};

use super::*;
use support::{Process, eventually, free_port, http_client, serve};

const STEPS: i64 = 72;
const SCRAPE: usize = 60;

/// Samples by name and labels.
type AllSeries = BTreeMap<(&'static str, String), Vec<(i64, f64)>>;

/// What cAdvisor and kube-state-metrics would have shown of `samples`, in the cluster `ours`.
fn open_metrics(samples: &[Sample]) -> String {
    let mut series = AllSeries::new();
    let mut cpu_seconds = BTreeMap::<&str, f64>::new();
    for sample in samples {
        let Sample { node, pod, .. } = *sample;
        let pod_labels = format!(r#"cluster="ours",namespace="shop",pod="{pod}""#);
        let app = format!(r#"{pod_labels},container="app""#);
        let of_node = |resource| format!(r#"cluster="ours",node="{node}",resource="{resource}""#);
        let memory = (sample.mebibytes << 20) as f64;
        for time in (sample.time - STEP..=sample.time).step_by(SCRAPE).skip(1) {
            let cpu = cpu_seconds.entry(pod).or_insert(1e6);
            *cpu += sample.millicores as f64 / 1000.0 * SCRAPE as f64;
            let usage = [
                ("container_cpu_usage_seconds_total", app.clone(), *cpu),
                ("container_memory_working_set_bytes", app.clone(), memory),
                // Neither a second scrape, the pod's total nor another cluster may be counted.
                (
                    "container_memory_working_set_bytes",
                    format!(r#"{app},job="twin""#),
                    memory,
                ),
                (
                    "container_memory_working_set_bytes",
                    pod_labels.clone(),
                    memory,
                ),
                (
                    "container_memory_working_set_bytes",
                    app.replace("ours", "theirs"),
                    9.0 * memory,
                ),
                (
                    "kube_pod_info",
                    format!(r#"{pod_labels},node="{node}""#),
                    1.0,
                ),
                (
                    "kube_pod_container_resource_requests",
                    format!(r#"{app},resource="cpu""#),
                    2.0,
                ),
                (
                    "kube_pod_container_resource_requests",
                    format!(r#"{app},resource="memory""#),
                    (8 * GI) as f64,
                ),
            ];
            let sizes = [("cpu", 16), ("memory", 64 * GI)]
                .into_iter()
                .filter(|_| pod != "cron");
            let sizes = sizes.map(|(resource, size)| {
                (
                    "kube_node_status_allocatable",
                    of_node(resource),
                    size as f64,
                )
            });
            let level = format!(r#"{pod_labels},annotation_openfuyao_com_qos_level="HLS""#);
            let level = (pod == "db").then_some(("kube_pod_annotations", level, 1.0));
            for (name, labels, value) in usage.into_iter().chain(sizes).chain(level) {
                series
                    .entry((name, labels))
                    .or_default()
                    .push((time, value));
            }
        }
    }
    text_of(series)
}

fn text_of(series: AllSeries) -> String {
    let mut text = String::new();
    for ((name, labels), values) in series {
        for (time, value) in values {
            writeln!(text, "{name}{{{labels}}} {value} {time}").unwrap();
        }
    }
    text + "# EOF\n"
}

/// The server and its URL.
async fn prometheus(folder: &Folder, history: String, flags: &[&str]) -> (Process, String) {
    let (history, data) = (folder.write("history", history), folder.path("data"));
    let backfill = Command::new("promtool")
        .args([
            "tsdb",
            "create-blocks-from",
            "openmetrics",
            "--max-block-duration=48h",
            &history,
            &data,
        ])
        .output()
        .expect("promtool, from the prometheus package, is needed");
    assert!(backfill.status.success(), "{backfill:?}");
    let address = format!("127.0.0.1:{}", free_port());
    let mut command = Command::new("prometheus");
    command
        .args(["--config.file", &folder.write("config.yml", "")])
        .args([
            "--storage.tsdb.path",
            &data,
            "--storage.tsdb.retention.time=100y",
        ])
        .args(["--web.listen-address", &address, "--web.route-prefix=/prom"])
        .args(["--web.external-url", &format!("http://{address}/prom")])
        .args(flags);
    let mut server = Process::spawn(&mut command, folder.path("log").as_ref());
    let url = format!("http://{address}/prom/");
    eventually("Prometheus", async || {
        server.assert_running();
        let ready = http_client("").get(format!("{url}-/ready")).send().await;
        ready.ok()?.error_for_status().ok()
    })
    .await;
    (server, url)
}

#[tokio::test]
async fn history_from_prometheus_gives_the_offers_of_the_same_trace() {
    let (folder, mut samples) = (Folder::new(), samples(STEPS));
    // Prometheus has no rate for the minute before a container's first scrape.
    samples
        .iter_mut()
        .filter(|sample| sample.time == START)
        .for_each(|sample| sample.millicores = 0);
    // It refuses a query over more than a few dozen steps. Backfilled series have no marks of their
    // ends, which a short lookback makes up for.
    let flags = ["--query.max-samples=150", "--query.lookback-delta=50s"];
    let (server, url) = prometheus(&folder, open_metrics(&samples), &flags).await;
    let until = jiff::Timestamp::from_second(START + STEPS * STEP)
        .unwrap()
        .to_string();
    let from = |url: &str, flags: &[&str]| {
        folder.replay(
            &[
                &["--prometheus", url, "--since=1d", "--until", &until],
                flags,
            ]
            .concat(),
        )
    };

    let with_levels = csv(&samples).replace("_request\n", "_request,qos\n");
    let with_levels = with_levels.lines().map(|line| {
        format!(
            "{line}{}\n",
            if line.contains(",db,") { ",HLS" } else { "" }
        )
    });
    let expected = replay(with_levels.collect::<String>(), &SIZE).unwrap();
    assert_eq!(
        from(&url, &["--prometheus-label=cluster=ours"]).unwrap(),
        expected
    );
    let metrics = http_client("")
        .get(format!("{url}metrics"))
        .send()
        .await
        .unwrap();
    let metrics = support::Metrics(metrics.text().await.unwrap());
    let refused = metrics.sum("prometheus_http_requests_total", &[("code", "422")]);
    assert!(
        refused > 0.0,
        "no page was too large, so none had to be split"
    );

    for (url, flag, cause) in [
        (
            url.as_str(),
            r#"--prometheus-label=cluster=x"} or up{a=""#,
            "has no container_memory_working_set_bytes",
        ),
        (
            &url,
            "--prometheus-label=cluster=theirs",
            "has no container_cpu_usage_seconds_total",
        ),
        (&format!("{url}elsewhere"), "--step=1m", "404"),
    ] {
        let message = from(url, &[flag]).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    drop(server);
    let message = from(&url.replace("//", "//me:secret@"), &[]).unwrap_err();
    assert!(
        message.contains("cannot query Prometheus") && !message.contains("secret"),
        "{message}"
    );
}

#[tokio::test]
async fn lingering_series_and_moved_labels_mislead_no_replay() {
    // On each of two nodes a new pod of one Deployment every two minutes, which holds 16 GiB.
    let mut series = AllSeries::new();
    for (node, time) in (START..START + 3600)
        .step_by(30)
        .flat_map(|time| [("a", time), ("b", time)])
    {
        let pod = format!("{node}-{}", (time - START) / 120);
        let of_cadvisor = format!(r#"namespace="shop",pod="{pod}",container="app""#);
        let target = r#"namespace="monitoring",pod="ksm",container="ksm",node="infra""#;
        let of_node = format!(r#"{target},exported_node="{node}""#);
        let of_pod = format!(r#"{of_node},exported_namespace="shop",exported_pod="{pod}""#);
        let owner = format!(
            r#"owner_kind="ReplicaSet",owner_name="web-{}",owner_is_controller="true""#,
            time / 600
        );
        for (name, labels, value) in [
            (
                "container_memory_working_set_bytes",
                of_cadvisor.clone(),
                16 * GI,
            ),
            ("container_cpu_usage_seconds_total", of_cadvisor, 0),
            ("kube_pod_info", of_pod.clone(), 1),
            ("kube_pod_owner", format!("{of_pod},{owner}"), 1),
            (
                "kube_pod_container_resource_requests",
                format!(r#"{of_pod},exported_container="app",resource="cpu""#),
                8,
            ),
            (
                "kube_node_status_allocatable",
                format!(r#"{of_node},resource="cpu""#),
                16,
            ),
            (
                "kube_node_status_allocatable",
                format!(r#"{of_node},resource="memory""#),
                64 * GI,
            ),
        ] {
            series
                .entry((name, labels))
                .or_default()
                .push((time, value as f64));
        }
    }
    let folder = Folder::new();
    let (_server, url) = prometheus(&folder, text_of(series), &[]).await;
    let until = jiff::Timestamp::from_second(START + 3300)
        .unwrap()
        .to_string();
    let flags = [
        "--prometheus",
        &url,
        "--since=55m",
        "--until",
        &until,
        "--step=1m",
    ];
    let replayed = folder.replay(&flags).unwrap();

    // Each pod is charged its request until its workload has been watched for the warm-up.
    let memory = SIZES[1] - (SIZES[1] + 9) / 10 - crate::colocation::estimate((0, 16 * GI)).1;
    let offers: Vec<_> = replayed
        .offers
        .lines()
        .skip(1)
        .map(|line| line.split_once(',').unwrap().1)
        .collect();
    let expected = [("a", 6400), ("b", 6400), ("a", 14_390), ("b", 14_390)];
    assert_eq!(
        offers,
        expected.map(|(node, cpu)| format!("{node},{cpu},{memory}"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_is_sent_and_never_shown() {
    let refuse = async |headers: http::HeaderMap| {
        if headers["authorization"] == "Bearer secret" {
            http::StatusCode::FORBIDDEN
        } else {
            http::StatusCode::UNAUTHORIZED
        }
    };
    let url = serve(axum::Router::new().fallback(refuse)).await;
    let folder = Folder::new();
    let token = folder.write("token", "secret\n");
    let flags = ["--prometheus", &url, "--prometheus-token-file", &token];
    let message = folder.replay(&flags).unwrap_err();
    assert!(
        message.contains("403") && !message.contains("secret"),
        "{message}"
    );
}
