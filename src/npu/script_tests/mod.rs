//! The scripts that run on a node, in a directory that stands for it. containerd and unzip are
//! real. Huawei's programs and systemd are fakes that note how they were called.

mod containerd;
mod driver;

use std::{fs, os::unix::fs::symlink, path::PathBuf, process::Command, sync::LazyLock};

use tempfile::TempDir;

const VERSION_FILE: &str = "usr/local/Ascend/driver/version.info";

static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
    let fetched = Command::new(support::source("tests/tools.sh"))
        .arg("host")
        .output()
        .unwrap();
    support::printed(fetched).unwrap().trim().into()
});

struct Host(TempDir);

impl Host {
    fn new() -> Self {
        let host = Self(TempDir::new().unwrap());
        host.write("calls", "");
        host.write("run/.keep", "");
        host.write(VERSION_FILE, "Version=24.1.rc3\n");
        host.write(
            "bin/systemctl",
            r#"
            [ "$1" = is-active ] || echo "$*" >>"$HOST_ROOT/calls"
            [ "$1" != reboot ] || rm "$HOST_ROOT"/run/npu-*
            [ "$1" != restart ] || [ ! -e "$HOST_ROOT/render" ] || sh "$HOST_ROOT/render"
            [ "$1" != restart ] || ! grep -qs refused "$HOST_ROOT/etc/containerd/config.toml""#,
        );
        for program in ["containerd", "unzip"] {
            symlink(PROGRAMS.join(program), host.path("bin").join(program)).unwrap();
        }
        host.write("usr/local/sbin/npu-smi", r#"case "$*" in
            "info -m") printf 'NPU ID Chip ID\n\t4 0 0 Ascend 910B3\n\t4 1 - Mcu\n\t5 0 1 Ascend 910B3\n' ;;
            "info -t board -i 4 -c 0") printf '\tChip Type : Ascend\n\tBoard ID    : 0x30\n' ;;
            esac"#);
        host
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// Writes a file through another process, as a program can't be run while a fork of this one
    /// has it open.
    fn write(&self, path: &str, text: &str) {
        let script = r#"umask 022; mkdir -p "${0%/*}" && printf %s "$1" >"$0" && chmod 755 "$0""#;
        let status = Command::new("sh")
            .args(["-c", script])
            .arg(self.path(path))
            .arg(text)
            .status();
        assert!(status.unwrap().success());
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn run(&self, script: &str, arguments: &[&str], env: &[(&str, &str)]) -> (i32, String) {
        let output = Command::new("sh")
            .arg(format!(
                "{}/src/npu/scripts/{script}.sh",
                env!("CARGO_MANIFEST_DIR")
            ))
            .args(arguments)
            .env("HOST_ROOT", self.0.path())
            .env("HOST_DRIVER_SOURCE_PATH", self.path("packages"))
            .env(
                "PATH",
                format!("{}:/usr/bin:/bin", self.path("bin").display()),
            )
            .envs(env.iter().copied())
            .output()
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stdout).unwrap(),
        )
    }

    fn write_zip(&self, path: &str, files: &[(&str, &[u8])]) {
        self.write(path, "");
        fs::write(self.path(path), zip(files)).unwrap();
    }
}

/// Returns a zip archive of uncompressed files.
fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let short = |number: usize| u16::try_from(number).unwrap().to_le_bytes();
    let long = |number: usize| u32::try_from(number).unwrap().to_le_bytes();
    let (mut body, mut index) = (Vec::new(), Vec::new());
    for (name, content) in files {
        let mut crc = flate2::Crc::new();
        crc.update(content);
        let size = long(content.len());
        let header = [
            &[20, 0, 0, 0, 0, 0, 0, 0, 33, 0][..],
            &crc.sum().to_le_bytes(),
            &size,
            &size,
            &short(name.len()),
            &[0; 2],
        ]
        .concat();
        index.extend(
            [
                &b"PK\x01\x02\x14\0"[..],
                &header,
                &[0; 10],
                &long(body.len()),
                name.as_bytes(),
            ]
            .concat(),
        );
        body.extend([&b"PK\x03\x04"[..], &header, name.as_bytes(), content].concat());
    }
    let count = short(files.len());
    [
        &body[..],
        &index,
        b"PK\x05\x06\0\0\0\0",
        &count,
        &count,
        &long(index.len()),
        &long(body.len()),
        &[0; 2],
    ]
    .concat()
}

#[test]
fn a_pod_finds_its_nodes_socket() {
    let host = Host::new();
    host.write(
        "etc/npu-runtime-sockets/sockets",
        "a /run/a.sock\nb /run/b.sock\n",
    );
    for (node, socket) in [
        ("a", "/run/a.sock\n"),
        ("c", "/run/containerd/containerd.sock\n"),
    ] {
        let found = host.run(
            "with-socket",
            &["printenv", "CONTAINERD_SOCKET"],
            &[("NODE_NAME", node)],
        );
        assert_eq!(found, (0, socket.into()));
    }
}

#[test]
fn mindio_is_installed_once_and_only_from_a_package() {
    let host = Host::new();
    host.write("bin/python3", r#"echo "${6##*/}" >>"$HOST_ROOT/calls""#);
    let install = || {
        host.run("install-mindio", &["mindio_ttp", "/opt/sdk/tft"], &[])
            .0
    };
    assert_eq!((install(), host.read("calls")), (0, String::new()));
    host.write_zip(
        &format!("opt/openFuyao/mindio/mindio_{}.zip", std::env::consts::ARCH),
        &[("mindio_ttp-1.whl", b"")],
    );
    assert_eq!([install(), install()], [0, 0]);
    assert_eq!(host.read("calls"), "mindio_ttp-1.whl\n");
}
