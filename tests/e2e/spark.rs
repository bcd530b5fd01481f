//! Real Spark, submitted as `docs/workloads.md` says, loses a BE executor and still gets it right.

use std::{collections::BTreeSet, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, node_kind, until},
    workloads::{REST, pod},
};
use support::{objects::PODS, printed, source};

const LINES: u32 = 1_000_000;
/// These follow the documented flags, to fit one small node and to cut the job into many tasks.
const SMALL: [&str; 10] = [
    "spark.executor.instances=2",
    "spark.executor.cores=1",
    "spark.executor.memory=512m",
    "spark.driver.memory=512m",
    "spark.kubernetes.executor.request.cores=10m",
    "spark.kubernetes.driver.request.cores=100m",
    "spark.kubernetes.driver.pod.name=driver",
    "spark.kubernetes.submission.waitAppCompletion=false",
    // With etcd 3.4 the API server refuses the kind of watch that Spark asks for.
    "spark.kubernetes.executor.apiPollingInterval=2s",
    "spark.sql.files.maxPartitionBytes=256k",
];

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs pyspark: `make e2e-spark` runs it"]
async fn a_job_outlives_the_eviction_of_a_be_executor() {
    let cluster = &Cluster::start().await;
    prepare(cluster).await;
    submit(cluster);

    let executor = until("an executor to finish a task", async || {
        let line = driver_log(cluster, "Finished task").into_iter().next()?;
        Some(
            line.split_once("(executor ")?
                .1
                .split_once(')')?
                .0
                .to_owned(),
        )
    })
    .await;
    let selected = format!("{PODS}?labelSelector=spark-exec-id={executor}");
    let victim = cluster.plane.api.list(&selected).await.remove(0);
    assert_is_best_effort(&victim);
    let name = victim["metadata"]["name"].as_str().unwrap();
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
    (cluster.plane.api)
        .create(&format!("{PODS}/{name}/eviction"), &eviction)
        .await;
    println!("evicted {name}");

    let replacement = until("Spark to replace the executor", async || {
        let third = format!("{PODS}?labelSelector=spark-exec-id=3");
        cluster.plane.api.list(&third).await.pop()
    })
    .await;
    assert_is_best_effort(&replacement);
    // Each stage gets the whole patience.
    until("the first stage", async || {
        driver_log(cluster, "ShuffleMapStage 0 .* finished").pop()
    })
    .await;
    let driver = until("the driver to end", async || {
        Some(cluster.plane.api.get(&format!("{PODS}/driver")).await)
            .filter(|pod| pod["status"]["phase"] != "Running")
    })
    .await;
    assert_eq!(driver["status"]["phase"], "Succeeded");
    assert_eq!(driver["status"]["qosClass"], "Burstable");

    let redone = driver_log(cluster, "Resubmitted|FetchFailed");
    assert!(!redone.is_empty(), "the eviction cost the job no work");
    println!("{}", redone.join("\n"));
    let counts = driver_log(cluster, "^(all|w[0-9]): ");
    let expected = (0..10).map(|digit| format!("w{digit}: {}", LINES / 10));
    assert_eq!(
        BTreeSet::from_iter(counts),
        expected.chain([format!("all: {LINES}")]).collect()
    );
}

/// Installs headroom, Spark's image and its ServiceAccount, and waits for an offer.
async fn prepare(cluster: &Cluster) {
    let kubectl = |line: &str| {
        let arguments: Vec<_> = line.split(' ').collect();
        cluster.plane.kubectl(&arguments, "").unwrap()
    };
    let overlay = source("tests/e2e/overlays").join(node_kind());
    (cluster.plane)
        .kubectl(&["apply", "-k", overlay.to_str().unwrap()], "")
        .unwrap();
    kubectl("label node node node.openfuyao.com/colocation=true");
    kubectl("create serviceaccount spark");
    kubectl(
        "create role spark --verb=* --resource=pods,services,configmaps,persistentvolumeclaims",
    );
    kubectl("create rolebinding spark --role=spark --serviceaccount=default:spark");

    let archive = cluster.plane.directory().join("spark.tar");
    let mut build = Command::new(source("tests/e2e/spark/image.sh"));
    printed(build.arg(&archive).arg(LINES.to_string()).output().unwrap()).unwrap();
    let import = format!(
        "ctr -n k8s.io images import {} && echo imported",
        archive.display()
    );
    let output = cluster.on_node(&import).unwrap();
    assert!(output.ends_with("imported"), "{output}");

    cluster.headroom("Measured").await;
    let probe = pod("probe", Some("BE"), REST, json!({}));
    until("the webhook", async || {
        let dry_run = format!("{PODS}?dryRun=All");
        cluster.plane.api.try_create(&dry_run, &probe).await.ok()
    })
    .await;
}

/// Runs the `spark-submit` command of the docs against this cluster.
fn submit(cluster: &Cluster) {
    let page = std::fs::read_to_string(source("docs/workloads.md")).unwrap();
    let (_, rest) = page.split_once("```sh\nspark-submit ").unwrap();
    let (command, _) = rest.split_once("```").unwrap();
    let command = command.replace("https://kubernetes.example:6443", &cluster.plane.api.url);
    let mut flags: Vec<_> = command
        .split_whitespace()
        .filter(|word| *word != "\\")
        .collect();
    let job = flags.pop().unwrap();

    let home = std::env::var("SPARK_HOME").expect("run this test with `make e2e-spark`");
    let output = Command::new(Path::new(&home).join("bin/spark-submit"))
        .env_clear()
        .envs(std::env::vars().filter(|(name, _)| ["PATH", "SPARK_HOME"].contains(&name.as_str())))
        .env("HOME", cluster.plane.directory())
        .env("KUBECONFIG", cluster.plane.admin_kubeconfig())
        .env("SPARK_LOCAL_IP", "127.0.0.1")
        .args(flags)
        .args(SMALL.iter().flat_map(|setting| ["--conf", setting]))
        .args([job, "file:///opt/jobs/words"])
        .output();
    printed(output.unwrap()).unwrap();
    println!("submitted the job");
}

/// The lines of the driver's log that match a regular expression.
fn driver_log(cluster: &Cluster, pattern: &str) -> Vec<String> {
    let script = format!(
        "cat /var/log/pods/default_driver_*/*/0.log 2>/dev/null | cut -d' ' -f4- | grep -E '{pattern}'"
    );
    let output = cluster.on_node(&script).unwrap();
    output.lines().map(String::from).collect()
}

fn assert_is_best_effort(executor: &Value) {
    assert_eq!(executor["status"]["qosClass"], "BestEffort");
    assert_eq!(executor["spec"]["priority"], -1000);
    let limits = &executor["spec"]["containers"][0]["resources"]["limits"];
    // The heap, and Spark's least overhead of 384 MiB.
    assert_eq!(limits["kubernetes.io/be-memory"], "896Mi");
}
