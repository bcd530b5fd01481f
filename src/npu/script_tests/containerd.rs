//! Registering the runtime with containerd, as `containerd config dump` sees it.

use super::*;

const CONFIG: &str = "etc/containerd/config.toml";
const IMPORT: &str = "etc/containerd/conf.d/10-own.toml";
const CRI: &str = r#"plugins."io.containerd.grpc.v1.cri""#;

/// The runc handler, with these options.
fn runc(options: &str) -> String {
    let table = format!("{CRI}.containerd.runtimes.runc");
    format!(
        "[{table}]\n  runtime_type = \"io.containerd.runc.v2\"\n[{table}.options]\n  {options}\n"
    )
}

fn mirror() -> String {
    format!(
        "[{CRI}.registry.mirrors.\"registry.example\"]\n  endpoint = [\"https://mirror.example\"]\n"
    )
}

impl Host {
    fn with_config(main: &str, import: &str) -> Self {
        let host = Self::new();
        let imports = host.path("etc/containerd/conf.d/*");
        host.write(
            CONFIG,
            &format!("version = 2\nimports = [{imports:?}]\n{main}"),
        );
        host.write(IMPORT, &format!("version = 2\n{import}"));
        host
    }

    fn configure(&self, class: &str, socket: &str) -> i32 {
        let env = [("RUNTIME_CLASS", class), ("CONTAINERD_SOCKET", socket)];
        self.run("configure-containerd", &[], &env).0
    }

    /// The effective configuration, with one kind of quotes.
    fn dump(&self, config: &str) -> String {
        let mut containerd = Command::new(self.path("bin/containerd"));
        containerd
            .arg("--config")
            .arg(self.path(config))
            .args(["config", "dump"]);
        support::printed(containerd.output().unwrap())
            .unwrap()
            .replace('\'', "\"")
    }

    /// The effective options of the handler `ascend`.
    fn options(&self, config: &str) -> String {
        let dump = self.dump(config);
        let (_, rest) = dump
            .split_once("runtimes.ascend.options]")
            .unwrap_or_else(|| panic!("no handler in {dump}"));
        rest.split("[plugins")
            .next()
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }
}

fn expected(systemd_cgroup: bool) -> String {
    format!(
        "BinaryName = \"/var/lib/npu-container-toolkit/runtime/ascend-docker-runtime\" SystemdCgroup = {systemd_cgroup}"
    )
}

#[test]
fn the_handler_takes_effect_with_runcs_cgroup_driver_after_one_restart() {
    let (on, off) = (runc("SystemdCgroup = true"), runc("SystemdCgroup = false"));
    let other = on.replace("runtimes.runc", "runtimes.other");
    // What 0.1.0 appended, without effect or with the wrong value.
    let earlier = runc(
        "BinaryName = \"/var/lib/npu-container-toolkit/runtime/ascend-docker-runtime\"\n  SystemdCgroup = false",
    );
    let earlier = format!(
        "\n# Added by headroom.\n{}",
        earlier.replace("runtimes.runc", "runtimes.ascend")
    );
    for (main, import, systemd_cgroup) in [
        (String::new(), String::new(), false),
        (on.clone(), String::new(), true),
        (runc("systemdCgroup = true"), String::new(), true),
        (
            runc("\"SystemdCgroup\"=true # for the kubelet").replace('\n', "\r\n"),
            String::new(),
            true,
        ),
        (runc("# SystemdCgroup = true"), String::new(), false),
        (off.clone() + &other, String::new(), false),
        (
            runc("systemdCgroup = true") + &earlier + &mirror(),
            String::new(),
            true,
        ),
        (String::new(), mirror(), false),
        (off.clone(), mirror() + &on, true),
        (off + &earlier, mirror() + &on, true),
        (on, "[debug]\n  level = \"warn\"\n".into(), true),
    ] {
        let host = Host::with_config(&main, &import);
        let case = format!("{main}--- imports\n{import}");
        assert_eq!(
            [host.configure("ascend", ""), host.configure("ascend", "")],
            [0, 0],
            "{case}"
        );
        assert_eq!(host.options(CONFIG), expected(systemd_cgroup), "{case}");
        assert_eq!(host.read("calls"), "restart containerd\n", "{case}");
        let dump = host.dump(CONFIG);
        assert!(dump.contains("runtimes.runc]"), "{case}");
        assert_eq!(
            dump.contains("mirror.example"),
            case.contains("mirror.example"),
            "{case}"
        );
    }
}

#[test]
fn a_node_without_a_file_gets_the_defaults_and_the_handler() {
    let host = Host::new();
    assert_eq!(host.configure("ascend", ""), 0);
    assert_eq!(host.options(CONFIG), expected(false));
}

#[test]
fn the_users_text_stays_and_is_restored_if_containerd_does_not_start() {
    let host = Host::with_config(&runc("SystemdCgroup = true"), "");
    let original = host.read(CONFIG);
    assert_eq!(host.configure("ascend", ""), 0);
    let configured = host.read(CONFIG);
    assert!(configured.starts_with(&original));
    assert_eq!(host.configure("refused", ""), 1);
    assert_eq!(host.read(CONFIG), configured);
}

#[test]
fn a_users_own_handler_and_a_broken_file_are_left_alone() {
    let own = runc("BinaryName = \"/opt/own\"").replace("runtimes.runc", "runtimes.ascend");
    for (main, code) in [
        (runc("SystemdCgroup = true") + &own, 0),
        ("[plugins".into(), 1),
    ] {
        let host = Host::with_config(&main, "");
        let original = host.read(CONFIG);
        assert_eq!(host.configure("ascend", ""), code);
        assert_eq!(
            (host.read(CONFIG), host.read("calls")),
            (original, String::new())
        );
    }
}

#[test]
fn rke2_gets_a_template_and_keeps_its_own_file() {
    const SOCKET: &str = "/run/k3s/containerd/containerd.sock";
    const LIVE: &str = "var/lib/rancher/rke2/agent/etc/containerd/config.toml";
    let base = format!("version = 2\n{}", runc("SystemdCgroup = true"));
    for renders in [true, false] {
        let host = Host::new();
        host.write(LIVE, &base);
        symlink(host.path("bin"), host.path("var/lib/rancher/rke2/bin")).unwrap();
        if renders {
            host.write(
                "render",
                &format!(r#"sed 1d "$HOST_ROOT/{LIVE}.tmpl" >>"$HOST_ROOT/{LIVE}""#),
            );
        }
        // A template that is never rendered must not lead to endless restarts.
        let codes = [
            host.configure("ascend", SOCKET),
            host.configure("ascend", SOCKET),
        ];
        assert_eq!(codes, [i32::from(!renders); 2]);
        assert_eq!(host.read("calls"), "restart rke2-agent\n");
        assert!(
            host.read(&format!("{LIVE}.tmpl"))
                .starts_with("{{ template \"base\" . }}")
        );
        match renders {
            true => assert_eq!(host.options(LIVE), expected(true)),
            false => assert_eq!(host.read(LIVE), base),
        }
    }
}

/// This containerd is a fake, as Debian's can't read version 3.
#[test]
fn containerd_2_gets_the_handler_under_its_own_plugin() {
    let (host, home) = (Host::new(), "var/lib/rancher/k3s");
    let (live, template) = (
        format!("{home}/agent/etc/containerd/config.toml"),
        format!("{home}/agent/etc/containerd/config-v3.toml.tmpl"),
    );
    let runc = runc("SystemdCgroup = true").replace(CRI, "plugins.'io.containerd.cri.v1.runtime'");
    host.write(&live, &format!("version = 3\n{runc}"));
    host.write(
        &format!("{home}/data/current/bin/containerd"),
        r#"cat "$2""#,
    );
    host.write(
        "render",
        &format!(r#"sed 1d "$HOST_ROOT/{template}" >>"$HOST_ROOT/{live}""#),
    );
    assert_eq!(
        host.configure("ascend", "/run/k3s/containerd/containerd.sock"),
        0
    );
    let template = host.read(&template);
    assert!(
        template.contains("cri.v1.runtime\".containerd.runtimes.ascend]")
            && template.contains("SystemdCgroup = true")
    );
}
