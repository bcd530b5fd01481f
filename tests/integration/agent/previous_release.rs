//! From the previous release's operator to this one and back, while its agents keep reporting.

use std::{collections::BTreeMap, future::ready, sync::Arc};

use futures::StreamExt;
use parking_lot::Mutex;
use support::{
    Api, Release, Signal, free_port, kubelet,
    objects::{PODS, pod},
    usage::{Amounts, CHECKPOINTS, Reporter, minutes_ago, offer_on, report},
};

use super::*;
use crate::{
    colocation::{POLICIES, policy},
    docs::go_back,
};

/// Each node has its policy's name. The first one's history is far above what its agent measures,
/// so its offer would rise if that were lost.
const HISTORIES: [(&str, Amounts); 2] = [
    ("percentile", (2000, 300 * MIB)),
    ("calibrated", (0, 200 * MIB)),
];

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the previous release built: `make test-upgrade`"]
async fn an_upgrade_and_the_way_back_lose_nothing_and_raise_no_offer() {
    let mut plane = ControlPlane::start().await;
    let (api, port) = (plane.api.clone(), free_port());
    plane.release = Release::previous();
    let mut operator = install(&plane, port, &[]).await;
    let mut nodes = Vec::new();
    for (name, used) in HISTORIES {
        nodes.push(add_node(&plane, &operator, port, name, used).await);
    }
    let mut stored = reported(&api, &operator).await;
    let first_offers = offers(&api).await;
    assert!(first_offers.values().all(|it| it.0 > 0 && it.1 > 0));
    let highest = watch_highest_offers(&plane).await;

    stop(&mut operator).await;
    plane.release = Release::this();
    operator = install(&plane, port, &[]).await;
    stored = reported(&api, &operator).await.continuing(&stored);
    let waiting = api.create(PODS, &be_pod("large", "", 9000, MIB)).await;
    assert!(waiting["spec"]["schedulingGates"].is_array());

    stop(&mut operator).await;
    operator = install(&plane, port, &["--scheduling-gates=false"]).await;
    eventually("the gate to be lifted", async || {
        let pod = api.get(&format!("{PODS}/large")).await;
        pod["spec"]["schedulingGates"].is_null().then_some(())
    })
    .await;
    stop(&mut operator).await;
    go_back(&plane);
    plane.release = Release::previous();
    operator = install(&plane, port, &[]).await;
    reported(&api, &operator).await.continuing(&stored);

    assert_eq!(*highest.lock(), first_offers);
    for (_, agent) in &mut nodes {
        agent.answers(200, "ok").await;
    }
}

/// Applies the manifests of the control plane's release, and starts its operator.
async fn install(plane: &ControlPlane, report_port: u16, flags: &[&str]) -> Operator {
    // `--webhook-url` has changed them in a way that the manifests can't be applied over.
    let configurations = "mutatingwebhookconfigurations,validatingwebhookconfigurations";
    (plane.kubectl(&["delete", configurations, "--all"], "")).unwrap();
    plane.install(&["colocation", "agent", "webhook"]);
    let address = format!("--usage-report-addr=127.0.0.1:{report_port}");
    let own = [
        "--controllers=colocation,webhook",
        "--save-checkpoint-period=1s",
        &address,
    ];
    let flags = [&OPERATOR_FLAGS[1..], &own, flags].concat();
    let mut operator = Operator::start_with_webhook(plane, &flags).await;
    operator.report_port = report_port;
    operator
}

async fn stop(operator: &mut Operator) {
    operator.process.signal(Signal::TERM);
    assert!(operator.process.exited().await.success());
}

/// A node with a policy, one pod that has two days of history, and an agent.
async fn add_node(
    plane: &ControlPlane,
    operator: &Operator,
    report_port: u16,
    name: &str,
    used: Amounts,
) -> (Tree, Agent) {
    let node = Node::create(plane, name, Layout::V2).await;
    let selector = json!({"matchLabels": {"kubernetes.io/hostname": name}});
    let spec = json!({"nodeSelector": selector, "policy": name, "overhead": 0.2});
    plane.api.create(POLICIES, &policy(name, spec)).await;
    let requests = json!({"cpu": "4", "memory": "800Mi"});
    let group = node.run("burstable", &pod(name, "", requests)).await;
    let Node { site, tree, .. } = node;
    for group in [&group.container("app"), &group, &tree.kubepods, &tree.root] {
        group.hold(200, 0);
    }

    operator.passes(1).await;
    let token = std::fs::read_to_string(site.volume.join("token")).unwrap();
    let history = (1..2 * 1440).rev().step_by(5);
    let history = history.map(|minutes| report(name, minutes_ago(minutes), &[(name, used)]));
    let reporter = Reporter::over_tls(plane, operator, Some(&token)).await;
    reporter.send(&history.collect()).await;

    site.mount_ca(plane).await;
    let flags = ["--metrics-scrape-period=1s"];
    let agent = (site.spawn_agent(plane, tree.path(), report_port, &flags)).await;
    (tree, agent)
}

struct Stored {
    /// Policies, and where each history begins.
    fixed: Vec<Value>,
    /// Each checkpoint's samples and each node's lessons.
    counts: Vec<i64>,
}

impl Stored {
    fn continuing(self, earlier: &Self) -> Self {
        assert_eq!(self.fixed, earlier.fixed);
        let (now, then) = (&self.counts, &earlier.counts);
        assert!(
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| now >= then),
            "{now:?} after {then:?}"
        );
        self
    }
}

/// What is stored once this operator has taken reports from both agents, and saved them.
async fn reported(api: &Api, operator: &Operator) -> Stored {
    let since = minutes_ago(0);
    let checkpoints = eventually("new checkpoints", async || {
        let checkpoints = api.list(CHECKPOINTS).await;
        let is_new = |it: &&Value| {
            let saved = serde_json::from_value(it["status"]["lastUpdateTime"].clone());
            saved.is_ok_and(|saved: jiff::Timestamp| saved > since)
        };
        (checkpoints.iter().filter(is_new).count() == HISTORIES.len()).then_some(checkpoints)
    })
    .await;
    let mut stored = Stored {
        fixed: api.list(POLICIES).await,
        counts: Vec::new(),
    };
    (stored.fixed.iter_mut()).for_each(|policy| *policy = policy["spec"].take());
    for checkpoint in checkpoints {
        let status = &checkpoint["status"];
        stored.fixed.push(status["firstSampleStart"].clone());
        (stored.counts).push(status["totalSamplesCount"].as_i64().unwrap());
    }
    operator.passes(2).await;
    for (name, _) in HISTORIES {
        let lessons = eventually("a measured offer", async || {
            let status = api.headroom(name).await;
            let lessons = status["learned"]["lessons"].as_i64()?;
            (status["reason"] == "Measured" && status["policy"] == name && lessons > 500)
                .then_some(lessons)
        });
        stored.counts.push(lessons.await);
    }
    stored
}

async fn offers(api: &Api) -> BTreeMap<String, Amounts> {
    let mut offers = BTreeMap::new();
    for (name, _) in HISTORIES {
        offers.insert(name.into(), api.offer(name).await.unwrap());
    }
    offers
}

async fn watch_highest_offers(plane: &ControlPlane) -> Arc<Mutex<BTreeMap<String, Amounts>>> {
    let highest = Arc::<Mutex<BTreeMap<String, Amounts>>>::default();
    let seen = highest.clone();
    let nodes = kubelet::changes(plane, "Node").await;
    tokio::spawn(nodes.for_each(move |(node, _)| {
        let (name, offer) = (node["metadata"]["name"].as_str(), offer_on(&node));
        let (mut seen, offer) = (seen.lock(), offer.unwrap_or_default());
        let high = seen.entry(name.unwrap().into()).or_default();
        *high = (high.0.max(offer.0), high.1.max(offer.1));
        ready(())
    }));
    highest
}
