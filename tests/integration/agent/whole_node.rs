//! What the agent must see besides its pods' containers.

use serde_json::{Value, json};

use super::{Layout, MIB, Node, OPERATOR_FLAGS, control_plane};
use support::{
    ControlPlane, Operator, eventually, eventually_equals,
    objects::{NODES, PODS, merged, pod},
};

const FLAGS: [&str; 1] = ["--metrics-scrape-period=1s"];

#[tokio::test]
async fn only_what_is_really_spare_is_lent() {
    let plane = control_plane().await;
    let operator = Operator::start(&plane, &OPERATOR_FLAGS).await;
    tokio::join!(
        all_of_a_pods_cgroup_counts(&plane, &operator),
        huge_pages_are_never_free(&plane, &operator),
        pinned_cpus_are_not_lent(&plane, &operator, "pinned-v1", Layout::V1),
        pinned_cpus_are_not_lent(&plane, &operator, "pinned-v2", Layout::V2),
        containers_outside_their_pods_are_a_fault(&plane, &operator),
    );
}

async fn all_of_a_pods_cgroup_counts(plane: &ControlPlane, operator: &Operator) {
    let node = Node::create(plane, "tmpfs", Layout::V2).await;
    let memory = json!({"memory": "1000Mi"});
    let status = json!({"status": {"capacity": memory, "allocatable": memory}});
    plane
        .api
        .patch(&format!("{NODES}/tmpfs/status"), &status)
        .await;
    let holder = node
        .run("burstable", &pod("holder", "", json!({"cpu": "1"})))
        .await;
    holder.container("app").hold(50, 0);
    let hold =
        |mebibytes| [&holder, &node.tree.kubepods, &node.tree.root].map(|it| it.hold(mebibytes, 0));
    hold(700);
    let _agent = node.start_agent(operator, &FLAGS).await;
    let room = |status: &Value| status["breakdown"]["room"]["memory"].as_i64().unwrap_or(0) / MIB;
    let status = node
        .headroom("room", |status| status["reason"] == "Measured")
        .await;
    assert_eq!(status["breakdown"]["measured"]["memory"], 700 * MIB);
    assert!((150..=200).contains(&room(&status)), "{status}");

    plane
        .api
        .delete(&format!("{PODS}/holder?gracePeriodSeconds=0"))
        .await;
    hold(800);
    node.headroom("less room", |status| room(status) == 100)
        .await;
    hold(0);
    node.headroom("all the room", |status| room(status) > 800)
        .await;
}

async fn huge_pages_are_never_free(plane: &ControlPlane, operator: &Operator) {
    let node = Node::create(plane, "huge", Layout::V2).await;
    node.host.set_huge_pages(600);
    let job = node.run_be("beside-huge-pages", 100, 180).await;
    node.tree.root.hold(380, 0);
    let _agent = node.start_agent(operator, &FLAGS).await;
    assert_eq!(job.limits().1, Some(180));
    node.headroom("pressure", |status| status["reason"] == "Pressure")
        .await;
}

async fn pinned_cpus_are_not_lent(
    plane: &ControlPlane,
    operator: &Operator,
    name: &str,
    layout: Layout,
) {
    let node = Node::create(plane, name, layout).await;
    // The second is in the shared pool, which happens to be as large as its request.
    for (class, cpu, cpus) in [("guaranteed", "6", "0-5"), ("burstable", "2", "8,10")] {
        let idle = pod(&format!("{name}-{class}"), "", json!({"cpu": cpu}));
        node.run(class, &idle).await.container("app").set_cpus(cpus);
    }
    let agent = node
        .start_agent(operator, &[FLAGS[0], "--cpu-target=0.9"])
        .await;
    // Until the pods have warmed up, their requests fill the node.
    let status = node
        .headroom("room", |status| {
            status["reason"] == "Measured" && status["offer"]["cpu"] != 0
        })
        .await;
    let offer = status["offer"]["cpu"].as_i64().unwrap();
    assert!((500..=1200).contains(&offer), "{status}");
    (agent.shows("headroom_agent_be_cpu_budget_cores", &[], |cores| {
        cores == 1.2
    }))
    .await;
}

async fn containers_outside_their_pods_are_a_fault(plane: &ControlPlane, operator: &Operator) {
    let node = Node::create(plane, "drivers", Layout::V2).await;
    let job = node.run_be("unbound", 100, 0).await;
    let outside =
        "system.slice/containerd.service/kubepods-besteffort-pod1.slice:cri-containerd:app";
    node.tree.root.child(outside);
    node.site.mount_ca(plane).await;
    let mut agent = node.spawn_agent(operator.report_port, &FLAGS).await;
    agent.answers(503, "the same cgroup driver").await;
    node.headroom("no room", |status| status["reason"] == "NotEnforcing")
        .await;
    job.container("app");
    agent.answers(200, "ok").await;
}

#[tokio::test]
async fn an_agent_starts_without_etcd_and_limits_containers_before_kubelet_names_them() {
    let plane = control_plane().await;
    let node = Node::create(&plane, "a", Layout::V2).await;
    let container = |name, cpu, memory| {
        let limits = json!({"kubernetes.io/be-cpu": cpu, "kubernetes.io/be-memory": memory});
        json!({"name": name, "image": "registry.example/app", "resources": {"limits": limits}})
    };
    let sidecar = merged(
        container("sidecar", 100, "20Mi"),
        json!({"restartPolicy": "Always"}),
    );
    let spec = json!({"nodeName": "a", "initContainers": [sidecar], "containers": [container("app", 2000, "300Mi")]});
    let created = plane
        .api
        .create(PODS, &json!({"metadata": {"name": "java"}, "spec": spec}))
        .await;
    let job = node
        .tree
        .pod("besteffort", created["metadata"]["uid"].as_str().unwrap());
    let sandbox = job.container("sandbox");

    let from_etcd = async || {
        let metrics = plane.kubectl(&["get", "--raw=/metrics"], "").unwrap();
        let is_pods = |line: &&str| {
            line.starts_with("apiserver_storage_list_total") && line.contains("pods\"")
        };
        metrics.lines().find(is_pods).unwrap().to_owned()
    };
    let before = from_etcd().await;
    let mut agent = node.spawn_agent(support::free_port(), &[]).await;
    agent.answers(200, "ok").await;
    assert_eq!(from_etcd().await, before);

    let mut started = Vec::new();
    for (id, limits) in [("1", (Some(100), Some(20))), ("2", (Some(2000), Some(300)))] {
        let cgroup = job.container(id);
        eventually_equals("presumed limits", limits, async || cgroup.limits()).await;
        started.push(cgroup);
    }
    assert_eq!(sandbox.limits(), (None, None));
    // The runtime reads back the weight that it writes, so that waits for kubelet's word.
    let weight = || std::fs::read_to_string(started[0].cpu_file("cpu.weight")).unwrap();
    assert_eq!(weight().trim(), "1");

    // kubelet's word counts, if the presumption was wrong.
    let status = |name, id| json!([{"name": name, "containerID": format!("runtime://{id}")}]);
    let status = json!({"initContainerStatuses": status("sidecar", 2), "containerStatuses": status("app", 1)});
    plane
        .api
        .patch(&format!("{PODS}/java/status"), &json!({"status": status}))
        .await;
    eventually("the right limits", async || {
        (started[0].limits() == (Some(2000), Some(300))
            && started[1].limits() == (Some(100), Some(20))
            && weight() == "79")
            .then_some(())
    })
    .await;
}
