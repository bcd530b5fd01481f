//! Inspecting and replacing the driver.

use std::os::unix::fs::PermissionsExt;

use super::*;

const FIRMWARE: (&str, &[u8]) = (
    "Ascend-hdk-910b-npu-firmware_7.8.0.2.212.run",
    br#"echo "firmware $*" >>"$HOST_ROOT/calls"; echo Reboot now"#,
);
const DRIVER: (&str, &[u8]) = (
    "Ascend-hdk-910b-npu-driver_25.3.rc1_linux.run",
    br#"echo "driver $*" >>"$HOST_ROOT/calls"; echo Version=25.3.rc1 >"$HOST_ROOT/usr/local/Ascend/driver/version.info""#,
);
const INSTALLED: &str =
    "firmware --nox11 --upgrade --quiet\ndriver --nox11 --upgrade --quiet\nreboot\n";
const X86_PACKAGE: &str = "packages/Ascend-hdk-910b-npu_25.3.rc1_linux-x86-64.zip";

impl Host {
    fn of(machine: &str) -> Self {
        let host = Self::new();
        host.write("bin/uname", &format!("echo {machine}"));
        host
    }

    fn replace(&self, arguments: &[&str]) -> (i32, String) {
        self.run(
            "replace-driver",
            arguments,
            &[("DRIVER_VERSION", "25.3.RC1"), ("NPU_REBOOT", "true")],
        )
    }

    /// Writes a package as Huawei's ascend-deployer unpacks it: a zip in a zip, beside its signature.
    fn write_download(&self, path: &str, inner: &[u8]) {
        let name = path.trim_start_matches("packages/");
        self.write_zip(
            path,
            &[
                (name, inner),
                (&format!("{name}.cms"), b"0"),
                (&format!("{name}.crl"), b"0"),
            ],
        );
    }
}

#[test]
fn the_driver_is_inspected() {
    let report = Host::new().run("inspect-driver", &[], &[]);
    assert_eq!(
        report,
        (0, "version=24.1.rc3\nchips=2\nboard=0x30\n".into())
    );
}

#[test]
fn each_form_of_the_package_is_checked_and_then_installed_once_in_huaweis_order() {
    for (machine, suffix, is_download) in [
        ("x86_64", "x86-64", true),
        ("x86_64", "x86_64", false),
        ("aarch64", "aarch64", true),
        ("aarch64", "aarch64", false),
    ] {
        let (host, path) = (Host::of(machine), X86_PACKAGE.replace("x86-64", suffix));
        let files = [FIRMWARE, DRIVER, ("install.sh", b"")];
        host.write_zip(&path.replace("25.3.rc1", "25.5.0"), &files);
        match is_download {
            true => host.write_download(&path, &zip(&files)),
            false => host.write_zip(&path, &files),
        }
        for mode in ["check", "find"] {
            assert_eq!(host.replace(&[mode]), (0, String::new()), "{path}");
        }
        assert_eq!(host.read("calls"), "");
        assert_eq!([host.replace(&[]).0, host.replace(&[]).0], [0, 0], "{path}");
        assert_eq!(host.read("calls"), INSTALLED);
    }
}

#[test]
fn a_package_that_would_not_install_fails_the_check_and_is_never_run() {
    let whole = zip(&[FIRMWARE, DRIVER]);
    let refused = |complaint: &str, prepare: &dyn Fn(&Host)| {
        let host = Host::of("x86_64");
        prepare(&host);
        for arguments in [&["check"][..], &[]] {
            let (code, words) = host.replace(arguments);
            assert!(
                code == 3 && words.contains(complaint),
                "{complaint}: {code} {words}"
            );
        }
        assert_eq!(host.read("calls"), "");
    };
    refused("exactly one package", &|_| {});
    refused("exactly one package", &|host| {
        host.write_download(&X86_PACKAGE.replace("25.3.rc1", "25.5.0"), &whole)
    });
    refused("exactly one package", &|host| {
        host.write_download(&X86_PACKAGE.replace("x86-64", "aarch64"), &whole)
    });
    refused("damaged", &|host| {
        host.write(X86_PACKAGE, "<html>Sign in</html>")
    });
    refused("damaged", &|host| {
        host.write_download(X86_PACKAGE, &whole[..200])
    });
    refused("one firmware", &|host| {
        host.write_download(X86_PACKAGE, &zip(&[DRIVER]))
    });
    refused("writable by nobody else", &|host| {
        host.write_download(X86_PACKAGE, &whole);
        fs::set_permissions(host.path("packages"), fs::Permissions::from_mode(0o777)).unwrap();
    });
    assert_eq!(Host::of("x86_64").replace(&["find"]).0, 3);
}
