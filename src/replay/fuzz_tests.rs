//! Damaged history is replayed or refused.

use std::{fs, time::Duration};

use indicatif::ProgressBar;
use serde_json::json;
use support::fuzz::fuzz;

use super::*;
use crate::model::testing::START;

const SETTINGS: Settings = Settings {
    tuning: Tuning::DEFAULT,
    node_size: NodeSize {
        cpu: Some(Millicores(8000)),
        memory: Some(Bytes::mebibytes(8192)),
    },
    offers: false,
    report: false,
    job: None,
    prices: [None; 2],
};

#[test]
fn a_fuzzed_trace_is_replayed_or_refused() {
    let mut sample =
        "time,node,namespace,pod,container,cpu,memory,cpu_request,memory_request,workload\n"
            .to_owned();
    for (step, pod) in (0..6).flat_map(|step| [(step, 1), (step, 2)]) {
        let (time, cpu) = (1_800_000_000 + step * 900, 100 * step);
        sample += &format!("{time},n{pod},shop,web{pod},app,{cpu}m,512Mi,2,1Gi,web\n");
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fuzz(&sample, 1000, move |input| {
        fs::write(&file, input).unwrap();
        trace::replay(file.reopen().unwrap(), SETTINGS, &ProgressBar::hidden()).is_ok()
    });
}

/// The second line answers the query for the samples' times, and the first all others.
#[test]
fn a_fuzzed_reply_of_prometheus_is_replayed_or_refused() {
    let request = prometheus::Request {
        until: START,
        since: Duration::from_mins(90),
        step: Duration::from_mins(15),
        labels: Vec::new(),
    };
    let last = START.unix_millis() / 900_000 * 900;
    let series = |resource: &str, value: &dyn Fn(i64) -> i64| {
        let labels = json!({
            "namespace": "shop", "pod": "web-1", "container": "app", "node": "n", "resource": resource,
            "owner_kind": "ReplicaSet", "owner_name": "web", "annotation_openfuyao_com_qos_level": "LS",
        });
        let times = (0..=6).rev().map(|ago| last - 900 * ago);
        let values = times.map(|time| json!([time, value(time).to_string()]));
        json!({"metric": labels, "values": Vec::from_iter(values)})
    };
    let amounts = [("", 2), ("cpu", 4), ("memory", 1024)];
    let amounts = amounts.map(|(resource, amount)| series(resource, &|_| amount));
    let [amounts, times] = [json!(amounts), json!([series("", &|time| time)])]
        .map(|result| json!({"data": {"result": result}}));
    fuzz(&format!("{amounts}\n{times}"), 500, move |input| {
        let fetch = |query: &str, _| {
            let line = usize::from(query.contains("timestamp("));
            let reply = input.split(|byte| *byte == b'\n').nth(line);
            Ok(reply.unwrap_or_default().to_vec())
        };
        prometheus::replay(&fetch, &request, SETTINGS, &ProgressBar::hidden()).is_ok()
    });
}
