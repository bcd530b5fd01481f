//! Two teams share the offer of one node.

use serde_json::{Value, json};

use crate::colocation::explain;
use support::{
    ControlPlane, NAMESPACE, eventually, eventually_equals,
    objects::{merged, pod},
};

const JOBS: usize = 8;

pub async fn show(plane: &ControlPlane) {
    let api = &plane.api;
    let pods = |team| format!("/api/v1/namespaces/{team}/pods");
    let running = async |team| {
        api.list(&format!(
            "{}?fieldSelector=spec.nodeName=node-c",
            pods(team)
        ))
        .await
    };
    let submit = async |team| {
        api.create_namespace(team).await;
        for index in 0..JOBS {
            let job = pod(
                &format!("job-{index}"),
                "",
                json!({"cpu": "1", "memory": "1Gi"}),
            );
            let best_effort = json!({
                "metadata": {"annotations": {"openfuyao.com/qos-level": "BE"}},
                "spec": {"nodeSelector": {"kubernetes.io/hostname": "node-c"}},
            });
            api.create(&pods(team), &merged(job, best_effort)).await;
        }
        let last = format!("{}/job-{}", pods(team), JOBS - 1);
        eventually("a verdict", async || {
            let pod = api.get(&last).await;
            pod["metadata"]["annotations"]
                .get("colocation.openfuyao.com/waiting")
                .map(drop)
        })
        .await;
    };
    let accounts = async || {
        let path = format!("/api/v1/namespaces/{NAMESPACE}/configmaps/headroom-namespaces");
        eventually("the accounts", async || {
            let stored = api.get(&path).await;
            let accounts: Value =
                serde_json::from_str(stored["data"]["namespaces.json"].as_str()?).ok()?;
            for team in ["research", "reports"] {
                (accounts[team]["held"]["cpu"] == 1000 * running(team).await.len()).then_some(())?;
            }
            Some(())
        })
        .await;
        explain(plane, "namespaces");
    };

    println!(
        "\n5. Two teams want node-c. research comes first and takes all of it, so reports waits.\n"
    );
    submit("research").await;
    submit("reports").await;
    accounts().await;
    explain(plane, "pod/job-0 -n reports");

    println!("\n   Two pods of research end. With --fair-share, their room goes to reports.\n");
    for pod in &running("research").await[..2] {
        let name = pod["metadata"]["name"].as_str().unwrap();
        api.delete(&format!("{}/{name}", pods("research"))).await;
    }
    eventually_equals("the share", true, async || {
        running("reports").await.len() >= 2
    })
    .await;
    accounts().await;
    for team in ["research", "reports"] {
        plane
            .kubectl(&["delete", "pods", "--all", "--force", "-n", team], "")
            .unwrap();
    }
}
