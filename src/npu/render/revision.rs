//! Revisions of pod templates. A pod is outdated when its revision isn't that of its template.
//!
//! Our scripts are part of a template, and may change with each release. That alone must neither
//! restart a pod that jobs depend on nor disturb an upgrade, so such a template keeps the revision
//! that it has in the cluster. Pods get the new scripts when they are next created.

use serde_json::Value;

use super::command;
use crate::{
    api::npu::keys,
    npu::object::{digest, text},
};

/// Returns a digest of `template` that the text of our scripts has no part in.
pub fn settings_digest(template: &Value) -> String {
    let mut template = template.clone();
    scripts(&mut template)
        .into_iter()
        .for_each(|it| *it = Value::Null);
    digest(&template)
}

/// Returns the revision of `daemon_set`'s template if `template` differs from it only in scripts.
pub fn inherited(template: &Value, daemon_set: &Value) -> Option<String> {
    let mut deployed = daemon_set["spec"]["template"].clone();
    let revision = deployed["metadata"]["annotations"][keys::REVISION]
        .as_str()?
        .to_owned();
    let is_same = match daemon_set["metadata"]["annotations"][keys::SETTINGS].as_str() {
        Some(settings) => settings == settings_digest(template),
        // Without that annotation, the revision is the digest of the template with those scripts.
        None => {
            let mut template = template.clone();
            for (ours, theirs) in scripts(&mut template)
                .into_iter()
                .zip(scripts(&mut deployed))
            {
                *ours = theirs.take();
            }
            digest(&template) == revision
        }
    };
    is_same.then_some(revision)
}

/// Returns the words of the containers' commands that are scripts, in order.
fn scripts(template: &mut Value) -> Vec<&mut Value> {
    let fields = template["spec"].as_object_mut().into_iter().flatten();
    let mut lists: Vec<_> = fields
        .filter(|(name, _)| ["containers", "initContainers"].contains(&name.as_str()))
        .collect();
    lists.sort_by_key(|(name, _)| *name);
    (lists
        .into_iter()
        .filter_map(|(_, list)| list.as_array_mut())
        .flatten())
    .filter_map(|container| container.get_mut("command")?.as_array_mut())
    .flat_map(|command| {
        // A script is followed by its name.
        let names: Vec<_> = command
            .iter()
            .skip(1)
            .map(|it| command::is_script_name(text(it)))
            .collect();
        command
            .iter_mut()
            .zip(names)
            .filter(|(word, is_named)| *is_named && text(word).starts_with("#!"))
            .map(|(word, _)| word)
    })
    .collect()
}
