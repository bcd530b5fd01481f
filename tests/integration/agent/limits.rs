use std::fs;

use futures::future::join_all;
use serde_json::{Value, json};

use super::{Layout, Node, OPERATOR_FLAGS, control_plane, tree::Group};
use support::{
    ControlPlane, Operator, Signal, eventually, eventually_equals, free_port,
    objects::{merged, pod},
};

const UNLIMITED: (Option<i64>, Option<i64>) = (None, None);

fn container(name: &str, millicores: i64, mebibytes: i64) -> Value {
    let amounts = json!({"kubernetes.io/be-cpu": millicores, "kubernetes.io/be-memory": format!("{mebibytes}Mi")});
    json!({"name": name, "image": "registry.example/app", "resources": {"limits": amounts}})
}

async fn is_limited(group: &Group, millicores: i64, mebibytes: i64) {
    eventually_equals(
        "the limits",
        (Some(millicores), Some(mebibytes)),
        async || group.limits(),
    )
    .await;
}

fn read(group: &Group, file: &str) -> String {
    fs::read_to_string(group.cpu_file(file))
        .unwrap()
        .trim()
        .into()
}

#[tokio::test]
async fn be_pods_are_limited_in_every_layout_without_an_operator() {
    let plane = control_plane().await;
    let names = [
        (false, ""),
        (false, "crio-"),
        (true, "cri-containerd-"),
        (true, "crio-"),
    ];
    let layouts = [false, true].into_iter().flat_map(|v2| {
        names.map(|(systemd, prefix)| Layout {
            v2,
            systemd,
            prefix,
        })
    });
    join_all(
        layouts
            .enumerate()
            .map(|(index, layout)| limits_hold(&plane, format!("n{index}"), layout)),
    )
    .await;
}

async fn limits_hold(plane: &ControlPlane, name: String, layout: Layout) {
    let node = Node::create(plane, &name, layout).await;
    let bystander = node
        .run("besteffort", &pod(&format!("{name}-proxy"), "", json!({})))
        .await;
    let mut agent = node.spawn_agent(free_port(), &[]).await;
    agent.answers(200, "ok").await;

    let sidecar = merged(
        container("sidecar", 100, 20),
        json!({"restartPolicy": "Always"}),
    );
    let spec = json!({"initContainers": [sidecar, container("init", 200, 300)], "containers": [container("app", 1000, 100)]});
    let job = node
        .run(
            "besteffort",
            &json!({"metadata": {"name": name}, "spec": spec}),
        )
        .await;
    is_limited(&job, 1100, 320).await;
    let monitor = job.container("conmon-app");
    let [sidecar, init, app] = ["sidecar", "init", "app"].map(|id| job.container(id));
    is_limited(&sidecar, 100, 20).await;
    is_limited(&init, 200, 300).await;
    is_limited(&app, 1000, 100).await;
    // kubelet reports a pod's weight as its request, so what an earlier agent wrote is taken back.
    fs::write(
        job.cpu_file(job.pick("cpu.shares", "cpu.idle")),
        job.pick("1126", "1"),
    )
    .unwrap();
    let weights = job.pick(
        [("cpu.shares", "2"), ("cpu.shares", "1024")],
        [("cpu.idle", "0"), ("cpu.weight", "39")],
    );
    app.reset();
    for (group, (file, value)) in [&job, &app].into_iter().zip(weights) {
        eventually_equals(file, value.to_owned(), async || read(group, file)).await;
    }
    is_limited(&app, 1000, 100).await;
    agent.process.signal(Signal::TERM);
    assert!(agent.process.exited().await.success());
    assert_eq!(job.limits(), (Some(1100), Some(320)));
    for untouched in [&bystander, &monitor, &node.tree.best_effort] {
        assert_eq!(untouched.limits(), UNLIMITED);
        let (file, value) = untouched.pick(("cpu.shares", "2"), ("cpu.idle", "0"));
        assert_eq!(read(untouched, file), value);
    }
}

#[tokio::test]
async fn budgets_follow_the_other_pods_while_the_api_server_is_away() {
    let mut plane = control_plane().await;
    let node = Node::create(&plane, "a", Layout::V2).await;
    let pods = [
        node.run_be("first", 1000, 100).await,
        node.run_be("second", 3000, 300).await,
    ];
    node.tree.root.hold(550, 400);
    let others = node.tree.root.load(0);
    let agent = node.spawn_agent(free_port(), &["--cpu-target=0.5"]).await;
    // 950 MiB less 550 are spare, and half of 8 cores.
    eventually_equals("the budgets", [Some(300), Some(500)], async || {
        pods.each_ref().map(|pod| pod.limits().1)
    })
    .await;
    agent
        .shows("headroom_agent_be_cpu_budget_cores", &[], |cores| {
            cores == 4.0
        })
        .await;

    let Node {
        tree, host: _host, ..
    } = node;
    plane.kill_api_server();
    others.set(7900);
    tree.root.hold(850, 100);
    is_limited(&pods[0], 105, 150).await;
    is_limited(&pods[1], 295, 350).await;
    others.set(0);
    eventually("CPU to come back", async || {
        pods[1].limits().0.filter(|millicores| *millicores > 2000)
    })
    .await;
}

#[tokio::test]
async fn an_agent_that_cannot_or_may_not_enforce_says_so_and_gets_no_room() {
    let plane = control_plane().await;
    let operator = Operator::start(&plane, &OPERATOR_FLAGS).await;
    let unknown = async {
        let node = Node::create(&plane, "unknown", Layout::V2).await;
        node.run_be("job", 100, 0).await;
        node.site.mount_ca(&plane).await;
        let (found, hidden) = (
            node.tree.path().join("kubepods.slice"),
            node.tree.path().join("other"),
        );
        fs::rename(&found, &hidden).unwrap();
        let mut agent = node.spawn_agent(operator.report_port, &[]).await;
        agent
            .answers(503, "unknown cgroup layout: no kubepods cgroup")
            .await;
        node.headroom("no room", |status| status["reason"] == "NotEnforcing")
            .await;
        fs::rename(&hidden, &found).unwrap();
        agent.answers(200, "ok").await;
        node.headroom("protection", |status| status["protection"] == "Enforcing")
            .await;
    };
    let broken = async {
        let node = Node::create(&plane, "broken", Layout::V2).await;
        let [bad, good] = [
            node.run_be("bad", 100, 0).await,
            node.run_be("good", 100, 0).await,
        ];
        fs::remove_file(bad.cpu_file("cpu.max")).unwrap();
        fs::create_dir(bad.cpu_file("cpu.max")).unwrap();
        node.site.mount_ca(&plane).await;
        let mut agent = node.spawn_agent(operator.report_port, &[]).await;
        agent.answers(503, "cpu.max").await;
        assert!(matches!(good.limits(), (Some(_), Some(_))));
        node.headroom("no room", |status| status["reason"] == "NotEnforcing")
            .await;
    };
    let dry = async {
        let node = Node::create(&plane, "dry", Layout::V2).await;
        let job = node.run_be("rehearsal", 100, 500).await;
        node.tree.root.hold(990, 0);
        let agent = node.start_agent(&operator, &["--dry-run"]).await;
        eventually("the log", async || {
            agent.process.log().contains("would evict").then_some(())
        })
        .await;
        node.headroom("no room", |status| status["reason"] == "NotEnforcing")
            .await;
        assert_eq!(job.limits(), UNLIMITED);
        assert_eq!(
            agent
                .metrics()
                .await
                .sum("headroom_agent_eviction_requests_total", &[]),
            0.0
        );
    };
    tokio::join!(unknown, broken, dry);
    assert_eq!(operator.metrics().await.writes(Some("pods/eviction")), 0.0);
}
