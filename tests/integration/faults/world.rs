//! Two replicas, each behind its proxy, with agents that report and pods that come and go.
//!
//! | Node | Has |
//! |---|---|
//! | `steady` | One pod with constant usage, whose history must never be lost |
//! | `busy` | HLS pods that are replaced all the time |
//! | `dark` | A surge as its last report, so its offer must never rise |
//! | `silent` | No report, ever |

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::{
    proxy::{Ledger, Proxy},
    queue::Queue,
};
use crate::colocation::{add_web_pod, cluster, estimate, left_by};
use support::{
    objects::{PODS, merged, pod},
    usage::{Amounts, GI, Reporter, agent_token, half_hour, minutes_ago, report},
    *,
};

pub const USUAL: Amounts = (1000, 10 * GI);
pub const SURGE: Amounts = (6000, 10 * GI);
const FLAGS: [&str; 4] = [
    "--controllers=colocation,webhook",
    "--leader-elect-lease-duration=4s",
    "--be-resource-recommend-period=500ms",
    "--save-checkpoint-period=300ms",
];
const CHURNING: [&str; 6] = ["hls-0", "hls-1", "hls-2", "hls-3", "hls-4", "hls-5"];
const BEAT: Duration = Duration::from_millis(200);

pub struct World {
    _background: JoinSet<()>,
    pub replicas: Vec<Operator>,
    pub proxies: Vec<Proxy>,
    pub ledger: Ledger,
    pub queue: Queue,
    pub started: jiff::Timestamp,
    pub plane: ControlPlane,
    /// Whoever holds it pauses the churn.
    churn: Arc<tokio::sync::Mutex<()>>,
    unused_port: u16,
    tokens: Vec<(&'static str, String)>,
    /// Each reporting node's way to each replica.
    agents: Arc<Mutex<Vec<(&'static str, Reporter)>>>,
}

impl World {
    pub async fn start(seed: u64, faults: usize) -> Self {
        let plane = cluster(&["steady", "busy", "dark", "silent"]).await;
        let (ledger, mut proxies, mut tokens) = (Ledger::default(), Vec::new(), Vec::new());
        for _ in 0..2 {
            proxies.push(Proxy::start(&plane, ledger.clone()).await);
        }
        for node in ["steady", "busy", "dark"] {
            tokens.push((node, agent_token(&plane.api, node).await));
            // The token's pod never runs, so no report has to list it.
            let status = format!("/api/v1/namespaces/{NAMESPACE}/pods/agent-{node}/status");
            let waiting = json!({"name": "app", "state": {"waiting": {}}});
            let patch = json!({"status": {"containerStatuses": [waiting]}});
            plane.api.patch(&status, &patch).await;
        }
        for name in ["steady", "dark"] {
            add_web_pod(&plane, name, name).await;
        }
        let queue = Queue::fill(&plane.api, faults).await;
        plane.install(&["webhook"]);
        let (churn, agents) = Default::default();
        let mut world = Self {
            _background: JoinSet::new(),
            replicas: Vec::new(),
            proxies,
            ledger,
            queue,
            started: minutes_ago(0),
            plane,
            churn,
            unused_port: free_port(),
            tokens,
            agents,
        };
        world.restart(0).await;
        world.restart(1).await;

        for node in ["steady", "dark"] {
            world
                .agent(node, 0)
                .await
                .send(&half_hour(node, &[(node, USUAL)]))
                .await;
        }
        world
            .agent("dark", 0)
            .await
            .send(&json!([report("dark", minutes_ago(0), &[("dark", SURGE)])]))
            .await;
        world
            .plane
            .api
            .expect_offer("dark", left_by(&[(SURGE.0, estimate(SURGE).1)]), "Measured")
            .await;
        world
            ._background
            .spawn(report_for_ever(world.agents.clone(), seed));
        world._background.spawn(churn_for_ever(
            world.plane.api.clone(),
            world.churn.clone(),
            seed,
        ));
        world
    }

    /// Starts the replica, in place of any that had its proxy.
    pub async fn restart(&mut self, index: usize) {
        let token = self.plane.api.token(NAMESPACE, "headroom", json!({})).await;
        let kubeconfig = self.plane.write_kubeconfig(
            &format!("replica-{index}"),
            &self.proxies[index].url,
            &token,
        );
        let flag = format!("--kubeconfig={}", kubeconfig.display());
        // Nothing listens there, so the API server lets HLS pods through as they are.
        let webhook = format!("--webhook-url=https://127.0.0.1:{}", self.unused_port);
        let replica =
            Operator::start(&self.plane, &[&FLAGS[..], &[&flag, &webhook]].concat()).await;
        self.replicas
            .splice(index..self.replicas.len().min(index + 1), [replica]);
        let mut agents = Vec::new();
        for (node, replica) in
            (0..self.replicas.len()).flat_map(|replica| [("steady", replica), ("busy", replica)])
        {
            agents.push((node, self.agent(node, replica).await));
        }
        *self.agents.lock().unwrap() = agents;
    }

    pub async fn agent(&self, node: &str, replica: usize) -> Reporter {
        let token = self
            .tokens
            .iter()
            .find(|(known, _)| *known == node)
            .map(|(_, token)| token.as_str());
        Reporter::over_tls(&self.plane, &self.replicas[replica], token).await
    }

    /// The replica that last won the Lease.
    pub fn leader(&self) -> usize {
        (0..2)
            .max_by_key(|index| self.proxies[*index].traffic(|traffic| traffic.term))
            .unwrap()
    }

    /// Once the leader's watches are back and it has had reports, two periods must be enough.
    pub async fn assert_convergence(&mut self) {
        let _paused = self.churn.clone().lock_owned().await;
        let offers = eventually("recovery", async || {
            self.replicas
                .iter_mut()
                .for_each(|replica| replica.process.assert_running());
            let (leader, before) = self.recovered().await?;
            // A watch counts as current a second after it is back.
            self.replicas[leader].passes(2).await;
            for node in ["steady", "busy"] {
                self.agent(node, leader).await.send(&usage(node)).await;
            }
            self.replicas[leader].passes(2).await;
            let is_idle = async || {
                self.proxies[leader]
                    .traffic(|traffic| traffic.writes_under_way == 0)
                    .then_some(())
            };
            eventually("writes to finish", is_idle).await;
            let offers = [
                self.plane.api.offer("steady").await,
                self.plane.api.offer("busy").await,
            ];
            (self.recovered().await? == (leader, before)).then_some(offers)
        })
        .await;
        let hls = self
            .plane
            .api
            .list(&format!("{PODS}?fieldSelector=spec.nodeName=busy"))
            .await
            .len();
        assert_eq!(
            offers,
            [
                Some(left_by(&[estimate(USUAL)])),
                Some(left_by(&vec![(1000, 10 * GI); hls]))
            ]
        );
    }

    /// The leader with its term and the watches that offers rest on, if it has them.
    async fn recovered(&self) -> Option<(usize, (i64, [u64; 3]))> {
        let leader = self.leader();
        let state = self.proxies[leader].traffic(|traffic| {
            let watch = |path| {
                traffic
                    .watches
                    .iter()
                    .find(|(_, watched)| *watched == path)
                    .map(|(serial, _)| *serial)
            };
            Some((
                traffic.term,
                [
                    watch("/api/v1/pods")?,
                    watch("/api/v1/nodes")?,
                    watch(crate::colocation::POLICIES)?,
                ],
            ))
        })?;
        self.replicas[leader]
            .is_leader()
            .await
            .then_some((leader, state))
    }
}

/// Lists every pod that may be running, as an offer can't rise while reports leave one out.
fn usage(node: &str) -> Value {
    let pods: &[_] = match node {
        "steady" => &[("steady", USUAL)],
        _ => &CHURNING.map(|pod| (pod, (0, 0))),
    };
    json!([report(node, minutes_ago(0), pods)])
}

async fn report_for_ever(agents: Arc<Mutex<Vec<(&'static str, Reporter)>>>, seed: u64) {
    let (mut random, mut beats) = (fastrand::Rng::with_seed(seed), tokio::time::interval(BEAT));
    loop {
        beats.tick().await;
        let (node, agent) = random
            .choice(agents.lock().unwrap().iter())
            .unwrap()
            .clone();
        let _lost = tokio::time::timeout(5 * BEAT, agent.try_send(&usage(node))).await;
    }
}

async fn churn_for_ever(api: Api, pause: Arc<tokio::sync::Mutex<()>>, seed: u64) {
    let (mut random, mut beats) = (fastrand::Rng::with_seed(seed), tokio::time::interval(BEAT));
    beats.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
    loop {
        beats.tick().await;
        let _running = pause.lock().await;
        let name = CHURNING[random.usize(..CHURNING.len())];
        let level = json!({"metadata": {"annotations": {"openfuyao.com/qos-level": "HLS"}}});
        let pod = merged(
            pod(name, "busy", json!({"cpu": "1", "memory": "10Gi"})),
            level,
        );
        // Either may fail, as when the API server is down.
        let _ = match random.bool() {
            true => api.try_send(reqwest::Method::POST, PODS, Some(&pod)).await,
            false => {
                api.try_send(
                    reqwest::Method::DELETE,
                    &format!("{PODS}/{name}"),
                    Some(&json!({"gracePeriodSeconds": 0})),
                )
                .await
            }
        };
    }
}
