//! Reads the ConfigMaps in which the device plugin and nodeD report a node's faults.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use serde::{Deserialize, de::DeserializeOwned};

/// Selects the reports of both.
pub const REPORT_LABEL: &str = "mx-consumer-cim=true";
/// A real report has a few KiB.
const MAX_REPORT_BYTES: usize = 256 << 10;
/// These two bound a condition's message and the labels of a metric.
const MAX_FAULTS: usize = 48;
const MAX_WORD_CHARS: usize = 64;
/// Levels of a fault that MindCluster itself does nothing about.
const HARMLESS: [&str; 3] = ["NotHandleFault", "SubHealthFault", "NormalNPU"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    DevicePlugin,
    NodeD,
}

impl Source {
    pub fn namespace(self) -> &'static str {
        match self {
            Self::DevicePlugin => "kube-system",
            Self::NodeD => "mindx-dl",
        }
    }

    /// A report's name is this and its node's.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::DevicePlugin => "mindx-dl-deviceinfo-",
            Self::NodeD => "mindx-dl-nodeinfo-",
        }
    }
}

/// The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The plugin has withdrawn the chip.
    ChipFailed,
    /// The chip stays with its job, and is withdrawn when that ends.
    ChipFailing,
    /// Another part of the server has failed, or is about to.
    Node,
    /// The chip computes, but can't reach those of other nodes. Any server without cables has this.
    Network,
    Minor,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    pub severity: Severity,
    /// Such as `Ascend910-3` or `PSU-1`.
    pub device: String,
    /// Huawei's codes, separated by commas. Empty if the report gives none.
    pub code: String,
    /// MindCluster's word for what it takes, such as `SeparateNPU`.
    pub level: String,
}

impl Fault {
    fn new(severity: Severity, device: &str, code: &str, level: &str) -> Self {
        let word = |text: &str| {
            text.trim()
                .chars()
                .filter(|it| !it.is_control())
                .take(MAX_WORD_CHARS)
                .collect()
        };
        Self {
            severity,
            device: word(device),
            code: word(code),
            level: word(level),
        }
    }
}

/// One report, without what changes each time that a chip is allocated.
#[derive(Clone, Debug, PartialEq)]
pub struct FaultReport {
    pub source: Source,
    pub node: String,
    /// The gravest first, or why the report can't be read.
    pub faults: Result<Vec<Fault>, String>,
}

impl FaultReport {
    /// Returns `None` for a ConfigMap that isn't named as a report of `source`.
    pub fn read(source: Source, map: &ConfigMap) -> Option<Self> {
        let node = map.name_any().strip_prefix(source.prefix())?.to_owned();
        let empty = BTreeMap::new();
        let data = map.data.as_ref().unwrap_or(&empty);
        let faults = match source {
            _ if data.values().map(String::len).sum::<usize>() > MAX_REPORT_BYTES => {
                Err(format!("it is larger than {} KiB", MAX_REPORT_BYTES >> 10))
            }
            Source::DevicePlugin => plugin_faults(data),
            Source::NodeD => node_faults(data),
        };
        let faults = faults.map(|mut faults| {
            faults.sort();
            faults.dedup();
            faults.truncate(MAX_FAULTS);
            faults
        });
        Some(Self {
            source,
            node,
            faults,
        })
    }
}

/// Returns the physical chip of a device such as `Ascend910-3`, or of a part of one such as
/// `Ascend310P-2c-100-3_1`.
pub fn chip_number(device: &str) -> Option<u32> {
    device
        .trim()
        .rsplit_once('-')?
        .1
        .split('_')
        .next()?
        .parse()
        .ok()
}

/// Parses the JSON under `key`. The error leaves out the report's own text, which may be anything.
fn parse<T: DeserializeOwned>(data: &BTreeMap<String, String>, key: &str) -> Result<T, String> {
    let text = data.get(key).ok_or_else(|| format!("it has no {key}"))?;
    serde_json::from_str(text).map_err(|_| format!("its {key:.64} is damaged"))
}

fn plugin_faults(data: &BTreeMap<String, String>) -> Result<Vec<Fault>, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Report {
        device_info: DeviceInfo,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct DeviceInfo {
        device_list: BTreeMap<String, String>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Entry {
        npu_name: String,
        fault_type: String,
        fault_code: String,
        fault_level: String,
        fault_handling: String,
    }

    let lists = parse::<Report>(data, "DeviceInfoCfg")?
        .device_info
        .device_list;
    if lists.is_empty() {
        return Err("it lists no chips".into());
    }
    let listed = |suffix: &str| -> Vec<&str> {
        let matching = lists.iter().filter(|(key, _)| key.ends_with(suffix));
        matching.flat_map(|(_, list)| devices(list)).collect()
    };
    let (mut failed, unreachable) = (listed("-Unhealthy"), listed("-NetworkUnhealthy"));
    failed.extend(
        data.get("ManuallySeparateNPU")
            .into_iter()
            .flat_map(|it| devices(it)),
    );

    let (mut faults, mut damage) = (Vec::new(), None);
    for (key, _) in lists
        .iter()
        .filter(|(key, text)| key.ends_with("-Fault") && !text.is_empty())
    {
        let entries = parse::<Option<Vec<Entry>>>(&lists, key).unwrap_or_else(|error| {
            damage = Some(error);
            None
        });
        for entry in entries.into_iter().flatten() {
            let level = if entry.fault_handling.is_empty() {
                &entry.fault_level
            } else {
                &entry.fault_handling
            };
            let is_in = |list: &[&str]| list.contains(&entry.npu_name.as_str());
            let severity = match entry.fault_type.as_str() {
                "CardNetworkUnhealthy" if is_in(&unreachable) => Severity::Network,
                "CardNetworkUnhealthy" => Severity::Minor,
                _ if is_in(&failed) => Severity::ChipFailed,
                _ if HARMLESS.contains(&level.as_str()) => Severity::Minor,
                _ => Severity::ChipFailing,
            };
            faults.push(Fault::new(
                severity,
                &entry.npu_name,
                &entry.fault_code,
                level,
            ));
        }
    }
    // A listed chip is faulty even if no entry says why.
    for (severity, list) in [
        (Severity::ChipFailed, failed),
        (Severity::Network, unreachable),
    ] {
        let explained: Vec<_> = faults
            .iter()
            .filter(|it| it.severity == severity)
            .map(|it| it.device.clone())
            .collect();
        let others = list
            .into_iter()
            .filter(|device| !explained.iter().any(|it| it == device));
        faults.extend(others.map(|device| Fault::new(severity, device, "", "")));
    }
    match switch_fault(data) {
        Ok(fault) => faults.extend(fault),
        Err(error) => damage = Some(error),
    }
    match damage {
        Some(error) if faults.iter().all(|it| it.severity > Severity::Node) => Err(error),
        _ => Ok(faults),
    }
}

fn devices(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|it| !it.is_empty())
}

/// Reads the state of the switch between the chips, which only an A3 server reports.
fn switch_fault(data: &BTreeMap<String, String>) -> Result<Option<Fault>, String> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "PascalCase")]
    struct Switch {
        fault_level: String,
        node_status: String,
        /// Each key starts with a code.
        fault_time_and_level_map: Option<BTreeMap<String, serde::de::IgnoredAny>>,
    }
    const KEY: &str = "SwitchInfoCfg";
    if !data.contains_key(KEY) {
        return Ok(None);
    }
    let switch: Switch = parse(data, KEY)?;
    let severity = match switch.node_status.as_str() {
        "" | "Healthy" => return Ok(None),
        "UnHealthy" => Severity::Node,
        _ => Severity::Minor,
    };
    let code = switch
        .fault_time_and_level_map
        .iter()
        .flat_map(BTreeMap::keys)
        .next();
    let code = code.and_then(|it| it.split('_').next()).unwrap_or_default();
    Ok(Some(Fault::new(
        severity,
        "switch",
        code,
        &switch.fault_level,
    )))
}

fn node_faults(data: &BTreeMap<String, String>) -> Result<Vec<Fault>, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Report {
        node_info: NodeInfo,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct NodeInfo {
        fault_dev_list: Option<Vec<Entry>>,
        node_status: String,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "PascalCase")]
    struct Entry {
        device_type: String,
        device_id: i64,
        fault_code: Option<Vec<String>>,
        fault_level: String,
    }

    let info = parse::<Report>(data, "NodeInfo")?.node_info;
    let is_faulty = match info.node_status.as_str() {
        "UnHealthy" | "PreSeparate" => true,
        "Healthy" | "SubHealthy" => false,
        _ => return Err("its NodeStatus is unknown".into()),
    };
    let fault = |entry: Entry| {
        let is_cause = is_faulty && !HARMLESS.contains(&entry.fault_level.as_str());
        Fault::new(
            if is_cause {
                Severity::Node
            } else {
                Severity::Minor
            },
            &format!("{}-{}", entry.device_type, entry.device_id),
            &entry.fault_code.unwrap_or_default().join(","),
            &entry.fault_level,
        )
    };
    let mut faults: Vec<_> = info
        .fault_dev_list
        .into_iter()
        .flatten()
        .map(fault)
        .collect();
    if is_faulty && faults.iter().all(|it| it.severity != Severity::Node) {
        faults.push(Fault::new(Severity::Node, "node", "", &info.node_status));
    }
    Ok(faults)
}
