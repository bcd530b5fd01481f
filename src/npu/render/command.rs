//! Commands: the scripts that definitions name, and the user's override.

use serde_json::{Value, json};

use crate::{
    api::npu::parts::Command,
    npu::{
        component::Definition,
        object::{items, text},
    },
};

/// The host's own nsenter is used, so an image needs only a shell and chroot.
const ON_HOST: &str = "chroot /proc/1/root nsenter --target=1 --mount --uts --ipc --net --";

macro_rules! scripts {
    ($($name:literal),*) => {
        [$((concat!("@", $name), include_str!(concat!("../scripts/", $name, ".sh")))),*]
    };
}

const SCRIPTS: [(&str, &str); 11] = scripts![
    "configure-containerd",
    "copy-runtime",
    "exporter",
    "idle",
    "inspect-driver",
    "install-mindio",
    "prepare-directories",
    "private",
    "replace-driver",
    "report",
    "with-socket"
];

pub fn is_script_name(word: &str) -> bool {
    SCRIPTS.iter().any(|(name, _)| name[1..] == *word)
}

/// Replaces each `@name` with the words that it stands for.
pub fn expand<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let expand = |word| match SCRIPTS.iter().find(|(name, _)| *name == word) {
        Some((name, script)) => vec!["sh", "-c", script, name.trim_start_matches('@')],
        None if word == "@host" => ON_HOST.split(' ').collect(),
        None => vec![word],
    };
    words.into_iter().flat_map(expand).collect()
}

/// Returns the main container's command and arguments.
pub fn of(definition: &Definition, wanted: &Command) -> (Value, Value) {
    let own = &definition.container;
    let command = json!(expand(items(&own["command"]).iter().map(text)));
    match (wanted.command.is_empty(), wanted.args.first()) {
        (false, _) => (json!(wanted.command), json!(wanted.args)),
        (true, None) => (command, own["args"].clone()),
        (true, Some(first)) if first.starts_with('-') => (command, json!(wanted.args)),
        // Written for Huawei's manifest, whose command is a shell.
        (true, Some(_)) => (json!(definition.shell), json!(wanted.args)),
    }
}
