//! The rules of `docs/architecture.md` that can be read off the source.

use crate::command_line::files;
use support::source;

#[test]
fn each_module_uses_only_those_below_it() {
    let layers = [
        &["model"][..],
        &["api"],
        &["runtime"],
        &["agent", "colocation", "grafana", "members", "npu", "replay"],
        &["cli"],
    ];
    for (level, module) in layers
        .iter()
        .enumerate()
        .flat_map(|(level, layer)| layer.iter().map(move |module| (level, module)))
    {
        let code = files(&source("src").join(module)).concat();
        for other in layers[level..]
            .concat()
            .into_iter()
            .filter(|other| other != module)
        {
            assert!(
                !crate_roots(&code).contains(&other),
                "{module} uses {other}"
            );
        }
    }
    let model = files(&source("src/model")).concat();
    for impure in ["kube::", "k8s_openapi", "tokio", "::now("] {
        assert!(!model.contains(impure), "the model uses {impure}");
    }
}

/// The top-level modules that `crate::a` and `crate::{a, b::{c}}` name.
fn crate_roots(code: &str) -> Vec<&str> {
    fn first_word(text: &str) -> &str {
        text.trim_start()
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .next()
            .unwrap()
    }
    let mut roots = Vec::new();
    for path in code.split("crate::").skip(1) {
        roots.push(first_word(path));
        let mut depth = 0;
        for (index, letter) in path.char_indices() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (..=0, _) => break,
                (1, '{' | ',') => roots.push(first_word(&path[index + 1..])),
                _ => {}
            }
        }
    }
    roots
}
