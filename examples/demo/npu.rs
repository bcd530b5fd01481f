//! Simulated NPU nodes, and a policy that brings them to Ready.

use serde_json::json;

use support::{ControlPlane, eventually, kubelet::Kubelets};

const POLICIES: &str = "/apis/npu.openfuyao.com/v1/npuclusterpolicies";
const NODES: [&str; 2] = ["npu-1", "npu-2"];

pub async fn show(plane: &mut ControlPlane) {
    // The operator runs as a process here, so its Deployment would only add pods.
    let own = [
        "delete",
        "deployment",
        "headroom",
        "--ignore-not-found",
        "-n",
        support::NAMESPACE,
    ];
    plane.kubectl(&own, "").unwrap();
    plane.start_controllers("daemonset,deployment,replicaset,garbagecollector,serviceaccount");
    let kubelets = Kubelets::start(plane).await;
    kubelets.add_control_plane_node("control-plane").await;
    for name in NODES {
        kubelets.add_npu_node(name, json!({})).await;
    }
    println!(
        "\n5. Two simulated Ascend nodes join, and an NPUClusterPolicy with `spec: {{}}` brings them up.\n"
    );
    let policy = json!({"apiVersion": "npu.openfuyao.com/v1", "kind": "NPUClusterPolicy", "metadata": {"name": "cluster"}, "spec": {}});
    plane.api.create(POLICIES, &policy).await;

    let mut shown = None;
    eventually("the policy to be Ready", async || {
        let status = plane.api.get(&format!("{POLICIES}/cluster")).await["status"].take();
        let components = status["componentStatuses"].as_array()?;
        let running = components
            .iter()
            .filter(|it| it["state"]["type"] == "running")
            .count();
        let phase = status["phase"].as_str()?;
        if shown.replace(running) != Some(running) {
            println!(
                "  {phase:<8}  {running:>2} of {} components running",
                components.len()
            );
        }
        (phase == "Ready" && status["nodes"]["ready"] == NODES.len()).then_some(())
    })
    .await;
    let columns = "accelerator,accelerator-type,npu.openfuyao.com/driver-version";
    let nodes = [
        "get",
        "nodes",
        "-l",
        "openfuyao.com/npu.present",
        "-L",
        columns,
    ];
    for arguments in [&["get", "npuclusterpolicy"][..], &nodes] {
        print!("\n{}", plane.kubectl(arguments, "").unwrap());
    }
}
