//! Steps in which a BE pod gets all that it was promised, and no more than its neighbours can spare.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::{
    cgroups::Cgroup,
    cluster::{Cluster, is_ready, until},
    workloads::{BE, MIB, SPIN, hold, pod, small, with_spec},
};
use support::objects::PODS;

/// Long enough for the agent to have cut the quota or evicted, many times over.
const STEADY_SECONDS: i64 = 12;

pub async fn a_job_gets_the_whole_offer(cluster: &Cluster) {
    // kubelet fails a pod if the offer shrinks just after its binding, so it may take another try.
    let (job, millicores, bytes) = until("a job that takes all that is left", async || {
        let status = cluster.headroom("Measured").await;
        let (offer, taken) = (&status["offer"], &status["breakdown"]["beRequests"]);
        let left = |resource| Some(offer[resource].as_i64()? - taken[resource].as_i64()?);
        let (millicores, bytes) = (left("cpu").filter(|it| *it >= 100)?, left("memory")?);
        // The rest is for its shells, and for the kernel's page tables.
        let script = format!("({SPIN}) & ({SPIN}) & {}", hold((bytes / MIB - 8) as u32));
        let requests =
            json!({"requests": {"cpu": format!("{millicores}m"), "memory": bytes.to_string()}});
        cluster
            .create(&with_spec(
                pod("whole", BE, &script, requests),
                json!({"nodeName": "node"}),
            ))
            .await;
        let job = until("kubelet's verdict", async || {
            Some(cluster.pod("whole").await)
                .filter(|job| is_ready(job) || job["status"]["phase"] == "Failed")
        })
        .await;
        if job["status"]["reason"]
            .as_str()
            .is_some_and(|it| it.starts_with("OutOf"))
        {
            cluster.remove("whole").await;
            return None;
        }
        Some((job, millicores, bytes))
    })
    .await;
    let cgroup = Cgroup::of_pod(cluster, &job);
    until(
        "the job to hold its memory, and to have its CPU",
        async || {
            (cgroup.memory_peak() > bytes - 8 * MIB && cgroup.quota()? >= millicores * 1000)
                .then_some(())
        },
    )
    .await;

    let mut quotas = Vec::new();
    for _ in 0..STEADY_SECONDS {
        tokio::time::sleep(Duration::from_secs(1)).await;
        quotas.push(cgroup.quota().unwrap() / 1000);
    }
    println!(
        "      it asked for {millicores}m and {} MiB; its quotas were {quotas:?}",
        bytes / MIB
    );
    assert!(quotas.iter().sum::<i64>() >= millicores * STEADY_SECONDS);
    let job = cluster.pod("whole").await;
    assert!(
        is_ready(&job) && job["metadata"]["deletionTimestamp"].is_null(),
        "{job}"
    );
    cluster.remove("whole").await;
}

pub async fn a_writer_is_throttled_and_released(cluster: &Cluster) {
    let write = |file, blocks| {
        format!("dd if=/dev/zero of=/disk/{file} {blocks} oflag=direct conv=notrunc 2>/dev/null")
    };
    let flat_out = format!("while {}; do :; done", write("bulk", "bs=4M count=8"));
    cluster
        .create(&with_disk(pod("writer", BE, &flat_out, small())))
        .await;
    let writer = cluster.running("writer").await;
    let own = Cgroup::of_pod(cluster, &writer);
    let container =
        Cgroup::of_container(cluster, &writer["status"]["containerStatuses"][0], &writer);
    let is_limited = || own.has_disk_limit() || container.has_disk_limit();
    let speed = async || {
        let (start, before) = (Instant::now(), cluster.mebibytes_written());
        tokio::time::sleep(Duration::from_secs(3)).await;
        (cluster.mebibytes_written() - before) / start.elapsed().as_secs_f64()
    };
    let is_fast = async || Some(speed().await).filter(|speed| *speed > 40.0);
    let alone = until("the writer to be fast", is_fast).await;
    assert!(!is_limited());

    let commits = format!(
        "while {}; do usleep 200000; done",
        write("log", "bs=4k count=100")
    );
    cluster
        .create(&with_disk(pod("database", Some("LS"), &commits, small())))
        .await;
    let held = until("the writer to be throttled", async || {
        Some(speed().await).filter(|speed| is_limited() && *speed < (alone / 10.0).max(20.0))
    })
    .await;
    assert!(held > 4.0, "the disk writes {held} MiB/s");
    let throttles = until("the reason", async || {
        let throttles = cluster.headroom("Measured").await["throttles"].to_string();
        throttles
            .contains(r#""resource":"disk""#)
            .then_some(throttles)
    })
    .await;
    assert!(!throttles.contains("Unsupported"), "{throttles}");

    cluster.remove("database").await;
    until("the limit to be lifted", async || {
        (!is_limited()).then_some(())
    })
    .await;
    let after = until("the writer to be fast again", is_fast).await;
    println!("      it wrote {alone:.0} MiB/s, then {held:.0}, then {after:.0}");
    cluster.remove("writer").await;
}

fn with_disk(mut pod: Value) -> Value {
    pod["spec"]["containers"][0]["volumeMounts"] = json!([{"name": "disk", "mountPath": "/disk"}]);
    with_spec(
        pod,
        json!({"volumes": [{"name": "disk", "hostPath": {"path": "/var/lib/disk"}}]}),
    )
}

impl Cluster {
    /// To the device that holds the node's `/var/lib/disk`.
    fn mebibytes_written(&self) -> f64 {
        let script = r#"cat /sys/dev/block/$(awk '$5 == "/var/lib/disk" { print $3 }' /proc/self/mountinfo)/stat"#;
        let stat = self.on_node(script).unwrap();
        stat.split_whitespace()
            .nth(6)
            .expect(&stat)
            .parse::<f64>()
            .unwrap()
            / 2048.0
    }

    pub async fn remove(&self, name: &str) {
        self.plane.api.delete(&format!("{PODS}/{name}")).await;
        self.gone(name).await;
    }
}
