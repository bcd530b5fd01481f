//! From measured usage to a scheduled best-effort pod.

use serde_json::json;

use support::simulation::{NODE_NAMES, Simulation};
use support::{
    ControlPlane, Operator, eventually, eventually_equals, headroom, objects::PODS, source,
};

pub fn explain(plane: &ControlPlane, arguments: &str) {
    let kubeconfig = format!("--kubeconfig={}", plane.admin_kubeconfig().display());
    let command: Vec<_> = ["explain", &kubeconfig]
        .into_iter()
        .chain(arguments.split(' '))
        .collect();
    let explained = support::printed(headroom(&command)).unwrap();
    print!("$ headroom explain {arguments}\n{explained}");
}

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
    let name = eventually("a verdict", async || {
        let metadata = batch_pod().await["metadata"].take();
        metadata["annotations"].get("colocation.openfuyao.com/waiting")?;
        metadata["name"].as_str().map(String::from)
    })
    .await;
    kubectl(placement);
    explain(plane, &format!("pod/{name}"));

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
    explain(plane, "node-a");
    simulation.surge(false);
    simulation
}
