//! The calibrated policy and overruns in the operator.

use serde_json::json;

use super::*;
use crate::colocation::{POLICIES, add_web_pod, cluster, operator};
use support::{
    ControlPlane, Signal, eventually, eventually_equals,
    objects::{NODES, colocation_node},
    usage::{HEADROOMS, Reporter, minutes_ago, report},
};

const STEADY: (i64, i64) = (2000, 20 * GI);

/// A report every five minutes, from `from` minutes ago to `to`.
fn steady(from: u64, to: u64) -> Value {
    let now = minutes_ago(0);
    let at = |minutes| now - std::time::Duration::from_mins(minutes);
    let reports = (to..=from).rev().step_by(5);
    reports
        .map(|minutes| report("a", at(minutes), &[("web", STEADY)]))
        .collect()
}

/// The NodeHeadroom, once it passes `is_due` and the Node shows its offer.
async fn settled(plane: &ControlPlane, is_due: impl Fn(&Value) -> bool) -> Value {
    eventually("the NodeHeadroom", async || {
        let (status, (cpu, memory)) = (plane.api.headroom("a").await, plane.api.offer("a").await?);
        (is_due(&status) && status["offer"] == json!({"cpu": cpu, "memory": memory}))
            .then_some(status)
    })
    .await
}

fn cpu(amounts: &Value) -> i64 {
    amounts["cpu"].as_i64().unwrap()
}

fn explain(plane: &ControlPlane, node: &[&str]) -> String {
    let kubeconfig = plane.admin_kubeconfig();
    let output = headroom(
        &[
            &["explain", "--kubeconfig", kubeconfig.to_str().unwrap()],
            node,
        ]
        .concat(),
    );
    let text = String::from_utf8(output.stdout).unwrap();
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[tokio::test]
async fn a_learned_margin_survives_failover_and_restart() {
    let plane = cluster(&["a"]).await;
    add_web_pod(&plane, "web", "a").await;
    let flags = ["--policy=calibrated", "--warm-up=0s", WHOLE[0], WHOLE[1]];
    let mut first = operator(&plane, &flags).await;
    first.leading().await;
    let mut second = operator(&plane, &flags).await;
    Reporter::plain(&first).send(&steady(2 * 1440, 0)).await;
    let learned = settled(&plane, |status| status["learned"]["lessons"] == 565).await;
    let margin = cpu(&learned["breakdown"]["overhead"]);
    assert!(margin < 400, "{learned}");
    assert_eq!(cpu(&learned["offer"]), 10_000 - STEADY.0 - margin);
    assert!(cpu(&learned["otherPolicyOffer"]) < 7000);
    assert!(explain(&plane, &["a"]).contains(&format!("- margin {margin}m")));

    let takes_over = async |leader: &support::Operator| {
        leader.leading().await;
        settled(&plane, |status| status["reason"] == "Resuming").await;
        Reporter::plain(leader).send(&steady(0, 0)).await;
        settled(&plane, |status| status["reason"] == "Measured").await
    };
    first.process.signal(Signal::TERM);
    first.process.exited().await;
    let resumed = takes_over(&second).await;
    assert_eq!(
        (&resumed["offer"], &resumed["learned"]),
        (&learned["offer"], &learned["learned"])
    );
    for _ in 0..3 {
        Reporter::plain(&second).send(&steady(0, 0)).await;
        second.passes(1).await;
    }
    assert_eq!(second.metrics().await.writes(Some("nodes/status")), 0.0);

    second.process.signal(Signal::TERM);
    second.process.exited().await;
    let mut third = operator(&plane, &flags).await;
    assert_eq!(takes_over(&third).await["offer"], learned["offer"]);

    // A node that joins starts from what the cluster has learned, without a cautious first day.
    plane
        .api
        .create(NODES, &colocation_node("b", "10", "100Gi"))
        .await;
    Reporter::plain(&third)
        .send(&json!([report("b", minutes_ago(0), &[])]))
        .await;
    let joined = eventually("an offer", async || {
        plane.api.offer("b").await.filter(|it| it.0 > 0)
    });
    assert!(joined.await.0 > 9000);

    // A form that this release can't read means the cautious start.
    third.process.signal(Signal::TERM);
    third.process.exited().await;
    let unknown = json!({"status": {"learned": {"version": 99}}});
    plane.api.patch(&format!("{HEADROOMS}/a"), &unknown).await;
    let fourth = operator(&plane, &flags).await;
    assert_eq!(
        cpu(&takes_over(&fourth).await["breakdown"]["overhead"]),
        1000
    );
    assert!(fourth.process.log().contains("it has version 99"));
}

#[tokio::test]
async fn overruns_are_shown_and_a_policy_object_switches_to_what_was_learned() {
    let plane = cluster(&["a"]).await;
    add_web_pod(&plane, "web", "a").await;
    // So that old reports make an offer, which later ones can overrun.
    let operator = operator(
        &plane,
        &[
            "--stale-after=72h",
            "--withdraw-after=72h",
            WHOLE[0],
            WHOLE[1],
        ],
    )
    .await;
    let reporter = Reporter::plain(&operator);
    reporter.send(&steady(2 * 1440, 2 * 1440 - 30)).await;
    settled(&plane, |status| status["reason"] == "Measured").await;
    let mut rest = steady(2 * 1440 - 34, 1);
    rest[100]["containers"]["default/web"]["app"]["cpu"] = json!("3500m");
    reporter.send(&rest).await;

    let status = settled(&plane, |status| status["overruns"]["cpu"] == 12).await;
    let checked = status["overruns"]["checked"].as_f64().unwrap();
    assert!(
        checked > 560.0 && status["overruns"]["memory"] == 0,
        "{status}"
    );
    operator.passes(1).await;
    let (metrics, of_cpu) = (operator.metrics().await, [("resource", "cpu")]);
    let other = cpu(&status["otherPolicyOffer"]);
    for (name, labels, expected) in [
        ("headroom_offer_checks_total", of_cpu, checked),
        ("headroom_overruns_total", of_cpu, 12.0),
        ("headroom_overruns_total", [("resource", "memory")], 0.0),
        ("headroom_node_overrun_ratio", of_cpu, 12.0 / checked),
        (
            "headroom_node_cpu_cores",
            [("term", "other_policy_offer")],
            other as f64 / 1000.0,
        ),
    ] {
        assert_eq!(metrics.sum(name, &labels), expected, "{name}");
    }
    let text = explain(&plane, &["a"]);
    assert!(
        text.contains("12 were overrun on CPU")
            && text.contains(&format!("calibrated would offer {other}m")),
        "{text}"
    );
    let rates = format!("{:.2}%, 0.00%", 1200.0 / checked);
    assert_eq!(
        explain(&plane, &[]).matches(&rates).count(),
        2,
        "for the node and in total"
    );

    let policy = |spec| json!({"apiVersion": "colocation.openfuyao.com/v1alpha1", "kind": "ColocationPolicy", "metadata": {"name": "bold"}, "spec": spec});
    for refused in [
        json!({"policy": "guess"}),
        json!({"cpuRisk": 0}),
        json!({"memoryRisk": 1}),
    ] {
        assert!(
            plane
                .api
                .try_create(POLICIES, &policy(refused))
                .await
                .unwrap_err()
                .contains("422")
        );
    }
    plane
        .api
        .create(
            POLICIES,
            &policy(json!({"policy": "calibrated", "cpuRisk": 0.1})),
        )
        .await;
    eventually_equals(
        "the risks",
        json!({"cpu": 0.1, "memory": 0.001}),
        async || plane.api.headroom("a").await["risks"].take(),
    )
    .await;
    let bold = settled(&plane, |status| status["policy"] == "calibrated").await;
    assert!(
        cpu(&bold["offer"]) > other.max(cpu(&status["offer"])),
        "{bold}"
    );
}
