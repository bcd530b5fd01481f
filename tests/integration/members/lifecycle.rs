use serde_json::{Value, json};

use super::fleet::{self, Entry, MEMBER_LABEL, Member, secrets};
use crate::uninstall::{start_upstream, uninstall};
use support::{ControlPlane, NAMESPACE, Operator, Signal, eventually};

#[tokio::test]
async fn a_hub_runs_two_members() {
    let (hub, mut east, west) = tokio::join!(fleet::hub(), Member::start(), Member::start());
    hub.api.create_namespace("fleet").await;
    let binding = "create rolebinding headroom -n fleet --clusterrole=headroom-member-secrets \
                   --serviceaccount=openfuyao-colocation:headroom";
    hub.kubectl(&binding.split_whitespace().collect::<Vec<_>>(), "")
        .unwrap();
    let flags = ["--member-namespaces=openfuyao-colocation,fleet"];
    let mut leader = fleet::operator(&hub, &flags).await;
    leader.leading().await;
    let mut standby = fleet::operator(&hub, &flags).await;

    let in_east = Entry::new(&hub, "east-kubeconfig");
    let in_west = Entry {
        namespace: "fleet",
        ..Entry::new(&hub, "west-kubeconfig")
    };
    let upstream = start_upstream(&west.plane).await;
    for (member, entry, cores) in [(&east, in_east, 8), (&west, in_west, 16)] {
        member.add_node("same-name", cores).await;
        entry.add(&member.kubeconfig("first").await).await;
    }
    in_west
        .reaches("Failing", "colocation-manager is still running")
        .await;
    assert_eq!(west.lease_holder().await, Value::Null);
    assert_eq!(
        west.plane
            .kubectl(&["get", "crd", "-o", "name"], "")
            .unwrap(),
        ""
    );
    west.plane.api.delete(&upstream).await;
    for (member, entry, cores) in [(&east, in_east, 8), (&west, in_west, 16)] {
        member.is_offered("same-name", cores).await;
        entry.reaches("Running", "").await;
        let (metrics, label) = (leader.metrics().await, entry.label());
        let labels = [("cluster", label.as_str()), ("term", "allocatable")];
        assert_eq!(
            metrics.sum("headroom_cluster_cpu_cores", &labels),
            f64::from(cores)
        );
    }
    west.takes_an_npu_policy().await;
    assert!(!standby.metrics().await.0.contains("cluster=\""));

    an_outage_touches_no_other(&leader, &mut east, in_east, &west).await;
    credentials_rotate(&west, in_west).await;
    a_controller_that_fails_is_restarted(&west, in_west).await;
    the_webhook_leaves_the_lease_to_the_hub(&east).await;
    one_cluster_has_one_writer(&hub, &leader, &east).await;
    bad_kubeconfigs_are_refused(&hub, &leader, &east).await;

    // A label that goes while nobody leads is noticed by the next leader.
    standby.process.signal(Signal::STOP);
    leader.process.signal(Signal::TERM);
    assert!(leader.process.exited().await.success());
    assert_eq!(west.lease_holder().await, Value::Null);
    hub.api
        .patch(
            &in_east.path(),
            &json!({"metadata": {"labels": {MEMBER_LABEL: null}}}),
        )
        .await;
    standby.process.signal(Signal::CONT);
    west.add_node("after-failover", 4).await;
    west.is_offered("after-failover", 4).await;
    in_east.is_forgotten(&standby).await;
    assert_eq!(east.lease_holder().await, Value::Null);

    standby.process.signal(Signal::TERM);
    standby.process.exited().await;
    let done = uninstall(&hub, &[]).await.unwrap();
    assert!(
        done.contains("delete MemberCluster fleet/west-kubeconfig"),
        "{done}"
    );
    assert_eq!(in_west.status().await, Value::Null);
    assert!(hub.api.get(&in_west.path()).await.is_object());
}

async fn an_outage_touches_no_other(
    operator: &Operator,
    stopped: &mut Member,
    entry: Entry<'_>,
    other: &Member,
) {
    stopped.plane.kill_api_server();
    entry.reaches("Failing", "refused").await;
    let label = entry.label();
    let failing = [("cluster", label.as_str()), ("phase", "Failing")];
    assert_eq!(
        operator
            .metrics()
            .await
            .sum("headroom_member_phase", &failing),
        1.0
    );
    let table = entry
        .hub
        .kubectl(&["get", "memberclusters", "-A"], "")
        .unwrap();
    assert!(
        table.contains("Failing") && table.contains("refused"),
        "{table}"
    );
    other.add_node("meanwhile", 4).await;
    other.is_offered("meanwhile", 4).await;
    assert_eq!(operator.probe("/readyz").await.unwrap().0, 200);

    stopped.plane.start_api_server().await;
    stopped.add_node("afterwards", 4).await;
    stopped.is_offered("afterwards", 4).await;
    assert!(entry.reaches("Running", "").await["lastError"]["message"].is_string());
}

async fn credentials_rotate(member: &Member, entry: Entry<'_>) {
    let before = member.lease_holder().await;
    let second = member.kubeconfig("second").await;
    let mut expired: Value = serde_json::from_str(&second).unwrap();
    expired["users"][0]["user"]["token"] = "no-longer-valid".into();
    entry.replace(&expired.to_string()).await;
    entry.reaches("Failing", "401").await;
    // The old tasks ended, and gave the Lease back, before the new ones began.
    assert_eq!(member.lease_holder().await, Value::Null);

    member
        .plane
        .api
        .delete(&format!("{}/first", secrets(NAMESPACE)))
        .await;
    entry.replace(&second).await;
    member.add_node("rotated", 4).await;
    member.is_offered("rotated", 4).await;
    entry.reaches("Running", "").await;
    assert_ne!(member.lease_holder().await, before);
}

async fn a_controller_that_fails_is_restarted(member: &Member, entry: Entry<'_>) {
    let binding = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/headroom-colocation";
    member.plane.api.delete(binding).await;
    entry.replace(&member.kubeconfig("third").await).await;
    entry.reaches("Failing", "cannot install the CRD").await;
    member.plane.install(&["members/in-member"]);
    entry.reaches("Running", "").await;
}

async fn the_webhook_leaves_the_lease_to_the_hub(member: &Member) {
    let path = format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments/headroom");
    let deployment = member.plane.api.get(&path).await;
    let arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"].as_array();
    let flags: Vec<_> = arguments.unwrap()[1..]
        .iter()
        .filter_map(Value::as_str)
        .collect();
    let holder = member.lease_holder().await;
    let _webhook = Operator::start_with_webhook(&member.plane, &flags).await;
    assert_eq!(member.lease_holder().await, holder);
}

async fn one_cluster_has_one_writer(hub: &ControlPlane, operator: &Operator, member: &Member) {
    let twin = Entry::new(hub, "twin");
    twin.add(&member.kubeconfig("twin").await).await;
    twin.reaches("Standby", member.lease_holder().await.as_str().unwrap())
        .await;
    let (metrics, label) = (operator.metrics().await, twin.label());
    let requests = |labels: &[(&str, &str)]| metrics.sum("headroom_api_requests_total", labels);
    assert_eq!(
        requests(&[("cluster", &label)]),
        requests(&[("cluster", &label), ("method", "GET")])
    );
    hub.api.delete(&twin.path()).await;
    twin.is_forgotten(operator).await;
}

async fn bad_kubeconfigs_are_refused(hub: &ControlPlane, operator: &Operator, member: &Member) {
    let mut kubeconfig: Value = serde_json::from_str(&member.kubeconfig("bad").await).unwrap();
    let token = kubeconfig["users"][0]["user"]["token"]
        .as_str()
        .unwrap()
        .to_owned();
    let witness = hub.directory().join("command-ran");
    let entry = Entry::new(hub, "bad");
    entry.add(&format!("token: [{token}")).await;
    entry.reaches("Refused", "not a kubeconfig").await;
    for (field, value) in [
        (
            "exec",
            json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [witness]}),
        ),
        ("tokenFile", json!(witness)),
    ] {
        kubeconfig["users"][0]["user"] = json!({field: value});
        entry.replace(&kubeconfig.to_string()).await;
        entry
            .reaches("Refused", &format!("has {field}, which would"))
            .await;
    }
    assert!(!witness.exists());
    eventually("the refusal in the log", async || {
        operator
            .process
            .log()
            .contains("has tokenFile")
            .then_some(())
    })
    .await;
    assert!(!operator.process.log().contains(&token));
}
