//! What needs no cluster: flags, and files that are derived from the code.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::Value;
use support::{headroom, source};

fn stdout(arguments: &[&str]) -> String {
    let output = headroom(arguments);
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// The contents of every file below `directory`.
pub fn files(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files(&path)
            } else {
                fs::read_to_string(path).into_iter().collect()
            }
        })
        .collect()
}

#[test]
fn bad_flags_are_refused_by_name() {
    for (flags, cause) in [
        ("--namespace=", "--namespace"),
        ("-estimate-cpu-percentile=90", "from 0 to 1"),
        ("--qps=-1", "--rest-config-qps"),
        ("--burst=0", "--rest-config-burst"),
        ("--be-resource-recommend-period=0s", "above 0"),
        ("--warm-up=-5m", "expected a duration"),
        (
            "--stale-after=1h",
            "--withdraw-after must be at least --stale-after",
        ),
        ("--usage-report-addr=0", "--usage-report-addr"),
        ("--metrics-bind-address=8080", "host:port"),
        ("--controllers=colocation,gpu", "gpu"),
        ("--leader-elect=maybe", "true or false"),
        ("--overhed=0.2", "--overhead"),
        ("--overhead=0.2", "/no/such/kubeconfig"),
    ] {
        let output = headroom(&["--kubeconfig=/no/such/kubeconfig", flags]);
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && error.contains(cause),
            "{flags}: {error}"
        );
    }
}

#[test]
fn a_broken_kubeconfig_is_not_quoted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "users:\n- user: {token: s3cret\n").unwrap();
    let error = String::from_utf8(
        headroom(&["explain", "--kubeconfig", file.path().to_str().unwrap()]).stderr,
    )
    .unwrap();
    assert!(
        error.contains("kubeconfig is not valid") && !error.contains("s3cret"),
        "{error}"
    );
}

#[test]
fn the_version_and_completions_print() {
    assert_eq!(
        stdout(&["--version"]),
        format!("headroom {}\n", env!("CARGO_PKG_VERSION"))
    );
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            stdout(&["completions", shell]).contains("usage-source"),
            "{shell}"
        );
    }
}

#[test]
fn the_crds_directory_is_current() {
    let printed = format!("\n{}", stdout(&["crds"]));
    let printed: BTreeSet<_> = printed
        .split("\n---\n")
        .skip(1)
        .map(|text| text.trim_end().to_owned())
        .collect();
    assert!(
        printed
            == files(&source("crds"))
                .iter()
                .map(|text| text.trim_end().to_owned())
                .collect(),
        "run `make crds`"
    );
}

/// A value that its type can't hold would make the whole object unreadable.
#[test]
fn every_narrow_integer_in_a_spec_has_bounds() {
    fn unbounded(path: &str, schema: &Value) -> Vec<String> {
        let format = schema["format"].as_str().unwrap_or_default();
        let is_narrow = format.contains("int") && format != "int64";
        let has_bounds = schema["minimum"].is_number() && schema["maximum"].is_number();
        let children = schema.as_object().into_iter().flatten();
        (children.flat_map(|(name, child)| unbounded(&format!("{path}.{name}"), child)))
            .chain((is_narrow && !has_bounds).then(|| path.to_owned()))
            .collect()
    }
    for text in files(&source("crds")) {
        let crd: Value = serde_saphyr::from_str(&text).unwrap();
        let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        let name = crd["metadata"]["name"].as_str().unwrap();
        assert_eq!(unbounded(name, spec), [""; 0]);
    }
}

#[test]
fn the_flat_manifests_are_current() {
    for directory in ["deploy", "deploy/colocation-only"] {
        let mut kubectl = support::tool("kubectl");
        let built = kubectl.arg("kustomize").arg(source(directory)).output();
        let flat = fs::read_to_string(source(directory).join("install.yaml")).unwrap();
        assert!(
            flat.split_once('\n').unwrap().1.as_bytes() == built.unwrap().stdout,
            "run `make manifests`"
        );
        assert_eq!(flat.contains("npuclusterpolicies"), directory == "deploy");
        let quota = flat
            .split("\n---\n")
            .find(|it| it.contains("kind: ResourceQuota"));
        for used in flat.split("priorityClassName: ").skip(1) {
            assert!(quota.unwrap().contains(used.lines().next().unwrap()));
        }
    }
}
