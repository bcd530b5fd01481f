use proptest::prelude::*;
use serde_json::{Value, json};
use support::npu_reports::{chip_fault, node_report, plugin_report};

use super::*;
use crate::{
    model::testing::seeded,
    npu::{
        fault_report::chip_number,
        node::{NodeFacts, tests::node},
        node_stack,
    },
};

fn read(map: &Value) -> FaultReport {
    let map = serde_json::from_value(map.clone()).unwrap();
    let by = |source| FaultReport::read(source, &map);
    by(Source::DevicePlugin).or(by(Source::NodeD)).unwrap()
}

fn stacks(nodes: &[NodeFacts]) -> Vec<NodeStack<'_>> {
    node_stack::join(nodes.iter(), [].into_iter(), &[])
}

fn with(mut map: Value, key: &str, text: &str) -> Value {
    map["data"][key] = json!(text);
    map
}

#[test]
fn reports_give_a_reason_and_name_the_chip_and_the_code() {
    let healthy = || plugin_report("a", &[]);
    let chip = |level| plugin_report("a", &[chip_fault(3, "80E01801", level)]);
    let lists = |lists: Value| {
        with(
            healthy(),
            "DeviceInfoCfg",
            &json!({"DeviceInfo": {"DeviceList": lists}}).to_string(),
        )
    };
    let mut link = chip_fault(0, "81078603", "PreSeparateNPU");
    link["fault_type"] = json!("CardNetworkUnhealthy");
    let psu = |status, level| node_report("a", status, "PSU", "0300000D", level);
    let switch = r#"{"FaultLevel":"Separate","NodeStatus":"UnHealthy","FaultTimeAndLevelMap":{"[0x00f1fef5,155912,na,na]_0_1":{}}}"#;
    for (maps, reason, words) in [
        (vec![], "NoReport", ""),
        (vec![healthy()], "NoFault", ""),
        (
            vec![chip("SeparateNPU")],
            "ChipFault",
            "Ascend910-3: 80E01801 (SeparateNPU)",
        ),
        (vec![chip("PreSeparateNPU")], "ChipFault", "Ascend910-3"),
        (
            vec![chip("NotHandleFault")],
            "MinorFault",
            "Ascend910-3: 80E01801",
        ),
        (vec![chip("SubHealthFault")], "MinorFault", "Ascend910-3"),
        (
            vec![plugin_report("a", &[link])],
            "NetworkFault",
            "Ascend910-0 network: 81078603",
        ),
        (
            vec![with(healthy(), "ManuallySeparateNPU", "Ascend910-5")],
            "ChipFault",
            "Ascend910-5: no code",
        ),
        (
            vec![with(healthy(), "SwitchInfoCfg", switch)],
            "NodeFault",
            "switch: [0x00f1fef5,155912,na,na] (Separate)",
        ),
        (
            vec![lists(
                json!({"huawei.com/Ascend310P-Unhealthy": "Ascend310P-1", "huawei.com/Ascend310P-Fault": "[{"}),
            )],
            "ChipFault",
            "Ascend310P-1",
        ),
        (
            vec![lists(json!({"huawei.com/Ascend910-Fault": "null"}))],
            "NoFault",
            "",
        ),
        (
            vec![healthy(), psu("UnHealthy", "SeparateFault")],
            "NodeFault",
            "PSU-0: 0300000D (SeparateFault)",
        ),
        (
            vec![psu("PreSeparate", "PreSeparateFault")],
            "NodeFault",
            "PSU-0",
        ),
        (
            vec![healthy(), psu("Healthy", "NotHandleFault")],
            "MinorFault",
            "PSU-0",
        ),
        (
            vec![lists(json!({"huawei.com/Ascend910-Fault": "[{"}))],
            "UnreadableReport",
            "-Fault is damaged",
        ),
        (vec![lists(json!({}))], "UnreadableReport", "lists no chips"),
        (
            vec![with(healthy(), "DeviceInfoCfg", "{}")],
            "UnreadableReport",
            "kube-system/mindx-dl-deviceinfo-a",
        ),
        (
            vec![with(healthy(), "Description", &" ".repeat(300 << 10))],
            "UnreadableReport",
            "larger than 256 KiB",
        ),
        (
            vec![healthy(), psu("Fine", "")],
            "UnreadableReport",
            "mindx-dl/mindx-dl-nodeinfo-a",
        ),
        (
            vec![chip("SeparateNPU"), psu("Fine", "")],
            "ChipFault",
            "Ascend910-3",
        ),
    ] {
        let (reports, nodes): (Vec<_>, _) = (maps.iter().map(read).collect(), [node(json!({}))]);
        let health = assess(&stacks(&nodes), reports.iter()).remove(0).unwrap();
        assert!(
            health.reason == reason && health.message.contains(words),
            "wanted {reason} and {words:?}, not {health:?}"
        );
    }
}

#[test]
fn a_flood_of_faults_makes_a_bounded_message() {
    let faults: Vec<_> = (0..200)
        .map(|chip| chip_fault(chip, &"F\n".repeat(100), "SeparateNPU"))
        .collect();
    let (reports, nodes) = ([read(&plugin_report("a", &faults))], [node(json!({}))]);
    let health = assess(&stacks(&nodes), reports.iter()).remove(0).unwrap();
    assert!(
        health.reason == "ChipFault"
            && health.message.len() < 8192
            && !health.message.contains('\n')
    );
}

#[test]
fn a_part_of_a_chip_names_its_chip() {
    let devices = [
        "Ascend910-13",
        " Ascend310P-2c-100-3",
        "Ascend310P-4c.3cpu-101-2_1",
        "7",
        "",
    ];
    assert_eq!(
        devices.map(chip_number),
        [Some(13), Some(3), Some(2), None, None]
    );
}

proptest! {
    #![proptest_config(seeded(256))]

    /// Each node is healthy, failed, failing or silent, and is tainted or not.
    #[test]
    fn quarantine_never_adds_a_taint_or_evicts_past_its_limit(
        states in prop::collection::vec((0..4_u8, any::<bool>()), 1..12),
        limit in 1..6_usize,
        evict: bool,
    ) {
        let (mut nodes, mut reports) = (Vec::new(), Vec::new());
        for (number, (state, tainted)) in states.iter().enumerate() {
            let name = format!("n{number}");
            let taints = Vec::from_iter(tainted.then(|| json!({"key": keys::QUARANTINE_TAINT, "effect": "NoSchedule"})));
            nodes.push(node(json!({"metadata": {"name": name}, "spec": {"taints": taints}})));
            let level = ["NotHandleFault", "SeparateNPU", "PreSeparateNPU"].get(usize::from(*state));
            reports.extend(level.map(|level| read(&plugin_report(&name, &[chip_fault(3, "1", level)]))));
        }
        let policy = serde_json::from_value(json!({"enabled": true, "evict": evict, "maxNodes": limit})).unwrap();
        let nodes = stacks(&nodes);
        let plan = quarantine::plan(&policy, &nodes, &assess(&nodes, reports.iter()));
        let is_halted = plan.halt.is_some();
        let tainted = plan.steps.iter().filter(|it| it.is_tainted).count();
        prop_assert!(is_halted || tainted <= limit);
        for ((state, was_tainted), step) in states.into_iter().zip(plan.steps) {
            let expected = match state { 0 => false, 3 => was_tainted, _ => was_tainted || !is_halted };
            prop_assert_eq!(step.is_tainted, expected);
            let evicts = evict && state == 1 && was_tainted && !is_halted;
            prop_assert_eq!(step.chips_to_clear, Vec::from_iter(evicts.then_some(3)));
        }
    }
}

/// The input has a line for each key of a ConfigMap, and is read as a report of each source.
#[test]
fn a_fuzzed_fault_report_stays_within_its_bounds() {
    use support::npu_reports::{chip_fault, node_report, plugin_report};
    let plugin = plugin_report("n", &[chip_fault(3, "80E01801", "SeparateNPU")]);
    let node = node_report("n", "UnHealthy", "PSU", "0300000D", "SeparateFault");
    let switch =
        r#"{"FaultLevel":"Separate","NodeStatus":"UnHealthy","FaultTimeAndLevelMap":{"a_1":{}}}"#;
    let sample = [
        plugin["data"]["DeviceInfoCfg"].as_str().unwrap(),
        node["data"]["NodeInfo"].as_str().unwrap(),
        switch,
        "Ascend910-1",
    ];
    support::fuzz::fuzz(&sample.join("\n"), 2000, |input| {
        let keys = [
            "DeviceInfoCfg",
            "NodeInfo",
            "SwitchInfoCfg",
            "ManuallySeparateNPU",
        ];
        let text = String::from_utf8_lossy(input);
        let data: Value = keys.into_iter().zip(text.lines()).collect();
        let mut is_whole = true;
        for source in [Source::DevicePlugin, Source::NodeD] {
            let name = format!("{}n", source.prefix());
            let faults = read(&json!({"metadata": {"name": name}, "data": data})).faults;
            is_whole &= faults.is_ok();
            for fault in faults.unwrap_or_default() {
                crate::npu::fault_report::chip_number(&fault.device);
                for word in [fault.device, fault.code, fault.level] {
                    assert!(word.chars().count() <= 64 && !word.contains(char::is_control));
                }
            }
        }
        is_whole
    });
}
