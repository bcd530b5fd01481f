//! Simulated NPU nodes: a policy brings them to Ready, and a chip fails and recovers.

use serde_json::{Value, json};

use support::{
    ControlPlane, eventually,
    kubelet::Kubelets,
    npu_reports::{chip_fault, plugin_report, publish},
    objects,
};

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
        "\n6. Two simulated Ascend nodes join, and an NPUClusterPolicy with `spec: {{}}` brings them up.\n"
    );
    let policy = json!({"apiVersion": "npu.openfuyao.com/v1", "kind": "NPUClusterPolicy", "metadata": {"name": "cluster"}, "spec": {}});
    plane.api.create(POLICIES, &policy).await;

    let mut shown = None;
    eventually("the policy to be Ready", async || {
        let status = plane.api.get(&format!("{POLICIES}/cluster")).await["status"].take();
        let mut components = status["componentStatuses"].as_array()?.clone();
        components.retain(|it| it["state"]["type"] != "unmanaged");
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
    show_fault(plane, &kubelets).await;
}

async fn show_fault(plane: &ControlPlane, kubelets: &Kubelets) {
    println!(
        "\n7. With quarantine on, the device plugin of npu-1 reports that a chip fails, and then that it recovers.\n"
    );
    let api = &plane.api;
    api.patch(
        &format!("{POLICIES}/cluster"),
        &json!({"spec": {"quarantine": {"enabled": true}}}),
    )
    .await;
    publish(api, &plugin_report(NODES[1], &[])).await;
    let failed = [chip_fault(3, "80E01801", "SeparateNPU")];
    for (faults, chips, status) in [
        (&[][..], 8, "True"),
        (&failed, 7, "False"),
        (&[], 8, "True"),
    ] {
        publish(api, &plugin_report(NODES[0], faults)).await;
        kubelets.set_chips(NODES[0], 8, chips).await;
        let line = eventually("the node's condition and taint", async || {
            let node = api.get(&format!("{}/{}", objects::NODES, NODES[0])).await;
            let is_health = |it: &&Value| it["type"] == "NPUHealthy" && it["status"] == status;
            let message = node["status"]["conditions"]
                .as_array()?
                .iter()
                .find(is_health)?["message"]
                .as_str()?;
            let taint = node["spec"]["taints"][0]["key"].as_str();
            (taint.is_some() != faults.is_empty()).then(|| {
                format!(
                    "  NPUHealthy={status:<5}  {chips} chips  taint: {:<27}  {message}",
                    taint.unwrap_or("none")
                )
            })
        })
        .await;
        println!("{line}");
    }
}
