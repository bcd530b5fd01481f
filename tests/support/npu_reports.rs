//! The ConfigMaps of MindCluster v7.3.0's device plugin and nodeD, in the shape of their Go types:
//! `NodeDeviceInfoCache` and `DeviceFault` of the former, and `NodeInfoCM` of the latter.

use serde_json::{Value, json};

use super::Api;

/// A fault of one chip of a 910. `level` is such as `SeparateNPU`.
pub fn chip_fault(chip: u32, code: &str, level: &str) -> Value {
    json!({
        "fault_type": "CardUnhealthy",
        "npu_name": format!("Ascend910-{chip}"),
        "large_model_fault_level": level,
        "fault_level": level,
        "fault_handling": level,
        "fault_code": code,
        "fault_time_and_level_map": {code: {"fault_time": 1_767_225_600_000_i64, "fault_level": level}},
    })
}

/// The plugin's report on eight chips that are all in use.
pub fn plugin_report(node: &str, faults: &[Value]) -> Value {
    let chips = |keep: &dyn Fn(&Value) -> bool| {
        let names = faults
            .iter()
            .filter(|it| keep(it))
            .filter_map(|it| it["npu_name"].as_str());
        names.collect::<Vec<_>>().join(",")
    };
    let is_network = |fault: &Value| fault["fault_type"] == "CardNetworkUnhealthy";
    let stays_healthy = |fault: &Value| {
        ["NotHandleFault", "SubHealthFault", "PreSeparateNPU"]
            .iter()
            .any(|it| fault["fault_level"] == *it)
    };
    let lists = json!({
        "huawei.com/Ascend910": "",
        "huawei.com/Ascend910-Fault": json!(faults).to_string(),
        "huawei.com/Ascend910-NetworkUnhealthy": chips(&is_network),
        "huawei.com/Ascend910-Recovering": "",
        "huawei.com/Ascend910-Unhealthy": chips(&|it| !is_network(it) && !stays_healthy(it)),
    });
    let report = json!({
        "DeviceInfo": {"DeviceList": lists, "UpdateTime": 1_767_225_600},
        "SuperPodID": -1,
        "ServerIndex": -1,
        "CheckCode": "0".repeat(64),
    });
    let data =
        json!({"DeviceInfoCfg": report.to_string(), "ManuallySeparateNPU": "", "Description": ""});
    config_map("kube-system", format!("mindx-dl-deviceinfo-{node}"), data)
}

/// nodeD's report on a fault of the first device of a kind. It deletes this when all is well.
pub fn node_report(node: &str, status: &str, device: &str, code: &str, level: &str) -> Value {
    let fault =
        json!({"DeviceType": device, "DeviceId": 0, "FaultCode": [code], "FaultLevel": level});
    let report = json!({"NodeInfo": {"FaultDevList": [fault], "NodeStatus": status}, "CheckCode": "0".repeat(64)});
    let data = json!({"NodeInfo": report.to_string(), "updateTime": "2026-01-01T00:00:00Z"});
    config_map("mindx-dl", format!("mindx-dl-nodeinfo-{node}"), data)
}

fn config_map(namespace: &str, name: String, data: Value) -> Value {
    json!({"metadata": {"namespace": namespace, "name": name, "labels": {"mx-consumer-cim": "true"}}, "data": data})
}

/// Creates or replaces a report, and returns its path.
pub async fn publish(api: &Api, report: &Value) -> String {
    let [namespace, name] =
        ["namespace", "name"].map(|key| report["metadata"][key].as_str().unwrap());
    let collection = format!("/api/v1/namespaces/{namespace}/configmaps");
    let path = format!("{collection}/{name}");
    if api.get(&path).await.is_null() {
        api.create(&collection, report).await;
    } else {
        api.send(reqwest::Method::PUT, &path, Some(report))
            .await
            .unwrap();
    }
    path
}
