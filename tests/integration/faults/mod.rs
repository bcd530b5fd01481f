//! Every fault in turn, in a seeded order. `FAULT_SEED` picks another order, and `FAULT_ROUNDS`
//! repeats it.

mod invariants;
pub mod proxy;
mod queue;
mod world;

use std::time::Duration;

use reqwest::StatusCode;
use serde_json::{Value, json};

use self::{proxy::Mode, world::World};
use support::{
    objects::{NODES, PODS, colocation_node, pod},
    usage::{CHECKPOINTS, minutes_ago, report},
    *,
};

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillLeader,
    FreezeLeader,
    RestartApiServer,
    /// Between the leader and the API server, until the standby has taken over.
    CutOff(Mode),
    /// Between both replicas and the API server, for some requests.
    Degrade(Mode),
    ExpireWatches,
    DeleteCrd,
    DeleteSecret,
    DeleteWebhookConfiguration,
    RecreateNode,
    RecreatePod,
    SkewClocks,
}

const FAULTS: [Fault; 15] = [
    Fault::KillLeader,
    Fault::FreezeLeader,
    Fault::RestartApiServer,
    Fault::CutOff(Mode::Partition),
    Fault::CutOff(Mode::Hang),
    Fault::Degrade(Mode::Slow),
    Fault::Degrade(Mode::Fail(StatusCode::TOO_MANY_REQUESTS)),
    Fault::Degrade(Mode::Fail(StatusCode::INTERNAL_SERVER_ERROR)),
    Fault::ExpireWatches,
    Fault::DeleteCrd,
    Fault::DeleteSecret,
    Fault::DeleteWebhookConfiguration,
    Fault::RecreateNode,
    Fault::RecreatePod,
    Fault::SkewClocks,
];

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_replicas_survive_every_fault() {
    let [seed, rounds] = ["FAULT_SEED", "FAULT_ROUNDS"]
        .map(|name| std::env::var(name).map_or(1, |value| value.parse().unwrap()));
    let mut world = World::start(seed, rounds as usize * FAULTS.len()).await;
    world.queue.assert_full_and_no_more().await;
    saved_history(&world).await;
    let (mut random, mut faults) = (fastrand::Rng::with_seed(seed), FAULTS);
    for round in 0..rounds {
        random.shuffle(&mut faults);
        for fault in faults {
            println!(
                "{} seed {seed}, round {round}: {fault:?}",
                jiff::Timestamp::now()
            );
            world.queue.end_one().await;
            inject(fault, &mut world).await;
            world.assert_convergence().await;
            world.queue.assert_full_and_no_more().await;
            invariants::check(&world.ledger.lock().unwrap());
        }
    }
}

/// Returns once the fault is over.
async fn inject(fault: Fault, world: &mut World) {
    let leader = world.leader();
    match fault {
        Fault::KillLeader => {
            world.replicas[leader].process.signal(Signal::KILL);
            takeover(world, leader).await;
            world.restart(leader).await;
        }
        Fault::FreezeLeader => {
            world.replicas[leader].process.signal(Signal::STOP);
            takeover(world, leader).await;
            world.replicas[leader].process.signal(Signal::CONT);
        }
        Fault::RestartApiServer => {
            world.plane.kill_api_server();
            world.plane.start_api_server().await;
        }
        Fault::CutOff(mode) => {
            world.proxies[leader].set(mode);
            takeover(world, leader).await;
            world.proxies[leader].set(Mode::Pass);
        }
        Fault::Degrade(mode) => while_both(world, mode, 30, |traffic| traffic.faulted).await,
        Fault::ExpireWatches => {
            while_both(world, Mode::Expire, 2, |traffic| traffic.pod_lists).await
        }
        Fault::DeleteCrd => {
            world
                .plane
                .kubectl(
                    &[
                        "delete",
                        "crd",
                        "containercheckpoints.colocation.openfuyao.com",
                        "--wait=false",
                    ],
                    "",
                )
                .unwrap();
            let before = world.ledger.lock().unwrap().len();
            let is_back = || {
                world.ledger.lock().unwrap()[before..]
                    .iter()
                    .any(|write| write.object["kind"] == "CustomResourceDefinition")
            };
            eventually("the CRD to come back", async || is_back().then_some(())).await;
            saved_history(world).await;
        }
        Fault::DeleteSecret => {
            comes_back(
                world,
                &format!("/api/v1/namespaces/{NAMESPACE}/secrets/headroom-tls"),
                "/data",
                || {},
            )
            .await
        }
        Fault::DeleteWebhookConfiguration => {
            let path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/colocation-manager-webhook";
            comes_back(world, path, "/webhooks/0/clientConfig", || {
                {
                    // Its twin too, since a Service can't be applied over the URL that we registered.
                    let twin = "validatingwebhookconfiguration/colocation-manager-webhook";
                    world.plane.kubectl(&["delete", twin], "").unwrap();
                    world.plane.install(&["webhook"]);
                }
            })
            .await;
        }
        Fault::RecreateNode => {
            for node in ["silent", "steady"] {
                world.plane.api.delete(&format!("{NODES}/{node}")).await;
                world
                    .plane
                    .api
                    .create(NODES, &colocation_node(node, "10", "100Gi"))
                    .await;
            }
        }
        Fault::RecreatePod => recreate_pod(world).await,
        Fault::SkewClocks => {
            for at in [
                world.started - Duration::from_mins(1),
                minutes_ago(120),
                minutes_ago(0) + Duration::from_hours(1),
            ] {
                world
                    .agent("dark", leader)
                    .await
                    .try_send(&json!([report("dark", at, &[("dark", (1, 1))])]))
                    .await;
            }
        }
    }
}

/// Waits until the other replica leads and has written an offer.
async fn takeover(world: &World, deposed: usize) {
    eventually("a takeover", async || {
        let term = world.proxies[1 - deposed].traffic(|traffic| traffic.term);
        let has_written = world
            .ledger
            .lock()
            .unwrap()
            .iter()
            .any(|write| write.term == term && write.object["kind"] == "Node");
        (world.leader() != deposed && has_written).then_some(())
    })
    .await;
}

/// Keeps both proxies in `mode` until each has counted `count` more.
async fn while_both(world: &World, mode: Mode, count: u32, counter: fn(&proxy::Traffic) -> u32) {
    let counts = || [0, 1].map(|index| world.proxies[index].traffic(counter));
    let before = counts();
    world.proxies.iter().for_each(|proxy| proxy.set(mode));
    eventually("the fault to bite", async || {
        (0..2)
            .all(|index| counts()[index] >= before[index] + count)
            .then_some(())
    })
    .await;
    world.proxies.iter().for_each(|proxy| proxy.set(Mode::Pass));
}

async fn comes_back(world: &World, path: &str, part: &str, reapply: impl FnOnce()) {
    let read = async || world.plane.api.get(path).await.pointer(part).cloned();
    let before = read().await.unwrap();
    world.plane.api.delete(path).await;
    reapply();
    eventually_equals(path, Some(before), read).await;
}

async fn saved_history(world: &World) {
    let checkpoint = format!("{CHECKPOINTS}/default--steady--app");
    eventually_equals("a checkpoint", json!("v1"), async || {
        world.plane.api.get(&checkpoint).await["status"]["version"].take()
    })
    .await;
}

/// A warm pod is replaced by its namesake while the watches are down. The new one is in warm-up.
async fn recreate_pod(world: &World) {
    let (api, path) = (&world.plane.api, format!("{PODS}/phoenix"));
    let phoenix = pod("phoenix", "steady", json!({"cpu": "3"}));
    let charged = async || {
        let status = api.headroom("steady").await;
        let contributors = status["contributors"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        contributors
            .into_iter()
            .find(|pod| pod["pod"] == "default/phoenix")
            .map_or(Value::Null, |pod| pod["basis"].clone())
    };
    let uid = api.create(PODS, &phoenix).await["metadata"]["uid"].take();
    let small = json!({"referenceTimestamp": minutes_ago(1), "bucketWeights": {"5": 10_000}, "totalWeight": 60.0});
    let history = json!({"version": "v1", "podUID": uid, "firstSampleStart": minutes_ago(60), "lastSampleStart": minutes_ago(1), "cpuHistogram": small, "memoryHistogram": small});
    let checkpoint = format!("{CHECKPOINTS}/phoenix-{}", uid.as_str().unwrap());
    let spec = json!({"namespace": "default", "podName": "phoenix", "containerName": "app"});
    let name = checkpoint.rsplit('/').next();
    eventually_equals("a charge", json!("WarmUp"), &charged).await;
    api.create(CHECKPOINTS, &json!({"apiVersion": "colocation.openfuyao.com/v1", "kind": "ContainerCheckpoint", "metadata": {"name": name}, "spec": spec})).await;
    api.patch(&format!("{checkpoint}/status"), &json!({"status": history}))
        .await;
    eventually_equals("a warm pod", json!("Estimate"), &charged).await;

    world
        .proxies
        .iter()
        .for_each(|proxy| proxy.set(Mode::Expire));
    api.delete(&path).await;
    api.create(PODS, &phoenix).await;
    world.proxies.iter().for_each(|proxy| proxy.set(Mode::Pass));
    eventually_equals("a new warm-up", json!("WarmUp"), &charged).await;
    api.delete(&path).await;
}
