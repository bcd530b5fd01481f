//! A real PostgreSQL with its default settings, and pgbench.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use crate::cgroups::Group;
use support::{Process, Signal, eventually, free_port, source};

/// PostgreSQL refuses to run as root. This way it is another user, and can still read root's files.
const AS_USER: [&str; 3] = ["unshare", "--user", "--map-user=1000"];

pub struct Postgresql {
    server: Process,
    programs: PathBuf,
    directory: PathBuf,
    port: String,
}

impl Postgresql {
    pub async fn start(cgroup: &Group, directory: &Path) -> Self {
        let found = Command::new(source("benches/agent/postgresql.sh"))
            .output()
            .unwrap();
        assert!(found.status.success(), "{found:?}");
        let programs = PathBuf::from(String::from_utf8(found.stdout).unwrap().trim());
        let (data, port) = (directory.join("data"), free_port().to_string());
        let program = |name: &str| {
            let mut command = cgroup.command(AS_USER[0]);
            command
                .args(&AS_USER[1..])
                .arg(programs.join(name))
                .arg("-D")
                .arg(&data);
            command
        };
        let made = program("initdb").args(["-U", "postgres"]).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        let listen = ["-k", "", "-h", "127.0.0.1", "-p", &port];
        let server = Process::spawn(program("postgres").args(listen), &directory.join("log"));
        let it = Self {
            server,
            programs,
            directory: directory.into(),
            port,
        };
        eventually("PostgreSQL", async || {
            let filled = it.pgbench().args(["-i", "-s2"]).output().unwrap();
            filled.status.success().then_some(())
        })
        .await;
        it
    }

    fn pgbench(&self) -> Command {
        let mut command = Command::new(self.programs.join("pgbench"));
        command.args(["-h", "127.0.0.1", "-p", &self.port, "-U", "postgres"]);
        command.env("PGDATABASE", "postgres");
        command
    }

    /// Runs 200 updates a second, and returns the latencies of those that were due after `skip`.
    pub async fn load(&self, skip: Duration, span: Duration) -> Vec<Duration> {
        let logs = tempfile::tempdir_in(&self.directory).unwrap();
        let mut command = self.pgbench();
        command
            .args(["-n", "-N", "-c4", "-R200", "-l"])
            .current_dir(logs.path());
        command.arg(format!("-T{}", (skip + span).as_secs()));
        let ran = tokio::task::spawn_blocking(move || command.output()).await;
        assert!(ran.unwrap().unwrap().status.success());
        let log = fs::read_dir(logs.path()).unwrap().next().unwrap().unwrap();
        let transaction = |line: &str| {
            let field = |index| line.split(' ').nth(index).unwrap().parse::<u64>().unwrap();
            let latency = Duration::from_micros(field(2));
            (
                Duration::from_secs(field(4)) + Duration::from_micros(field(5)) - latency,
                latency,
            )
        };
        let all: Vec<_> = fs::read_to_string(log.path())
            .unwrap()
            .lines()
            .map(transaction)
            .collect();
        let start = all.iter().map(|(due, _)| *due).min().unwrap() + skip;
        (all.into_iter().filter(|(due, _)| *due >= start))
            .map(|(_, latency)| latency)
            .collect()
    }

    pub async fn stop(mut self) {
        self.server.signal(Signal::INT);
        self.server.exited().await;
    }
}
