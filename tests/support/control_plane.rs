//! A real etcd and kube-apiserver on loopback, with a scheduler and controllers on request.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::Method;
use serde_json::json;
use tempfile::TempDir;

use super::{Api, NAMESPACE, Process, Release, eventually, free_port, printed, source};

/// etcd, kubectl or one of the Kubernetes servers.
pub fn tool(name: &str) -> Command {
    static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
        let found = Command::new(source("tests/tools.sh"))
            .stderr(Stdio::inherit())
            .output()
            .unwrap();
        assert!(
            found.status.success(),
            "tests/tools.sh found no Kubernetes programs"
        );
        String::from_utf8(found.stdout).unwrap().trim().into()
    });
    Command::new(DIRECTORY.join(name))
}

pub struct ControlPlane {
    /// As a cluster administrator.
    pub api: Api,
    pub ca: String,
    pub port: u16,
    pub etcd_url: String,
    /// What is installed and run from now on.
    pub release: Release,
    api_server_flags: &'static [&'static str],
    // Dropped in this order.
    clients: Vec<Process>,
    api_server: Option<Process>,
    etcd: Process,
    tunnel: (String, tokio::task::JoinSet<()>),
    directory: TempDir,
}

impl ControlPlane {
    /// Has the `default` namespace ready for pods, and nothing of headroom's.
    pub async fn start() -> Self {
        Self::start_with(&[]).await
    }

    pub async fn start_with(api_server_flags: &'static [&'static str]) -> Self {
        let directory = tempfile::Builder::new()
            .prefix("headroom-")
            .tempdir()
            .unwrap();
        let write = |name, text: &str| fs::write(directory.path().join(name), text).unwrap();
        // The second is the `kubernetes` Service, through which the pods of a real node connect.
        let names = ["127.0.0.1", "198.18.0.1"].map(String::from);
        let serving = rcgen::generate_simple_self_signed(names).unwrap();
        let signing = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let token = format!("{:032x}", fastrand::u128(..));
        write("tls.crt", &serving.cert.pem());
        write("tls.key", &serving.signing_key.serialize_pem());
        write("accounts.key", &signing.serialize_pem());
        write("accounts.pub", &signing.public_key_pem());
        write(
            "tokens.csv",
            &format!("{token},admin,admin,system:masters\n"),
        );

        let [etcd_url, peer_url] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let mut etcd = tool("etcd");
        etcd.current_dir(&directory)
            .args([
                "--data-dir=etcd",
                "--unsafe-no-fsync",
                "--quota-backend-bytes=8589934592",
            ])
            .args([
                "--listen-client-urls",
                &etcd_url,
                "--advertise-client-urls",
                &etcd_url,
            ])
            .args(["--listen-peer-urls", &peer_url]);
        let port = free_port();
        let mut plane = Self {
            api: Api::new(
                &format!("https://127.0.0.1:{port}"),
                &serving.cert.pem(),
                &token,
            ),
            ca: serving.cert.pem(),
            port,
            release: Release::this(),
            api_server_flags,
            clients: Vec::new(),
            api_server: None,
            etcd: Process::spawn(&mut etcd, &directory.path().join("etcd.log")).quiet(),
            etcd_url,
            tunnel: super::tunnel::start(directory.path()),
            directory,
        };
        plane.write_kubeconfig("admin", &plane.api.url, &token);
        plane.start_api_server().await;
        plane.api.create_namespace("default").await;
        plane
    }

    /// Also starts one that was stopped, on the same port and data.
    pub async fn start_api_server(&mut self) {
        let mut command = tool("kube-apiserver");
        command
            // So that it and the scale benchmark's baseline can both hold 150,000 pods in 24 GiB.
            .env("GOMEMLIMIT", "11GiB")
            .args([
                format!("--etcd-servers={}", self.etcd_url),
                format!("--secure-port={}", self.port),
            ])
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
            ])
            .args([
                "--tls-cert-file=tls.crt",
                "--tls-private-key-file=tls.key",
                "--token-auth-file=tokens.csv",
            ])
            .args([
                "--service-account-key-file=accounts.pub",
                "--service-account-signing-key-file=accounts.key",
            ])
            .args([
                "--service-account-issuer=https://kubernetes.default.svc",
                "--authorization-mode=Node,RBAC",
            ])
            .args([
                "--allow-privileged",
                "--service-cluster-ip-range=198.18.0.0/16",
            ])
            .arg("--kubelet-preferred-address-types=InternalIP")
            .arg(&self.tunnel.0)
            // As strict as the strictest clusters, and no taint that only a kubelet would lift.
            .arg("--enable-admission-plugins=OwnerReferencesPermissionEnforcement")
            .arg("--disable-admission-plugins=TaintNodesByCondition")
            .args(self.api_server_flags);
        let mut server = self.spawn("kube-apiserver", &mut command).quiet();
        eventually("the API server", async || {
            self.etcd.assert_running();
            server.assert_running();
            self.api
                .try_send(Method::GET, "/readyz", None)
                .await
                .ok()
                .filter(|(status, _)| status.is_success())
        })
        .await;
        self.api_server = Some(server);
    }

    pub fn kill_api_server(&mut self) {
        self.api_server = None;
    }

    pub fn start_scheduler(&mut self) {
        self.start_client("kube-scheduler", &[]);
    }

    /// `controllers` is a list for kube-controller-manager, such as `deployment,replicaset`.
    pub fn start_controllers(&mut self, controllers: &str) {
        let flags = [
            &format!("--controllers={controllers}"),
            "--kube-api-qps=200",
            "--kube-api-burst=400",
        ];
        self.start_client("kube-controller-manager", &flags);
    }

    fn start_client(&mut self, program: &str, flags: &[&str]) {
        let mut command = tool(program);
        command
            .args([
                "--kubeconfig=admin.kubeconfig",
                "--leader-elect=false",
                "--secure-port=0",
            ])
            .args(flags);
        self.clients.push(self.spawn(program, &mut command).quiet());
    }

    /// Runs a program in the control plane's scratch directory, logging to `<name>.log` there.
    pub fn spawn(&self, name: &str, command: &mut Command) -> Process {
        Process::spawn(
            command.current_dir(&self.directory),
            &self.directory().join(format!("{name}.log")),
        )
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Applies `deploy/operator` and these other directories of `deploy/`, so that a test has the
    /// shipped RBAC of the features that it names and no more.
    pub fn install(&self, features: &[&str]) {
        for directory in ["operator"].iter().chain(features) {
            self.kubectl(
                &[
                    "apply",
                    "-k",
                    self.release.deploy.join(directory).to_str().unwrap(),
                ],
                "",
            )
            .unwrap();
        }
    }

    /// Standard output, or standard error if it fails.
    pub fn kubectl(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        let mut child = tool("kubectl")
            .arg("--kubeconfig")
            .arg(self.admin_kubeconfig())
            .arg("--cache-dir")
            .arg(self.directory().join("kubectl-cache"))
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        printed(child.wait_with_output().unwrap())
    }

    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.directory().join("admin.kubeconfig")
    }

    /// As one of the ServiceAccounts in the operator's namespace.
    pub async fn kubeconfig_of(&self, service_account: &str) -> PathBuf {
        let token = self
            .api
            .token(
                NAMESPACE,
                service_account,
                json!({"expirationSeconds": 86_400}),
            )
            .await;
        self.write_kubeconfig(service_account, &self.api.url, &token)
    }

    pub fn write_kubeconfig(&self, name: &str, server: &str, token: &str) -> PathBuf {
        let cluster = json!({"server": server, "certificate-authority-data": BASE64_STANDARD.encode(&self.ca)});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": name}}],
            "current-context": "local",
        });
        // Renamed into place, as another replica may be reading it.
        let path = self.directory().join(format!("{name}.kubeconfig"));
        fs::write(path.with_extension("new"), config.to_string()).unwrap();
        fs::rename(path.with_extension("new"), &path).unwrap();
        path
    }
}
