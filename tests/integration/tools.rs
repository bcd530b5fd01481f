//! tests/tools.sh on a machine without conda or apt, against a server laid out like the makers' own.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use axum::{Router, http::StatusCode, http::Uri};
use support::{serve, source};

const NEEDED: &str = "awk bash chmod curl gzip ln mkdir mv readlink rm sha256sum tar uname";

/// Writes releases whose programs print their names.
const PUBLISH: &str = r#"
set -eu
arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
program() { printf '#!/bin/sh\necho %s\n' "${1##*/}" >"$1"; }
archive() (
  mkdir -p "$1/$3" && cd "$1"
  for name in "${@:4}"; do program "$3/$name"; done
  tar -czf "$3.tar.gz" "$3" && sha256sum "$3.tar.gz" >"$2"
)
kubernetes=dl.k8s.io/release/v1.34.3/bin/linux/$arch
mkdir -p "$kubernetes"
for name in kubectl kube-apiserver kube-scheduler kube-controller-manager; do
  program "$kubernetes/$name"
  sha256sum <"$kubernetes/$name" | head -c 64 >"$kubernetes/$name.sha256"
done
archive github.com/etcd-io/etcd/releases/download/v3.5.21 SHA256SUMS "etcd-v3.5.21-linux-$arch" etcd etcdctl
archive github.com/prometheus/prometheus/releases/download/v2.42.0 sha256sums.txt "prometheus-2.42.0.linux-$arch" prometheus promtool
"#;

fn bash(directory: &Path, script: &str) -> String {
    let mut command = Command::new("bash");
    let output = command.current_dir(directory).args(["-c", script]).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

#[tokio::test(flavor = "multi_thread")]
async fn releases_are_downloaded_and_checked() {
    let home = tempfile::tempdir().unwrap();
    let [site, path, cache] = ["site", "path", "cache"].map(|name| home.path().join(name));
    for directory in [&site, &path] {
        fs::create_dir(directory).unwrap();
    }
    for program in NEEDED.split(' ') {
        symlink(
            bash(&path, &format!("type -P {program}")),
            path.join(program),
        )
        .unwrap();
    }
    bash(&site, PUBLISH);
    let root = site.clone();
    let file = move |uri: Uri| {
        let read = fs::read(root.join(&uri.path()[1..]));
        std::future::ready(read.map_err(|_| StatusCode::NOT_FOUND))
    };
    let url = serve(Router::new().fallback(file)).await;
    let fetch = |suite: &str| {
        let mut command = Command::new(source("tests/tools.sh"));
        command.arg(suite).env_clear().env("PATH", &path);
        command
            .env("XDG_CACHE_HOME", &cache)
            .env("RELEASES_MIRROR", &url);
        command.output().unwrap()
    };

    for (suite, programs) in [
        ("kubernetes", "etcd kube-apiserver"),
        ("prometheus", "promtool"),
    ] {
        let fetched = fetch(suite);
        assert!(fetched.status.success(), "{fetched:?}");
        let directory = String::from_utf8(fetched.stdout).unwrap();
        for program in programs.split(' ') {
            assert_eq!(
                bash(Path::new(directory.trim()), &format!("./{program}")),
                program
            );
        }
    }

    fs::remove_dir_all(&cache).unwrap();
    bash(
        &site,
        "echo damage | tee -a dl.k8s.io/*/*/*/*/*/kube-scheduler",
    );
    let refused = fetch("kubernetes");
    assert!(!refused.status.success() && refused.stdout.is_empty());
    assert!(String::from_utf8_lossy(&refused.stderr).contains("Cannot fetch"));
    assert!(!cache.join("headroom/kubernetes-1.34.3").exists());
}
