//! From measured usage to a scheduled best-effort pod.

use serde_json::json;

use support::simulation::{NODE_NAMES, Simulation};
use support::{
    ControlPlane, Operator, eventually, eventually_equals, headroom, objects::PODS, source,
};

pub async fn show(plane: &ControlPlane, operator: &Operator) -> Simulation {
    let api = &plane.api;
    let kubectl = |arguments: &str| {
        let output = plane
            .kubectl(&arguments.split(' ').collect::<Vec<_>>(), "")
            .unwrap();
        print!("$ kubectl {arguments}\n{output}");
    };
    let batch_pod = async || {
        let selected = format!("{PODS}?labelSelector=job-name=batch");
        api.list(&selected).await.pop().unwrap_or_default()
    };
    let placement = "get pods -l job-name=batch -o custom-columns=PHASE:status.phase,NODE:spec.nodeName,QOS:status.qosClass";

    println!(
        "\n1. Three nodes of 16 cores and 64 GiB are nearly all reserved, and none has reported usage."
    );
    println!("   The pod of a Job that is annotated openfuyao.com/qos-level: BE has to wait.\n");
    let mut simulation = Simulation::create(plane).await;
    for node in NODE_NAMES {
        api.expect_offer(node, (0, 0), "NeverReported").await;
    }
    println!("$ kubectl apply -f examples/best-effort-pod.yaml");
    print!(
        "{}",
        plane
            .kubectl(
                &[
                    "apply",
                    "-f",
                    source("examples/best-effort-pod.yaml").to_str().unwrap()
                ],
                ""
            )
            .unwrap()
    );
    let verdict = eventually("the scheduler", async || {
        batch_pod().await["status"]["conditions"][0]["message"]
            .as_str()
            .map(String::from)
    })
    .await;
    kubectl(placement);
    println!(
        "The scheduler says: {}",
        verdict.split(". ").next().unwrap()
    );

    println!(
        "\n2. The nodes report two hours of usage, and headroom offers what their pods don't need.\n"
    );
    simulation.start_reporting(plane, operator).await;
    for node in NODE_NAMES {
        eventually_equals("an offer", json!("Measured"), async || {
            api.headroom(node).await["reason"].clone()
        })
        .await;
    }
    kubectl("get nodeheadroom");

    println!("\n3. The stock scheduler places the pod.\n");
    let bound = eventually("a binding", async || {
        Some(batch_pod().await).filter(|pod| pod["spec"]["nodeName"].is_string())
    })
    .await;
    // As the node's kubelet would.
    api.patch(
        &format!(
            "{PODS}/{}/status",
            bound["metadata"]["name"].as_str().unwrap()
        ),
        &json!({"status": {"phase": "Running"}}),
    )
    .await;
    kubectl(placement);

    println!(
        "\n4. checkout surges to the 8 cores that it requested, and the offer of node-a shrinks at once.\n"
    );
    let offered = async || {
        api.headroom("node-a").await["offer"]["cpu"]
            .as_i64()
            .unwrap()
    };
    let before = offered().await;
    simulation.surge(true);
    eventually("the offer to shrink", async || {
        (offered().await < before - 4000).then_some(())
    })
    .await;
    let explained = headroom(&[
        "explain",
        "node-a",
        "--kubeconfig",
        plane.admin_kubeconfig().to_str().unwrap(),
    ]);
    print!(
        "$ headroom explain node-a\n{}",
        String::from_utf8_lossy(&explained.stdout)
    );
    simulation.surge(false);
    simulation
}
