//! A JVM sizes itself by the limits that it finds in its first milliseconds.

use serde_json::{Value, json};

use crate::{
    cluster::{Cluster, until},
    workloads::{BE, REST, container, pod, with_spec},
};

/// Prints the heap and the CPUs that the JVM chose. It fails the first time, to be restarted.
const SCRIPT: &str = "java -Xlog:gc+init -version 2>&1 | grep -oE 'Heap Max.*|[0-9]+ available' | xargs echo sized; test -e /runs/first || { touch /runs/first; exit 1; }";

pub async fn a_jvm_sizes_itself_as_in_a_native_pod(cluster: &Cluster) {
    let native = sizes(cluster, "native-jvm", None).await;
    assert_eq!(native, ["sized 1 available Heap Max Capacity: 150M"; 2]);
    assert_eq!(sizes(cluster, "be-jvm", BE).await, native);
}

/// What its first run and its restart print.
async fn sizes(cluster: &Cluster, name: &str, level: Option<&str>) -> Vec<String> {
    cluster.create(&jvm(name, level)).await;
    let script = format!("grep -oh 'sized.*' /var/log/pods/default_{name}_*/app/*.log 2>/dev/null");
    let lines = until("two runs of the JVM", async || {
        let lines: Vec<_> = cluster
            .on_node(&script)
            .unwrap()
            .lines()
            .map(String::from)
            .collect();
        (lines.len() == 2).then_some(lines)
    })
    .await;
    cluster.remove(name).await;
    lines
}

/// Beside a sidecar, so that the pod's own limits would give a larger heap and two CPUs.
fn jvm(name: &str, level: Option<&str>) -> Value {
    let limits = |cpu, memory| json!({"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"cpu": cpu, "memory": memory}});
    let mut sidecar = container("sidecar", REST, limits("500m", "64Mi"));
    sidecar["restartPolicy"] = "Always".into();
    let mut jvm = pod(name, level, SCRIPT, limits("900m", "600Mi"));
    let app = &mut jvm["spec"]["containers"][0];
    app["image"] = "java:e2e".into();
    app["volumeMounts"] = json!([{"name": "runs", "mountPath": "/runs"}]);
    let volumes = json!([{"name": "runs", "emptyDir": {}}]);
    with_spec(
        jvm,
        json!({"initContainers": [sidecar], "restartPolicy": "OnFailure", "volumes": volumes}),
    )
}
