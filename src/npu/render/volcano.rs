//! The configuration of Volcano's scheduler.

use serde_json::{Value, json};

use crate::api::npu::parts::tag_of;

const DEFAULT: &str = include_str!("../components/volcano-scheduler.conf");
const PLUGIN: &str = "volcano-npu";
/// From this MindCluster release on, the plugin's name has no architecture.
const FIRST_WITHOUT_ARCHITECTURE: [u32; 3] = [26, 1, 0];

/// Returns `wanted`, or the default, naming the NPU plugin as it is called in `image`. If the tag doesn't
/// tell, the name is left as it is.
pub fn configuration(wanted: &str, image: &str, architecture: &str) -> String {
    let text = if wanted.is_empty() { DEFAULT } else { wanted };
    let Some(plugin) = plugin_name(image, architecture) else {
        return text.into();
    };
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    let mut parts = text.split(PLUGIN);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, rest| {
        text + &plugin + rest.trim_start_matches(is_name)
    })
}

/// Returns the name of the NPU plugin in `image`, whose tag is Volcano's version and
/// MindCluster's, as in `v1.9.0-v7.3.0`.
fn plugin_name(image: &str, architecture: &str) -> Option<String> {
    let version = tag_of(image)?.split_once("-v")?.1.split('-').next()?;
    let numbers = version.split('.').map(|it| it.parse().unwrap_or(0));
    if numbers.ge(FIRST_WITHOUT_ARCHITECTURE) {
        return Some(format!("{PLUGIN}_v{version}"));
    }
    let machine = if architecture == "amd64" {
        "x86_64"
    } else {
        "aarch64"
    };
    Some(format!("{PLUGIN}_v{version}_linux-{machine}"))
}

/// Returns the configuration with these parameters of the NPU plugin set to `"false"`. Text that
/// needs no change, or that the scheduler couldn't read either, is returned as it is.
pub fn turn_off(parameters: &[&str], text: String) -> String {
    let changed = || {
        let mut configuration: Value = serde_saphyr::from_str(&text).ok()?;
        let sections = configuration
            .as_object_mut()?
            .entry("configurations")
            .or_insert(Value::Null);
        if sections.is_null() {
            *sections = json!([]);
        }
        let sections = sections.as_array_mut()?;
        let is_init = |section: &Value| section["name"] == "init-params";
        if !sections.iter().any(is_init) {
            sections.push(json!({"name": "init-params"}));
        }
        let arguments = &mut sections.iter_mut().find(|it| is_init(it))?["arguments"];
        if parameters.iter().all(|name| arguments[name] == "false") {
            return None;
        }
        json_patch::merge(
            arguments,
            &parameters.iter().map(|name| (*name, "false")).collect(),
        );
        serde_saphyr::to_string(&configuration).ok()
    };
    changed().unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plugin_is_named_for_the_image_and_the_architecture() {
        for (image, architecture, name) in [
            (
                "r:5000/vc:v1.9.0-v7.3.0",
                "arm64",
                "volcano-npu_v7.3.0_linux-aarch64",
            ),
            (
                "vc:v1.9.0-v7.1.RC1",
                "amd64",
                "volcano-npu_v7.1.RC1_linux-x86_64",
            ),
            (
                "vc:v1.12.0-v26.1.1@sha256:ab",
                "amd64",
                "volcano-npu_v26.1.1",
            ),
            ("vc:v1.12.0-v26.1.0", "arm64", "volcano-npu_v26.1.0"),
            ("r:5000/vc", "amd64", "volcano-npu_mine"),
        ] {
            let text = configuration("- name: volcano-npu_mine\n- x", image, architecture);
            assert_eq!(text, format!("- name: {name}\n- x"));
        }
    }

    #[test]
    fn a_parameter_is_turned_off_however_the_configuration_has_it() {
        for text in [
            DEFAULT,
            "tiers: []",
            "configurations:",
            "configurations: [{name: enqueue, arguments: {a: 1}}, {name: init-params}]",
            r#"configurations: [{name: init-params, arguments: {"useClusterInfoManager":"true"}}]"#,
        ] {
            let changed = turn_off(&["useClusterInfoManager"], text.into());
            let parsed: Value = serde_saphyr::from_str(&changed).unwrap();
            let init = parsed["configurations"].as_array().unwrap().last().unwrap();
            assert_eq!(
                init["arguments"]["useClusterInfoManager"], "false",
                "{changed}"
            );
            assert_eq!(
                parsed["tiers"],
                serde_saphyr::from_str::<Value>(text).unwrap()["tiers"]
            );
            assert_eq!(turn_off(&[], text.into()), text);
        }
    }
}
