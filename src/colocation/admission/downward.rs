//! Keeps the downward API truthful. The kubelet reads a limit of 0 as the whole node, and a
//! `resourceFieldRef` can't name a be-* resource, so each is replaced by the value that it had.

use std::collections::BTreeMap;

use compact_str::CompactString;
use json_patch::jsonptr::PointerBuf;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    amounts::ContainerAmounts,
    containers::ContainerRef,
    refusal::{Refusal, parse_field},
};
use crate::{
    api::pod::{AdmissionPod, Resource},
    runtime::webhook::{Patch, pointer},
};

/// A file can't hold a literal, so it is pointed at an annotation named after its value.
const AMOUNT_ANNOTATION: &str = "colocation.openfuyao.com/amount-";
/// Holds [`References`], so that a value can follow an amount that a later webhook changes.
const REFERENCES_ANNOTATION: &str = "colocation.openfuyao.com/amount-references";
/// JSON without this text is not worth parsing.
const REFERENCE_FIELD: &str = "resourceFieldRef";

/// The references that were replaced and their values, by `container/variable` or `volume:path`.
type References = BTreeMap<String, (ResourceField, String)>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Variable {
    #[serde(default)]
    name: CompactString,
    value: Option<CompactString>,
    value_from: Option<Source>,
}

/// Where a variable or a file gets its value.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    #[serde(default)]
    path: CompactString,
    field_ref: Option<ObjectField>,
    resource_field_ref: Option<Box<ResourceField>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ObjectField {
    field_path: Option<CompactString>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceField {
    #[serde(skip_serializing_if = "CompactString::is_empty")]
    container_name: CompactString,
    resource: CompactString,
    divisor: CompactString,
}

/// A volume, or one source of a projected volume.
#[derive(Deserialize)]
struct Volume {
    #[serde(default)]
    name: CompactString,
    #[serde(rename = "downwardAPI")]
    downward_api: Option<Files>,
    projected: Option<Projected>,
}

#[derive(Deserialize)]
struct Files {
    items: Option<Vec<Source>>,
}

#[derive(Deserialize)]
struct Projected {
    sources: Option<Vec<Volume>>,
}

/// Replaces each reference to a converted amount, in variables and in files.
pub fn pin(
    pod: &AdmissionPod,
    containers: &ContainerAmounts<'_>,
    patch: &mut Patch,
) -> Result<(), Refusal> {
    let earlier = pod.annotation(REFERENCES_ANNOTATION);
    let mut pinner = Pinner {
        pod,
        containers,
        patch,
        earlier: (earlier.and_then(|json| serde_json::from_str(json).ok())).unwrap_or_default(),
        pinned: References::new(),
    };
    for (container, _) in containers {
        if earlier.is_some() || container.spec.env.get().contains(REFERENCE_FIELD) {
            pinner.pin_variables(*container)?;
        }
    }
    let json = pod.spec.volumes.get();
    if json.contains(REFERENCE_FIELD) || json.contains(AMOUNT_ANNOTATION) {
        let volumes: Vec<Volume> = parse_field("spec.volumes", &pod.spec.volumes)?;
        for (index, volume) in volumes.iter().enumerate() {
            let at = pointer!["spec", "volumes", index];
            pinner.pin_files(&volume.name, volume, &at);
            let sources = volume.projected.iter().flat_map(|volume| &volume.sources);
            for (index, source) in sources.flatten().enumerate() {
                let at = at.concat(&pointer!["projected", "sources", index]);
                pinner.pin_files(&volume.name, source, &at);
            }
        }
    }
    if !pinner.pinned.is_empty() {
        let json = json!(pinner.pinned).to_string();
        patch.annotate(&pod.metadata, REFERENCES_ANNOTATION, &json);
    }
    Ok(())
}

struct Pinner<'a> {
    pod: &'a AdmissionPod,
    containers: &'a ContainerAmounts<'a>,
    patch: &'a mut Patch,
    earlier: References,
    pinned: References,
}

impl Pinner<'_> {
    fn pin_variables(&mut self, container: ContainerRef<'_>) -> Result<(), Refusal> {
        let variables: Vec<Variable> = parse_field("env", &container.spec.env)?;
        for (index, variable) in variables.iter().enumerate() {
            let key = format!("{}/{}", container.name(), variable.name);
            let (source, old) = (variable.value_from.as_ref(), variable.value.as_deref());
            if let Some(value) = self.resolve(key, source, old, container.name())
                && (source.is_some() || old != Some(&value))
            {
                let at = pointer!["spec", container.list(), container.index, "env", index];
                self.patch.clear(at.with_trailing_token("valueFrom"));
                self.patch.set(at.with_trailing_token("value"), value);
            }
        }
        Ok(())
    }

    fn pin_files(&mut self, volume_name: &str, volume: &Volume, at: &PointerBuf) {
        let files = volume.downward_api.iter().flat_map(|files| &files.items);
        for (index, file) in files.flatten().enumerate() {
            let (key, old) = (format!("{volume_name}:{}", file.path), file.pinned_amount());
            let new = self.resolve(key, Some(file), old, "");
            // A copy of a pod, as `kubectl debug` makes, has the file but not the annotations.
            let Some(value) = new.as_deref().or(old) else {
                continue;
            };
            let annotation = format!("{AMOUNT_ANNOTATION}{value}");
            self.patch.annotate(&self.pod.metadata, &annotation, value);
            if old != Some(value) {
                let at = at.concat(&pointer!["downwardAPI", "items", index]);
                let path = format!("metadata.annotations['{annotation}']");
                self.patch.clear(at.with_trailing_token(REFERENCE_FIELD));
                let reference = json!({"apiVersion": "v1", "fieldPath": path});
                self.patch
                    .set(at.with_trailing_token("fieldRef"), reference);
            }
        }
    }

    /// The value for a variable or file that refers to an amount, or that did so until an earlier
    /// pass gave it the value `old`.
    fn resolve(
        &mut self,
        key: String,
        source: Option<&Source>,
        old: Option<&str>,
        own_container: &str,
    ) -> Option<String> {
        let written = source.and_then(|source| source.resource_field_ref.as_deref());
        let earlier = (self.earlier.get(&key)).filter(|(_, value)| Some(value.as_str()) == old);
        let field = written.or(earlier.map(|(field, _)| field))?;
        let value = field.value(self.containers, own_container)?;
        self.pinned.insert(key, (field.clone(), value.clone()));
        Some(value)
    }
}

impl Source {
    /// The amount in the name of the annotation that an earlier pass pointed this file at.
    fn pinned_amount(&self) -> Option<&str> {
        let path = self.field_ref.as_ref()?.field_path.as_ref()?;
        let key = path
            .strip_prefix("metadata.annotations['")?
            .strip_suffix("']")?;
        (key.strip_prefix(AMOUNT_ANNOTATION)).filter(|amount| amount.parse::<u64>().is_ok())
    }
}

impl ResourceField {
    /// What the kubelet would have given. `None` where no amount was asked for, which leaves the
    /// reference its usual meaning.
    fn value(&self, containers: &ContainerAmounts<'_>, own_name: &str) -> Option<String> {
        let name = match self.container_name.as_str() {
            "" => own_name,
            named => named,
        };
        let (_, amounts) = containers.iter().find(|(it, _)| it.name() == name)?;
        let (list, resource) = self.resource.split_once('.')?;
        let resource = Resource::ALL
            .into_iter()
            .find(|known| known.native_name() == resource)?;
        let amount = match list {
            "requests" => amounts[resource].request.as_ref(),
            "limits" => amounts[resource].limit.as_ref().filter(|it| it.units > 0),
            _ => None,
        }?;
        let divisor = match self.divisor.as_str() {
            "" | "0" => "1",
            divisor => divisor,
        };
        let divisor = resource.parse_native(divisor).ok().filter(|it| *it > 0)?;
        let value = amount.units.unsigned_abs().div_ceil(divisor.unsigned_abs());
        Some(value.to_string())
    }
}
