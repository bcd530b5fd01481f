//! A component's pod, from its definition and its settings.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{command, settings::Settings};
use crate::{
    api::npu::{
        DYNAMIC_SPLIT_FLAG,
        parts::{Image, Log, Resources},
    },
    model::units::Millicores,
    npu::{
        component::{Additions, Definition, HostPath, ImageRole},
        object::{items, text},
    },
};

/// The volume that tells a pod its node's containerd socket.
const SOCKETS: &str = "npu-runtime-sockets";
const STATIC_SPLIT_FLAG: &str = "-presetVirtualDevice=true";

pub struct Pod<'a> {
    pub definition: &'a Definition,
    pub additions: Option<&'a Additions>,
    pub settings: &'a Settings,
    pub privileged: bool,
}

impl Pod<'_> {
    /// The pod's spec, without its placement.
    pub fn spec(&self) -> Value {
        let (definition, settings) = (self.definition, self.settings);
        let paths = self.host_paths();
        let container = self.container(&paths);
        let mut spec = Value::Object(definition.pod.clone());
        let volumes = paths
            .iter()
            .map(|it| json!({"name": it.name, "hostPath": {"path": it.path, "type": it.r#type}}));
        let sockets = (definition.needs_socket)
            .then(|| json!({"name": SOCKETS, "configMap": {"name": format!("{}-sockets", definition.name)}}));
        spec["volumes"] = merge_by_name([
            spec["volumes"].take(),
            volumes.chain(sockets).collect(),
            json!(settings.workload.volume_spec.volumes),
        ]);
        spec["initContainers"] = self.init_containers(&container, &paths);
        spec["containers"] = json!([container]);
        spec["serviceAccountName"] = json!(definition.name);
        spec["automountServiceAccountToken"] = json!(!definition.rules.is_empty());
        spec["runtimeClassName"] = json!(settings.runtime_class);
        if !self.privileged {
            spec["securityContext"] =
                json!({"fsGroup": settings.group, "seccompProfile": {"type": "RuntimeDefault"}});
        }
        let images = (settings.init_images.values()).chain([&settings.workload.basics.image_spec]);
        let secrets: BTreeSet<_> = images.flat_map(|it| &it.image_pull_secrets).collect();
        spec["imagePullSecrets"] = secrets.iter().map(|it| json!({"name": it})).collect();
        spec
    }

    fn container(&self, paths: &[HostPath]) -> Value {
        let workload = &self.settings.workload;
        let mut container = self.definition.container.clone();
        self.set_image(&mut container, ImageRole::Main);
        (container["command"], container["args"]) =
            command::of(self.definition, &workload.command_spec);
        if container["args"] == self.definition.container["args"] {
            container["args"] = self.own_arguments();
        }
        if let Some(probe) = container.pointer_mut("/readinessProbe/exec/command") {
            *probe = json!(command::expand(items(probe).iter().map(text)));
        }
        container["env"] = merge_by_name([
            container["env"].take(),
            json!(self.additions.map(|it| &it.env)),
            self.variables(),
            json!(workload.env),
        ]);
        let sockets = self.definition.needs_socket.then(
            || json!({"name": SOCKETS, "mountPath": format!("/etc/{SOCKETS}"), "readOnly": true}),
        );
        let mounts = merge_by_name([
            container["volumeMounts"].take(),
            paths.iter().map(mount).chain(sockets).collect(),
        ]);
        container["volumeMounts"] =
            merge_mounts(&mounts, &json!(workload.volume_spec.volume_mounts));
        merge_resources(&mut container["resources"], &workload.resources);
        container["terminationMessagePolicy"] = json!("FallbackToLogsOnError");
        let mut security = if self.privileged {
            json!({"privileged": true})
        } else {
            json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}})
        };
        security["runAsUser"] = json!(self.settings.user);
        security["runAsGroup"] = json!(self.settings.group);
        security["readOnlyRootFilesystem"] = json!(self.definition.shell.is_some());
        container["securityContext"] = security;
        container
    }

    /// Returns the main container's arguments where the policy doesn't replace them.
    fn own_arguments(&self) -> Value {
        let defined = items(&self.definition.container["args"])
            .iter()
            .map(|it| match text(it) {
                STATIC_SPLIT_FLAG if self.settings.splits_dynamically => DYNAMIC_SPLIT_FLAG,
                other => other,
            });
        let added = self.additions.iter().flat_map(|it| &it.args);
        defined.chain(added.map(String::as_str)).collect()
    }

    fn init_containers(&self, main: &Value, paths: &[HostPath]) -> Value {
        let described = self.definition.init_containers.iter().map(|init| {
            let command = command::expand(init.command.iter().map(String::as_str));
            let mut container = json!({"name": init.name, "command": command});
            self.set_image(&mut container, init.image);
            for field in [
                "env",
                "volumeMounts",
                "securityContext",
                "terminationMessagePolicy",
            ] {
                container[field] = main[field].clone();
            }
            container
        });
        self.preparation(main, paths)
            .into_iter()
            .chain(described)
            .collect()
    }

    /// Returns an init container that hands over the directories which Huawei's manifests leave
    /// to be prepared by hand.
    fn preparation(&self, main: &Value, paths: &[HostPath]) -> Option<Value> {
        // A volume that the user has replaced is the user's to prepare.
        let replaced = &self.settings.workload.volume_spec.volumes;
        let owned: Vec<_> = (paths.iter())
            .filter(|path| path.owned && replaced.iter().all(|it| it.name != path.name))
            .collect();
        owned.first()?;
        let owner = format!("{}:{}", self.settings.user, self.settings.group);
        let mut command = command::expand(["@prepare-directories", &owner]);
        command.extend(owned.iter().map(|it| it.path.as_str()));
        let mut container = json!({
            "name": "prepare-directories",
            "command": command,
            "volumeMounts": owned.iter().copied().map(mount).collect::<Value>(),
            // Anything else would change the pod's QoS class.
            "resources": main["resources"],
            "securityContext": {
                "runAsUser": 0,
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"], "add": ["CHOWN", "FOWNER"]},
            },
        });
        let has_own = self.definition.images.contains_key(&ImageRole::Init);
        let role = if has_own {
            ImageRole::Init
        } else {
            ImageRole::Main
        };
        self.set_image(&mut container, role);
        Some(container)
    }

    fn set_image(&self, container: &mut Value, role: ImageRole) {
        let wanted = (self.settings.init_images.get(&role))
            .unwrap_or(&self.settings.workload.basics.image_spec);
        // A tag of the user's amends the same repository whichever version runs.
        let added = self
            .additions
            .filter(|_| role == ImageRole::Main && wanted.tag.is_empty());
        let default = added
            .map(|it| &it.image)
            .or(self.definition.images.get(&role));
        container["image"] = json!(reference(wanted, default.map_or("", String::as_str)));
        container["imagePullPolicy"] = json!(match wanted.image_pull_policy.as_str() {
            "" => "IfNotPresent",
            policy => policy,
        });
    }

    fn log_file(&self) -> Option<&str> {
        let wanted = self.settings.log.as_ref().map(|log| log.log_file.as_str());
        (wanted.filter(|file| !file.is_empty())).or(self.definition.log_file.as_deref())
    }

    fn variables(&self) -> Value {
        let of_log = |log: &Log| {
            [
                ("NPU_OPERATOR_LOG_LEVEL", (log.log_level as i32).to_string()),
                (
                    "NPU_OPERATOR_LOG_FILE",
                    self.log_file().unwrap_or_default().into(),
                ),
                ("NPU_OPERATOR_ROTATE", log.rotate.0.to_string()),
                ("NPU_OPERATOR_MAX_AGE", log.max_age.0.to_string()),
                ("NPU_OPERATOR_COMPRESS", log.compress.to_string()),
            ]
        };
        (self.settings.log.iter().flat_map(of_log))
            .chain(self.settings.variables.iter().cloned())
            .map(|(name, value)| json!({"name": name, "value": value}))
            .collect()
    }

    fn host_paths(&self) -> Vec<HostPath> {
        let mut paths = self.definition.host_paths.clone();
        if let Some(file) = self.log_file() {
            paths.push(HostPath {
                name: "log-path".into(),
                path: directory(file).into(),
                r#type: Some("DirectoryOrCreate".into()),
                // A directory of the user's choosing may be shared, like /var/log.
                owned: self.definition.shell.is_some()
                    && self.definition.log_file.as_deref().map(directory) == Some(directory(file)),
                ..HostPath::default()
            });
        }
        if self.definition.shell.is_some() {
            paths.push(HostPath {
                name: "localtime".into(),
                path: "/etc/localtime".into(),
                read_only: true,
                ..HostPath::default()
            });
        }
        // The log may be in a directory that is mounted anyway.
        let mut mounted = BTreeSet::new();
        paths.retain(|it| mounted.insert(it.mount_path.as_ref().unwrap_or(&it.path).clone()));
        paths
    }
}

fn directory(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(directory, _)| directory)
}

fn mount(path: &HostPath) -> Value {
    let at = path.mount_path.as_ref().unwrap_or(&path.path);
    json!({"name": path.name, "mountPath": at, "readOnly": path.read_only})
}

/// Joins lists. A later entry takes the place of an earlier one of its name.
fn merge_by_name<const N: usize>(lists: [Value; N]) -> Value {
    let mut merged: Vec<Value> = Vec::new();
    for entry in lists.iter().flat_map(items) {
        match merged.iter_mut().find(|it| it["name"] == entry["name"]) {
            Some(earlier) => *earlier = entry.clone(),
            None => merged.push(entry.clone()),
        }
    }
    merged.into()
}

/// Joins mounts. The user's replace ours of the same volume or path.
fn merge_mounts(own: &Value, wanted: &Value) -> Value {
    let is_replaced = |mount: &Value| {
        (items(wanted).iter())
            .any(|it| it["name"] == mount["name"] || it["mountPath"] == mount["mountPath"])
    };
    let kept = items(own).iter().filter(|mount| !is_replaced(mount));
    kept.chain(items(wanted)).cloned().collect()
}

/// Applies the user's amounts. A default that would put a request above its limit follows them.
fn merge_resources(resources: &mut Value, wanted: &Resources) {
    let amount = |quantity: &str| quantity.parse::<Millicores>().ok();
    for (name, limit) in &wanted.limits {
        if amount(text(&resources["requests"][name])) > amount(&limit.0) {
            resources["requests"][name] = json!(limit);
        }
        resources["limits"][name] = json!(limit);
    }
    for (name, request) in &wanted.requests {
        let limit = amount(text(&resources["limits"][name]));
        if !wanted.limits.contains_key(name) && limit.is_some() && limit < amount(&request.0) {
            resources["limits"][name] = json!(request);
        }
        resources["requests"][name] = json!(request);
    }
}

/// Returns the whole image reference that `wanted` makes of `default`.
fn reference(wanted: &Image, default: &str) -> String {
    let (mut registry, mut repository, mut tag) =
        (&*wanted.registry, &*wanted.repository, &*wanted.tag);
    if repository.is_empty() {
        let (host, rest) = default.split_once('/').unwrap_or_default();
        let (path, default_tag) = rest.split_once(':').unwrap_or_default();
        repository = path;
        registry = if registry.is_empty() { host } else { registry };
        tag = if tag.is_empty() { default_tag } else { tag };
    }
    let name = match registry.trim_end_matches('/') {
        "" => repository.to_owned(),
        registry => format!("{registry}/{repository}"),
    };
    match tag {
        "" => name,
        digest if digest.starts_with("sha256:") => format!("{name}@{digest}"),
        tag => format!("{name}:{tag}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn image_references_are_whole() {
        for (registry, repository, tag, expected) in [
            ("", "", "", "hub.example/team/app:v1"),
            ("mirror:5000", "", "", "mirror:5000/team/app:v1"),
            ("", "", "v2", "hub.example/team/app:v2"),
            ("", "other/app:v3", "", "other/app:v3"),
            ("r.example/", "app", "", "r.example/app"),
            ("r.example", "app", "v4", "r.example/app:v4"),
            ("", "app", "sha256:ab", "app@sha256:ab"),
        ] {
            let image = json!({"registry": registry, "repository": repository, "tag": tag});
            let image = serde_json::from_value(image).unwrap();
            assert_eq!(reference(&image, "hub.example/team/app:v1"), expected);
        }
    }

    #[test]
    fn no_default_puts_a_request_above_its_limit() {
        let mut resources = json!({
            "requests": {"cpu": "2000m", "memory": "3Gi"},
            "limits": {"cpu": "2000m", "memory": "3Gi"},
        });
        let wanted = json!({"limits": {"cpu": 1}, "requests": {"memory": "4Gi"}});
        merge_resources(&mut resources, &serde_json::from_value(wanted).unwrap());
        let both = json!({"cpu": "1", "memory": "4Gi"});
        assert_eq!(resources, json!({"requests": both, "limits": both}));
    }
}
