//! The runtime writes to the same cgroups as the agent, and fails if they don't take its values.

use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, until},
    spinner_is_limited,
    workloads::{BE, REST, container, pod, with_spec},
};

/// Many, because a write of the agent's lands amid the runtime's in about one start of fifty.
pub async fn a_hundred_containers_start(cluster: &Cluster) {
    let limits = json!({"requests": {"cpu": "10m", "memory": "4Mi"}, "limits": {"cpu": "1", "memory": "32Mi"}});
    let containers =
        Vec::from_iter((0..25).map(|it| container(&format!("c{it}"), "true", limits.clone())));
    let many = with_spec(
        pod("many", BE, "true", limits),
        json!({"containers": containers}),
    );
    for _ in 0..4 {
        cluster.create(&many).await;
        let status = until("the containers to end", async || {
            Some(cluster.pod("many").await["status"].take())
                .filter(|it| it["phase"] == "Succeeded" || it["phase"] == "Failed")
        })
        .await;
        assert_eq!(status["phase"], "Succeeded", "{status}");
        cluster.remove("many").await;
    }
}

pub async fn the_cpu_manager_moves_a_job_off_a_pinned_cpu(cluster: &Cluster) {
    let settings =
        "cpuManagerPolicy: static\\ncpuManagerReconcilePeriod: 1s\\nkubeReserved: {cpu: 100m}\\n";
    let restart = "rm /var/lib/kubelet/cpu_manager_state; kill $(cat /run/kubelet.pid)";
    let script = format!("printf '{settings}' >>kubelet.yaml; {restart}");
    assert_eq!(cluster.on_node(&script).unwrap(), "");
    let all = until("the CPU manager", async || cpus(cluster, "bystander").await).await;

    let whole_cpu = json!({"limits": {"cpu": "1", "memory": "16Mi"}});
    cluster.create(&pod("pinned", None, REST, whole_cpu)).await;
    let shared = until("a pinned CPU", async || {
        cpus(cluster, "bystander").await.filter(|it| *it != all)
    })
    .await;
    until("the job to leave it", async || {
        cpus(cluster, "spinner").await.filter(|it| *it == shared)
    })
    .await;
    cluster.remove("pinned").await;
    until("the job to get it back", async || {
        cpus(cluster, "spinner").await.filter(|it| *it == all)
    })
    .await;
    // On v2 each update takes away the container's quota, and the agent puts it back.
    spinner_is_limited(cluster).await;
}

/// The CPUs that containerd last gave a pod's container, if that update succeeded.
async fn cpus(cluster: &Cluster, name: &str) -> Option<String> {
    let pod = cluster.pod(name).await;
    let id = pod["status"]["containerStatuses"][0]["containerID"].as_str()?;
    let (_, id) = id.split_once("://")?;
    let run = |script: String| cluster.on_node(&script).unwrap();
    let info = run(format!("ctr -n k8s.io containers info {id}"));
    let info: Value = serde_json::from_str(&info).unwrap();
    let cpus = info["Spec"]["linux"]["resources"]["cpu"]["cpus"].as_str()?;
    let last = run(format!(
        "grep 'UpdateContainerResources for .*{id}' /var/log/containerd.log | tail -n 1"
    ));
    last.contains("returns successfully").then(|| cpus.into())
}
