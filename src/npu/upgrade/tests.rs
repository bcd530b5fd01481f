use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Rollout, State, restart};
use crate::{
    api::npu::keys,
    model::testing::{START, minute, seeded},
    npu::{
        component::Component,
        node::{NodeFacts, tests::node},
        node_stack::{NodeStack, Slot},
        pod::{DriverReport, PodFacts},
        upgrade_record::UpgradeRecord,
        user_pods::UserPod,
    },
};

fn old_driver() -> PodFacts {
    let hardware = DriverReport {
        driver_version: Some("1".into()),
        accelerator_type: None,
    };
    PodFacts {
        is_ready: true,
        driver_report: Some(hardware),
        ..PodFacts::default()
    }
}

fn upgrading(state: State) -> NodeFacts {
    let mut record = UpgradeRecord::new(false, START);
    (record.state, record.driver, record.goal) = (state, Some("2".into()), "goal".into());
    record.is_installing = state == State::ReplacingDriver;
    node(json!({
        "metadata": {"labels": {keys::UPGRADE_STATE: state.name()}, "annotations": {keys::UPGRADE: json!(record).to_string()}},
        "spec": {"unschedulable": true},
    }))
}

fn stack<'a>(facts: &'a NodeFacts, driver: &'a PodFacts) -> NodeStack<'a> {
    NodeStack {
        facts,
        skipped: None,
        slots: vec![Slot {
            component: Component::Driver,
            pod: Some(driver),
            is_outdated: false,
            untolerated_taint: None,
        }],
        pods: [(Component::Driver, driver)].into(),
    }
}

/// Each node's record after one pass, an hour after [`START`].
fn plan_for(
    mut policy: Value,
    nodes: &[NodeStack],
    pods: &BTreeMap<String, Vec<UserPod>>,
) -> Vec<Option<UpgradeRecord>> {
    policy["autoUpgrade"] = json!(policy["autoUpgrade"] != false);
    let rollout = Rollout {
        policy: &serde_json::from_value(policy).unwrap(),
        driver: Some("2"),
        goal: "goal".into(),
        templates_are_current: true,
        check_revision: "",
        splits_dynamically: false,
        is_deleted: false,
        pods,
        surveyed_pods: pods,
        now: minute(60),
    };
    super::plan(&rollout, nodes)
        .into_iter()
        .map(|step| step.record)
        .collect()
}

/// The same for nodes that all have this driver's pod, this job and a usable package.
fn plan(
    policy: Value,
    nodes: &[NodeFacts],
    driver: &PodFacts,
    job: Option<UserPod>,
) -> Vec<Option<UpgradeRecord>> {
    let check = PodFacts {
        is_ready: true,
        ..PodFacts::default()
    };
    let checked = |facts| {
        let mut node = stack(facts, driver);
        node.pods.insert(Component::PackageCheck, &check);
        node
    };
    plan_for(
        policy,
        &nodes.iter().map(checked).collect::<Vec<_>>(),
        &[("a".to_owned(), Vec::from_iter(job))].into(),
    )
}

fn job() -> Option<UserPod> {
    Some(UserPod {
        namespace: "ml".into(),
        name: "train".into(),
        is_awaited: true,
        must_leave: true,
        ..UserPod::default()
    })
}

#[test]
fn each_timeout_names_its_blocker() {
    let crashing = PodFacts {
        is_ready: false,
        waiting_reason: Some("install: CrashLoopBackOff".into()),
        ..old_driver()
    };
    for (state, blocker) in [
        (
            State::Evicting,
            "evicting timed out after 600s waiting for pod ml/train",
        ),
        (State::Stopping, "the pod of driver to end"),
        (State::ReplacingDriver, "the reboot that it awaits"),
        (State::Validating, "driver (install: CrashLoopBackOff)"),
    ] {
        let record = plan(json!({}), &[upgrading(state)], &crashing, job())
            .remove(0)
            .unwrap();
        assert_eq!(record.state, State::Failed);
        assert!(record.message.contains(blocker), "{}", record.message);
        assert_eq!(record.is_installing, state == State::ReplacingDriver);
    }
}

#[test]
fn jobs_are_awaited_without_a_limit_unless_one_is_set() {
    for (seconds, next) in [
        (0, State::WaitingForJobs),
        (3601, State::WaitingForJobs),
        (3600, State::Evicting),
    ] {
        let policy = json!({"waitForCompletion": {"timeoutSeconds": seconds}});
        let records = plan(
            policy,
            &[upgrading(State::WaitingForJobs)],
            &old_driver(),
            job(),
        );
        assert_eq!(records[0].as_ref().unwrap().state, next);
    }
}

#[test]
fn a_failure_or_turning_upgrades_off_releases_only_untouched_nodes() {
    use State::*;
    let nodes = [Failed, WaitingForJobs, Evicting, ReplacingDriver].map(upgrading);
    for (on, first) in [(true, Some(Failed)), (false, None)] {
        let policy = json!({"autoUpgrade": on, "install": {"timeoutSeconds": 9000}});
        let records = plan(policy, &nodes, &old_driver(), job());
        let states: Vec<_> = records
            .iter()
            .map(|it| it.as_ref().map(|it| it.state))
            .collect();
        assert_eq!(states, [first, None, None, Some(ReplacingDriver)]);
    }
}

#[test]
fn a_record_of_the_first_release_can_be_read() {
    let stored = r#"{"version":1,"state":"replacing-driver","since":"2027-01-15T08:00:00Z","wasCordoned":false,
        "goal":"0a","driver":"25.5.0","restart":["oci-runtime"],"isDisturbed":true,"isInstalling":true,"later":1}"#;
    assert_eq!(UpgradeRecord::parse(stored).state, State::ReplacingDriver);
    let unreadable = UpgradeRecord::parse("{");
    assert_eq!(
        (unreadable.state, unreadable.was_cordoned),
        (State::Failed, true)
    );
}

#[test]
fn the_lightest_node_with_a_usable_package_has_the_one_place() {
    let driver = old_driver();
    let usable = PodFacts {
        is_ready: true,
        ..PodFacts::default()
    };
    let unusable = PodFacts {
        failure: Some("no package".into()),
        ..PodFacts::default()
    };
    let stuck = PodFacts {
        started: Some(START),
        ..PodFacts::default()
    };
    let stale = PodFacts {
        revision: "earlier".into(),
        ..usable.clone()
    };
    // Each node's words say what it has. The answer is the node that is in an upgrade afterwards.
    for (nodes, expected) in [
        (["idle", "idle"], Some(0)),
        (["job", "idle"], Some(1)),
        (["service", "idle"], Some(1)),
        (["job", "service"], Some(1)),
        (["job", "job"], Some(0)),
        (["job", "idle stale"], None),
        (["job", "idle unusable"], Some(0)),
        (["job", "idle stuck"], Some(0)),
        (["idle unusable", "idle unusable"], None),
        (["job waiting", "idle"], None),
        (["job waiting", "job"], Some(0)),
        (["job waiting", "idle unusable"], Some(0)),
        (["job waiting unusable", "job"], None),
    ] {
        let mut pods = BTreeMap::new();
        let facts = Vec::from_iter(nodes.iter().enumerate().map(|(index, words)| {
            let mut facts = if words.contains("waiting") {
                upgrading(State::WaitingForJobs)
            } else {
                node(json!({}))
            };
            facts.name = index.to_string();
            let pod = job().filter(|_| !words.contains("idle"));
            let pod = pod.map(|it| UserPod {
                is_awaited: words.contains("job"),
                ..it
            });
            pods.insert(facts.name.clone(), Vec::from_iter(pod));
            facts
        }));
        let stacks = Vec::from_iter(facts.iter().zip(nodes).map(|(facts, words)| {
            let checks = [
                ("unusable", &unusable),
                ("stuck", &stuck),
                ("stale", &stale),
                ("", &usable),
            ];
            let mut node = stack(facts, &driver);
            node.pods.insert(
                Component::PackageCheck,
                checks.iter().find(|it| words.contains(it.0)).unwrap().1,
            );
            node
        }));
        let records = plan_for(json!({}), &stacks, &pods);
        let active: Vec<_> = (0..2).filter(|it| records[*it].is_some()).collect();
        assert_eq!(active, Vec::from_iter(expected), "{nodes:?}");
    }
}

#[test]
fn no_pod_is_evicted_before_the_package_is_checked() {
    let (facts, driver) = (upgrading(State::WaitingForJobs), old_driver());
    let records = plan_for(
        json!({}),
        &[stack(&facts, &driver)],
        &[("a".into(), Vec::new())].into(),
    );
    assert_eq!(records[0].as_ref().unwrap().state, State::WaitingForJobs);
}

#[test]
fn without_upgrades_a_quarter_restarts_at_once_and_no_skipped_node() {
    let open = json!({Component::Driver.gate(): keys::GATE_OPEN});
    let mut facts = vec![node(json!({"metadata": {"labels": open}})); 8];
    facts[0]
        .labels
        .insert(keys::SKIP_UPGRADE.into(), "true".into());
    let mut pods: Vec<_> = (0..8)
        .map(|it| PodFacts {
            name: format!("{it}"),
            ..old_driver()
        })
        .collect();
    let removed = |pods: &[PodFacts]| {
        let mut nodes: Vec<_> = facts
            .iter()
            .zip(pods)
            .map(|(facts, pod)| stack(facts, pod))
            .collect();
        nodes
            .iter_mut()
            .for_each(|it| it.slots[0].is_outdated = true);
        restart::outdated_pods(Component::Driver, &nodes, false)
            .iter()
            .map(|it| it.name.as_str())
            .collect::<String>()
    };
    assert_eq!(removed(&pods), "12");
    pods[5].is_ready = false;
    assert_eq!(removed(&pods), "51");
    pods[5].is_installing = true;
    assert_eq!(removed(&pods), "1");
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn no_node_starts_past_a_limit(kinds in prop::collection::vec(0..4_u8, 1..20), parallel in 1..8_usize, unavailable in 1..8_usize) {
        let nodes: Vec<_> = kinds.iter().map(|kind| match kind {
            0 => node(json!({})),
            1 => node(json!({"spec": {"unschedulable": true}})),
            2 => node(json!({"status": {"conditions": []}})),
            _ => upgrading(State::WaitingForJobs),
        }).collect();
        let policy = json!({"maxParallelUpgrades": parallel, "maxUnavailable": unavailable});
        let records = plan(policy, &nodes, &old_driver(), job());
        let before = |least| kinds.iter().filter(|kind| **kind >= least).count();
        let active = records.iter().flatten().count();
        let out = kinds.iter().zip(&records).filter(|(kind, record)| **kind > 0 || record.is_some()).count();
        prop_assert!(active <= parallel.max(before(3)) && out <= unavailable.max(before(1)));
        for (kind, record) in kinds.iter().zip(&records) {
            match record {
                Some(record) => prop_assert!(*kind != 2 && record.was_cordoned == (*kind == 1)),
                None => prop_assert!(*kind == 2 || active >= parallel || *kind == 0 && out >= unavailable),
            }
        }
    }
}
