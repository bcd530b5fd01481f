//! `deploy/` on a real kubelet and containerd. `make e2e` and `make e2e-v2` run it.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a panic is how a test fails"
)]

mod cgroups;
mod cluster;
mod java;
mod neighbours;
mod runtime;
mod services;
mod spark;
mod workloads;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::{
    cgroups::Cgroup,
    cluster::{Cluster, NODE, has_condition, is_ready, node_kind, until},
    java::a_jvm_sizes_itself_as_in_a_native_pod,
    neighbours::{a_job_gets_the_whole_offer, a_writer_is_throttled_and_released},
    runtime::{a_hundred_containers_start, the_cpu_manager_moves_a_job_off_a_pinned_cpu},
    workloads::{BE, MIB, REST, SPIN, burst, container, hold, pod, small, with_spec},
};
use support::{NAMESPACE, objects::PODS, source};

/// One node is costly, so the steps share it, and each builds on those before.
#[tokio::test(flavor = "multi_thread")]
async fn colocation_on_a_real_node() {
    let start = Instant::now();
    let cluster = &Cluster::start().await;
    macro_rules! steps {
        ($($step:ident),*) => {$(
            println!("{:>4}s {}", start.elapsed().as_secs(), stringify!($step).replace('_', " "));
            $step(cluster).await;
        )*};
    }
    steps!(
        operator_and_agent_run_as_pods,
        real_usage_becomes_an_offer,
        an_annotated_job_is_held_to_its_cpu_limit,
        a_hundred_containers_start,
        a_job_is_killed_at_its_memory_limit,
        a_burst_without_a_limit_stops_short_of_the_other_pods,
        a_job_gets_the_whole_offer,
        a_jvm_sizes_itself_as_in_a_native_pod,
        a_writer_is_throttled_and_released,
        pressure_evicts_be_pods,
        kubelet_restarts_cleanly,
        the_cpu_manager_moves_a_job_off_a_pinned_cpu,
        limits_outlast_the_agent,
        the_agent_outlasts_the_label,
        drain_empties_the_node,
        the_other_pods_were_left_alone
    );
}

async fn operator_and_agent_run_as_pods(cluster: &Cluster) {
    let overlay = source("tests/e2e/overlays").join(node_kind());
    cluster
        .plane
        .kubectl(&["apply", "-k", overlay.to_str().unwrap()], "")
        .unwrap();
    let requests = json!({"requests": {"cpu": "500m", "memory": "400Mi"}});
    cluster
        .create(&pod("server", Some("LS"), &hold(100), requests))
        .await;
    cluster
        .create(&pod("bystander", None, &hold(50), json!({})))
        .await;
    ready(cluster, "operator").await;
    cluster
        .patch_node(json!({"labels": {"node.openfuyao.com/colocation": "true"}}))
        .await;
    ready(cluster, "agent").await;
}

async fn real_usage_becomes_an_offer(cluster: &Cluster) {
    let status = until("the server's usage", async || {
        let status = cluster.headroom("Measured").await;
        let server = (status["contributors"].as_array()?.iter())
            .find(|pod| pod["pod"] == "default/server")?;
        (100 * MIB..110 * MIB)
            .contains(&server["measured"]["memory"].as_i64()?)
            .then_some(status)
    })
    .await;
    assert_eq!(status["protection"], "Enforcing");
    // Of 1 GiB, requests leave less than 350 MiB. The rest is lent from what pods don't use.
    assert!(
        (500 * MIB..800 * MIB).contains(&status["offer"]["memory"].as_i64().unwrap()),
        "{status}"
    );
    let allocatable = &cluster.plane.api.get(NODE).await["status"]["allocatable"];
    assert!(
        allocatable["kubernetes.io/be-memory"].is_string(),
        "{allocatable}"
    );
}

async fn an_annotated_job_is_held_to_its_cpu_limit(cluster: &Cluster) {
    let limits = |cpu, memory| json!({"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"cpu": cpu, "memory": memory}});
    let mut sidecar = container("sidecar", REST, limits("50m", "16Mi"));
    sidecar["restartPolicy"] = "Always".into();
    let spinner = with_spec(
        pod("spinner", BE, SPIN, limits("100m", "32Mi")),
        json!({"initContainers": [sidecar]}),
    );
    until("the webhook", async || {
        let admitted = cluster
            .plane
            .api
            .try_create(&format!("{PODS}?dryRun=All"), &spinner)
            .await
            .ok()?;
        admitted["spec"]
            .to_string()
            .contains("kubernetes.io/be-cpu")
            .then_some(())
    })
    .await;
    cluster.create_job(&spinner).await;
    spinner_is_limited(cluster).await;

    let spinner = cluster.pod("spinner").await;
    let cgroup = Cgroup::of_container(
        cluster,
        &spinner["status"]["containerStatuses"][0],
        &spinner,
    );
    let (start, before) = (Instant::now(), cgroup.cpu_seconds());
    let used = until("twelve periods' worth of CPU time", async || {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Some(cgroup.cpu_seconds() - before).filter(|used| *used >= 1.2)
    })
    .await;
    let cores = used / start.elapsed().as_secs_f64();
    assert!(cores < 0.12, "it used {cores} cores");
    assert!(cgroup.throttled_periods() + Cgroup::of_pod(cluster, &spinner).throttled_periods() > 0);
}

async fn a_job_is_killed_at_its_memory_limit(cluster: &Cluster) {
    let limits = json!({"requests": {"cpu": "10m"}, "limits": {"memory": "64Mi"}});
    cluster
        .create_job(&pod("within", BE, &burst(40), limits.clone()))
        .await;
    cluster
        .create_job(&pod("beyond", BE, &burst(90), limits))
        .await;
    assert_eq!(ended(cluster, "within").await["exitCode"], 0);
    assert_killed(cluster, "beyond").await;
    assert!(!is_disrupted(&cluster.pod("beyond").await));
}

async fn a_burst_without_a_limit_stops_short_of_the_other_pods(cluster: &Cluster) {
    // With the budget in the way, the agent can't have it evicted.
    let budget = json!({"metadata": {"name": "greedy"}, "spec": {"minAvailable": 1, "selector": {"matchLabels": {"name": "greedy"}}}});
    cluster
        .plane
        .api
        .create(
            "/apis/policy/v1/namespaces/default/poddisruptionbudgets",
            &budget,
        )
        .await;
    cluster
        .create(&pod("greedy", BE, &burst(1500), small()))
        .await;
    assert_killed(cluster, "greedy").await;
    // A Job judges a pod as soon as it has failed.
    let failed = until("the pod to fail", async || {
        Some(cluster.pod("greedy").await).filter(|pod| pod["status"]["phase"] == "Failed")
    })
    .await;
    assert!(is_disrupted(&failed), "{failed}");
    until("an Event", async || {
        cluster
            .plane
            .api
            .events("greedy", "MemoryCeiling")
            .await
            .pop()
    })
    .await;
    let peak = Cgroup::of_all_pods(cluster).memory_peak();
    assert!(
        (700 * MIB..1010 * MIB).contains(&peak),
        "pods held {peak} bytes"
    );
}

async fn pressure_evicts_be_pods(cluster: &Cluster) {
    let api = &cluster.plane.api;
    cluster.create(&pod("hog", BE, &hold(250), small())).await;
    cluster.running("hog").await;
    let policies = "/apis/colocation.openfuyao.com/v1alpha1/colocationpolicies";
    let policy = json!({
        "apiVersion": "colocation.openfuyao.com/v1alpha1",
        "kind": "ColocationPolicy",
        "metadata": {"name": "tight"},
        "spec": {"agent": {"memoryWatermark": 0.6}},
    });
    api.create(policies, &policy).await;
    cluster
        .create(&pod("peak", Some("LS"), &hold(250), small()))
        .await;

    cluster.headroom("Pressure").await;
    cluster.gone("hog").await;
    let notes = until("an Event", async || {
        api.events("hog", "MemoryPressure").await.pop()
    })
    .await;
    assert!(notes.contains("above the watermark of 60%"), "{notes}");
    cluster.headroom("Measured").await;
    for spared in ["peak", "spinner"] {
        assert!(
            is_ready(&cluster.pod(spared).await),
            "{spared} was not spared"
        );
    }
    api.delete(&format!("{PODS}/peak")).await;
    api.delete(&format!("{policies}/tight")).await;
}

async fn kubelet_restarts_cleanly(cluster: &Cluster) {
    let exits = || {
        cluster
            .on_node("cat /run/kubelet.exits 2>/dev/null | wc -l")
            .unwrap()
    };
    assert_eq!(exits(), "0");
    cluster.on_node("kill $(cat /run/kubelet.pid)").unwrap();
    until("kubelet to exit", async || (exits() != "0").then_some(())).await;
    cluster.create(&pod("latecomer", BE, REST, small())).await;
    cluster.running("latecomer").await;
    spinner_is_limited(cluster).await;
    assert_eq!(exits(), "1");
}

async fn limits_outlast_the_agent(cluster: &Cluster) {
    let daemon_set = format!("/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets/headroom-agent");
    let select = |label: Value| json!({"spec": {"template": {"spec": {"nodeSelector": {"no-node-has-this": label}}}}});
    cluster
        .plane
        .api
        .patch(&daemon_set, &select("label".into()))
        .await;
    until("the agent to go", async || {
        cluster.own_pods("agent").await.is_empty().then_some(())
    })
    .await;
    spinner_is_limited(cluster).await;

    cluster
        .create(&pod(
            "unseen",
            BE,
            REST,
            json!({"requests": {"cpu": "10m"}, "limits": {"memory": "24Mi"}}),
        ))
        .await;
    let unseen = Cgroup::of_pod(cluster, &cluster.running("unseen").await);
    assert_eq!(unseen.memory_limit(), None);
    cluster
        .plane
        .api
        .patch(&daemon_set, &select(Value::Null))
        .await;
    ready(cluster, "agent").await;
    assert_eq!(unseen.memory_limit(), Some(24 * MIB));
}

async fn the_agent_outlasts_the_label(cluster: &Cluster) {
    let before = cluster.own_pods("agent").await.remove(0);
    cluster
        .patch_node(json!({"labels": {"node.openfuyao.com/colocation": null}}))
        .await;
    cluster.headroom("Unlabelled").await;
    // Long enough for the DaemonSet's controller to have acted.
    cluster
        .plane
        .kubectl(&["delete", "pod", "unseen"], "")
        .unwrap();
    let after = cluster.own_pods("agent").await.remove(0);
    assert_eq!(after["metadata"]["uid"], before["metadata"]["uid"]);
    assert!(after["metadata"]["deletionTimestamp"].is_null());
    spinner_is_limited(cluster).await;
}

async fn drain_empties_the_node(cluster: &Cluster) {
    cluster
        .patch_node(json!({"annotations": {"colocation.openfuyao.com/stop": "drain"}}))
        .await;
    cluster.gone("spinner").await;
    cluster.gone("latecomer").await;
    until("the agent to follow the last BE pod", async || {
        cluster.own_pods("agent").await.is_empty().then_some(())
    })
    .await;
}

async fn the_other_pods_were_left_alone(cluster: &Cluster) {
    for name in ["server", "bystander"] {
        assert!(is_ready(&cluster.pod(name).await), "{name} did not survive");
    }
    let bystander = Cgroup::of_pod(cluster, &cluster.pod("bystander").await);
    assert_eq!((bystander.quota(), bystander.memory_limit()), (None, None));
    assert_eq!(
        (bystander.is_idle(), bystander.throttled_periods()),
        (false, 0)
    );
}

fn is_disrupted(pod: &Value) -> bool {
    has_condition(pod, "DisruptionTarget")
}

async fn ready(cluster: &Cluster, component: &str) {
    until(&format!("the {component} to be ready"), async || {
        let pods = cluster.own_pods(component).await;
        (!pods.is_empty() && pods.iter().all(is_ready)).then_some(())
    })
    .await;
}

async fn spinner_is_limited(cluster: &Cluster) {
    let pod = &cluster.running("spinner").await;
    let container =
        |statuses: &str| Cgroup::of_container(cluster, &pod["status"][statuses][0], pod);
    for (cgroup, millicores, mebibytes) in [
        (Cgroup::of_pod(cluster, pod), 150, 48),
        (container("containerStatuses"), 100, 32),
        (container("initContainerStatuses"), 50, 16),
    ] {
        // On a busy node the budget holds it below its limit.
        until("the spinner's limits", async || {
            (cgroup.quota()? <= millicores * 1000 && cgroup.memory_limit()? == mebibytes * MIB)
                .then_some(())
        })
        .await;
    }
    assert!(!Cgroup::of_pod(cluster, pod).is_idle());
}

async fn ended(cluster: &Cluster, name: &str) -> Value {
    until(&format!("{name} to end"), async || {
        let pod = cluster.pod(name).await;
        pod.pointer("/status/containerStatuses/0/state/terminated")
            .cloned()
    })
    .await
}

/// containerd may miss the OOM of a container that has only just started, and then says `Error`.
async fn assert_killed(cluster: &Cluster, name: &str) {
    let end = ended(cluster, name).await;
    assert_eq!(end["exitCode"], 137, "{end}");
    let uid = cluster.pod(name).await["metadata"]["uid"].take();
    let script = format!(
        "dmesg | grep -c 'oom_memcg=[^,]*pod{}'",
        uid.as_str().unwrap()
    );
    assert!(
        end["reason"] == "OOMKilled" || cluster.on_node(&script).unwrap() != "0",
        "{end}"
    );
}
