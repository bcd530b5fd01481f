use serde_json::Value;

use super::fleet::{self, Entry, Member};
use support::{Operator, eventually};

const WARM_UP_CYCLES: usize = 10;
const CYCLES: usize = 50;

#[derive(Debug)]
struct Footprint {
    tasks: f64,
    /// Connections among them.
    descriptors: f64,
    bytes: f64,
}

async fn footprint(operator: &Operator) -> Footprint {
    let metrics = operator.metrics().await;
    Footprint {
        tasks: metrics.sum("headroom_tasks", &[]),
        descriptors: metrics.sum("process_open_fds", &[]),
        bytes: metrics.sum("process_resident_memory_bytes", &[]),
    }
}

#[tokio::test]
async fn adding_and_removing_a_member_leaves_nothing_behind() {
    let (hub, member) = tokio::join!(fleet::hub(), Member::start());
    member.add_node("node", 8).await;
    let kubeconfig = member.kubeconfig("only").await;
    // With npu, whose CRD is large, each cycle takes several times as long.
    let controllers = std::env::var("CHURN_CONTROLLERS").unwrap_or("colocation,members".into());
    let flags = [
        "--leader-elect=false",
        &format!("--controllers={controllers}"),
    ];
    let operator = fleet::operator(&hub, &flags).await;
    let entry = Entry::new(&hub, "member");
    let cycle = async || {
        entry.add(&kubeconfig).await;
        entry.reaches("Running", "").await;
        // Even though the hub itself holds none.
        assert_ne!(member.lease_holder().await, Value::Null);
        member.is_offered("node", 8).await;
        let running = footprint(&operator).await;
        hub.api.delete(&entry.path()).await;
        entry.is_forgotten(&operator).await;
        running
    };
    for _ in 0..WARM_UP_CYCLES {
        cycle().await;
    }
    let before = footprint(&operator).await;
    let running = cycle().await;
    assert!(running.tasks > before.tasks + 5.0 && running.descriptors > before.descriptors + 3.0);
    for _ in 1..CYCLES {
        cycle().await;
    }
    // The hub's own pool of connections may have grown a little. A leak would be 50 or more.
    let after = eventually("tasks and connections to end", async || {
        let after = footprint(&operator).await;
        (after.tasks <= before.tasks + 3.0 && after.descriptors <= before.descriptors + 3.0)
            .then_some(after)
    })
    .await;
    println!("before {before:?}\nrunning {running:?}\nafter {after:?}");
    // The allocator's arenas move it by a few megabytes either way.
    assert!(
        after.bytes < before.bytes + 6e6,
        "{before:?} grew to {after:?}"
    );
}
