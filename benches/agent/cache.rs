//! How much of a pod's files stays cached while a BE pod streams twice the node's memory.

use std::{fs::File, path::Path, time::Instant};

use serde_json::json;

use crate::{Bench, cgroups::Group, rounds, scratch};
use support::objects::{be_pod, pod};

const NODE_MIB: u64 = 1024;
const CACHED_MIB: u64 = 512;

pub async fn measure(bench: &Bench) {
    let (site, plane, directory) = (&bench.site, &bench.plane, scratch());
    let reader = site
        .run_pod(plane, &pod("reader", "", json!({"cpu": "1"})))
        .await;
    let streamer = site
        .run_pod(plane, &be_pod("streamer", "", 500, 64 << 20))
        .await;
    let reader = bench.cgroups.pod("burstable", &reader).child("app");
    println!("\nPods have {NODE_MIB} MiB, and one has read {CACHED_MIB} MiB of files.\n");
    println!(
        "| Case | Still cached, by round | Rounds in which memory ran out | BE reads, MiB/s |"
    );
    println!("|---|---|---|---|");
    for (name, limit, streams, has_agent) in [
        ("Alone", Some(NODE_MIB), false, false),
        // Shows what the machine itself drops in the time that a stream takes.
        ("A stream, no agent and no limit", None, true, false),
        ("A stream, no agent", Some(NODE_MIB), true, false),
        ("A stream and the agent", Some(NODE_MIB), true, true),
    ] {
        bench.cgroups.kubepods().limit_memory(limit);
        let (mut kept, mut full_rounds, mut speed) = (Vec::new(), 0, f64::MAX);
        for _ in 0..rounds(3) {
            let pod = bench.cgroups.pod("besteffort", &streamer);
            let container = pod.weigh(2).child("app");
            let files = tempfile::tempdir_in(directory.path()).unwrap();
            let _agent = if has_agent {
                Some(bench.start_generous_agent().await)
            } else {
                None
            };
            let times_full = bench.cgroups.kubepods().times_full();
            // Read once, they are inactive cache, which is the first to go. They are read last, as
            // some virtual machines drop idle cache by themselves.
            read(&reader, &files.path().join("cached"), CACHED_MIB).await;
            let (start, streamed) = (Instant::now(), if streams { 2 * NODE_MIB } else { 0 });
            read(&container, &files.path().join("streamed"), streamed).await;
            speed = speed.min(streamed as f64 / start.elapsed().as_secs_f64());
            let share = reader.cached_mebibytes() / CACHED_MIB as f64;
            kept.push(format!("{:.0}%", share * 100.0));
            full_rounds += usize::from(bench.cgroups.kubepods().times_full() > times_full);
            pod.remove();
        }
        let kept = kept.join(", ");
        println!("| {name} | {kept} | {full_rounds} | {speed:.0} |");
    }
    bench.cgroups.kubepods().limit_memory(None);
}

/// The file is one hole, which takes no room on the disk and fills the cache faster than any would.
async fn read(cgroup: &Group, file: &Path, mebibytes: u64) {
    File::create(file)
        .unwrap()
        .set_len(mebibytes << 20)
        .unwrap();
    let workload = ["read", &file.display().to_string()];
    let mut reading = cgroup.run(&workload, &file.with_extension("log"));
    assert!(reading.exited().await.success());
}
