//! Hostile input: damaged traces, and the largest bodies under a memory cap.

use futures::future::join_all;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::json;

use crate::colocation::{EMPTY, QUICK, cluster};
use support::{
    fuzz::fuzz,
    usage::{Reporter, half_hour, minutes_ago},
    *,
};

const MEMORY_CAP: u64 = 512 << 20;

#[test]
fn a_fuzzed_trace_is_replayed_or_refused_but_never_crashes() {
    let mut sample =
        "time,node,namespace,pod,container,cpu,memory,cpu_request,memory_request\n".to_owned();
    for (step, pod) in (0..6).flat_map(|step| [(step, 1), (step, 2)]) {
        sample += &format!(
            "{},n{pod},shop,web{pod},app,{}m,512Mi,2,1Gi\n",
            1_800_000_000 + step * 300,
            100 * step
        );
    }
    let trace = tempfile::NamedTempFile::new().unwrap();
    fuzz(&sample, 150, move |input| {
        std::fs::write(&trace, input).unwrap();
        let output = headroom(&[
            "replay",
            trace.path().to_str().unwrap(),
            "--node-cpu=8",
            "--node-memory=8Gi",
        ]);
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success()
                || (output.status.code() == Some(1) && error.starts_with("error: ")),
            "{error}"
        );
        output.status.success()
    });
}

/// A JSON text of nearly `size` bytes, with as many entries as fit in place of `"FILL"`.
fn filled(shell: serde_json::Value, size: usize, entry: impl Fn(usize) -> String) -> String {
    let shell = shell.to_string();
    let entries = (size - shell.len()) / (entry(999_999).len() + 1);
    shell.replace(r#""FILL":0"#, "\"FILL\"").replace(
        "\"FILL\"",
        &(0..entries).map(entry).collect::<Vec<_>>().join(","),
    )
}

#[tokio::test]
async fn the_largest_bodies_at_once_fit_under_a_memory_cap() {
    let plane = cluster(&["a"]).await;
    plane.install(&["webhook"]);
    let flags = [
        &QUICK[..],
        &["--controllers=colocation,webhook", "--leader-elect=false"],
    ]
    .concat();
    let mut operator = Operator::start_with_webhook(&plane, &flags).await;
    let cap = Rlimit {
        current: Some(MEMORY_CAP),
        maximum: Some(MEMORY_CAP),
    };
    prlimit(
        Pid::from_raw(operator.process.id() as i32),
        Resource::Data,
        cap,
    )
    .unwrap();

    // Many tiny entries are what costs most memory for each byte sent.
    let report = json!([{"node": "a", "timestamp": minutes_ago(60), "containers": {"FILL": 0}}]);
    let report = filled(report, 4 << 20, |index| {
        format!(r#""a/{index}":{{"c":{{"cpu":"0","memory":"0"}}}}"#)
    });
    let pod = json!({"metadata": {"annotations": {"openfuyao.com/qos-level": "BE"}}, "spec": {"containers": ["FILL"]}});
    let review = json!({"request": {"uid": "1", "kind": {"kind": "Pod"}, "namespace": "a", "operation": "CREATE", "object": pod}});
    let crowded = filled(review.clone(), 7 << 20, |_| "{}".into());
    let review = filled(review, 7 << 20, |index| {
        format!(r#"{{"name":"c{index:070}"}}"#)
    });

    let reporter = Reporter::plain(&operator);
    let authority = plane
        .api
        .get(&format!(
            "/api/v1/namespaces/{NAMESPACE}/configmaps/headroom-ca"
        ))
        .await;
    let webhook = http_client(authority["data"]["ca.crt"].as_str().unwrap());
    let url = format!("https://127.0.0.1:{}/mutate", operator.webhook_port);
    let admit = |review: &String| {
        webhook
            .post(&url)
            .header("content-type", "application/json")
            .body(review.clone())
            .send()
    };
    assert_eq!(
        reporter.post("/v1/metrics/usage", report.clone()).await.0,
        200
    );
    assert_eq!(admit(&crowded).await.unwrap().status(), 413);
    let answer = admit(&review).await.unwrap().text().await.unwrap();
    assert!(answer.contains("at most 1000 containers"), "{answer}");
    // Some of these time out, which is as it should be.
    tokio::join!(
        join_all((0..6).map(|_| reporter.post("/v1/metrics/usage", report.clone()))),
        join_all((0..6).map(|_| admit(&review)))
    );

    operator.process.assert_running();
    reporter.send(&half_hour("a", &[])).await;
    plane.api.expect_offer("a", EMPTY, "Measured").await;
}
