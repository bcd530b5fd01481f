//! What a replay concludes, and inputs that could mislead it.

use serde_json::json;

use super::*;

/// `steps` steps, each with the rows that `rows` gives after the time.
fn trace(more_columns: &str, steps: i64, rows: impl Fn(i64) -> Vec<String>) -> String {
    let line = |step| {
        rows(step)
            .into_iter()
            .map(move |row| format!("{},{row}\n", START + step * STEP))
    };
    format!(
        "{HEADER}{more_columns}\n{}",
        (0..steps).flat_map(line).collect::<String>()
    )
}

const LARGE: [&str; 2] = ["--node-cpu=64", "--node-memory=256Gi"];

fn cpu<'a>(replayed: &'a Replayed, figure: &str) -> &'a Value {
    &replayed.summary["policies"]["percentile"]["cpu"][figure]
}

#[test]
fn only_what_pods_had_requested_is_reclaimed() {
    for used in [40, 10] {
        let trace = trace("", 320, |_| {
            vec![format!("a,shop,web,app,{used},1Gi,40,1Gi")]
        });
        let replayed = replay(trace, &LARGE).unwrap();
        let offered = 57_600 - crate::colocation::estimate((used * 1000, 0)).0;
        // Nobody had requested 24 of the cores.
        let reclaimed = if used == 40 { 0 } else { offered - 24_000 };
        assert_eq!(
            [
                cpu(&replayed, "offeredTotal"),
                cpu(&replayed, "reclaimedTotal")
            ],
            [offered, reclaimed]
        );
    }
}

#[test]
fn the_verdict_comes_first_and_has_amounts_jobs_money_and_a_policy() {
    // Two full nodes. For a tenth of the time one is busy.
    let trace = trace("", 3 * 288, |step| {
        let used = if step % 10 == 0 { 64 } else { 0 };
        vec![
            format!("a,shop,web,app,{used},0,64,256Gi"),
            "b,<lab>,idle,app,0,0,64,256Gi".into(),
        ]
    });
    let folder = Folder::new();
    let (path, page) = (folder.write("trace", trace), folder.path("page.html"));
    let flags = [
        &path,
        LARGE[0],
        LARGE[1],
        "--job=10,4Gi",
        "--cpu-price=0.02",
        "--memory-price=0.001",
    ];
    let summary = folder.replay(&flags).unwrap().summary;
    let verdict = &summary["verdict"];
    let number = |value: &Value| value.as_f64().unwrap();
    let figures = &summary["policies"][verdict["policy"].as_str().unwrap()];
    let [cores, bytes] = ["cpu", "memory"].map(|it| number(&figures[it]["reclaimedTotal"]));
    assert!((number(&verdict["nodesWorth"]["cpu"]) - cores / 64_000.0).abs() < 1e-9);
    assert!(
        (57_000.0..57_600.0).contains(&number(&verdict["reliablyReclaimed"]["cpu"])),
        "node b alone"
    );
    assert_eq!(verdict["jobs"]["reliable"], 5.0);
    let worth = 730.0 * (0.02 * cores / 1000.0 + 0.001 * bytes / GI as f64);
    assert!((number(&verdict["worthPerMonth"]) - worth).abs() < 0.01);
    assert_eq!(
        verdict["mostUnused"][0],
        json!({"namespace": "<lab>", "cpu": 64_000.0, "memory": (256 * GI) as f64})
    );
    assert_eq!(verdict["mostUnused"][1]["namespace"], "shop");
    let policy: Value =
        serde_saphyr::from_str(verdict["colocationPolicy"].as_str().unwrap()).unwrap();
    assert_eq!(policy["spec"]["policy"], verdict["policy"]);

    let text = support::printed(headroom(
        &[&["replay", "--report", &page], &flags[..]].concat(),
    ))
    .unwrap();
    assert!(text.starts_with("headroom would reclaim "), "{text}");
    let page = fs::read_to_string(page).unwrap();
    for words in [
        "95% of the time",
        "jobs of 10.0 cores and 4.0Gi",
        "kind: ColocationPolicy",
        "percentile (default)",
    ] {
        assert!(text.contains(words) && page.contains(words), "{words}");
    }
    assert!(page.contains("&#60;lab&#62;") && !page.contains("<lab>"));
    for (flag, cause) in [
        ("--job=2", "such as 2,4Gi"),
        ("--job=0,1Gi", "above 0"),
        ("--cpu-price=$1", "without a currency"),
    ] {
        assert!(
            folder.replay(&[&path, flag]).unwrap_err().contains(cause),
            "{flag}"
        );
    }
}

#[test]
fn the_policy_that_holds_the_risks_is_advised_unless_the_trace_is_too_short() {
    type Load = fn(i64) -> i64;
    let daily: Load = |step| 10_000 + (step % 288 - 144).abs() * 200;
    let steady: Load = |step| 10_000 + step * step * 37 % 3000;
    for (steps, load, policy) in [
        (200, daily, "percentile"),
        (4 * 288, daily, "calibrated"),
        (4 * 288, steady, "percentile"),
    ] {
        let rows = |step| vec![format!("a,shop,web,app,{}m,1Gi,64,1Gi", load(step))];
        assert_eq!(
            replay(trace("", steps, rows), &LARGE).unwrap().summary["verdict"]["policy"],
            policy
        );
    }
}

#[test]
fn a_node_that_has_left_offers_nothing() {
    let on = |name: fn(i64, i64) -> String| {
        let rows = |step| {
            (0..10)
                .map(|node| format!("{},shop,web-{node},app,1,1Gi,1,1Gi", name(node, step)))
                .collect()
        };
        replay(trace("", 4 * 288, rows), &LARGE).unwrap()
    };
    let lasting = on(|node, _| format!("n{node}"));
    let replaced = on(|node, step| format!("n{node}-{}", step / 288));
    assert_eq!(
        cpu(&replaced, "offeredTotal"),
        cpu(&lasting, "offeredTotal")
    );
    assert!(
        replaced
            .offers
            .contains(&format!("{},n0-0,0,0\n", START + 288 * STEP))
    );
}

#[test]
fn a_pod_inherits_from_its_workload() {
    for (workload, lowest) in [("web", 57_600 - 1016), ("", 57_600 - 40_000)] {
        let rows = |step| vec![format!("a,shop,web-{},app,1,0,40,0,{workload}", step / 10)];
        let offers = replay(trace(",workload", 20, rows), &LARGE).unwrap().offers;
        let cores = offers
            .lines()
            .skip(2)
            .map(|line| line.split(',').nth(2).unwrap().parse::<i64>().unwrap());
        assert_eq!(cores.min(), Some(lowest));
    }
}

#[test]
fn a_pods_total_beside_its_containers_is_not_counted() {
    let with = |containers: &[&str]| {
        let rows = |_| {
            containers
                .iter()
                .map(|name| format!("a,shop,web,{name},4,1Gi,,"))
                .collect()
        };
        replay(trace("", 5, rows), &LARGE).unwrap().offers
    };
    assert_eq!(with(&["", "app"]), with(&["app"]));
    assert_eq!(
        with(&[""]),
        with(&["app"]),
        "by itself it stands for the pod"
    );
}

#[test]
fn a_name_is_no_formula_and_memory_without_a_unit_gets_a_warning() {
    let replayed = replay(
        trace("", 1, |_| vec!["=1+1,shop,web,app,1,900,,".into()]),
        &LARGE,
    )
    .unwrap();
    assert!(replayed.offers.contains(",'=1+1,"), "{}", replayed.offers);
    assert!(
        replayed.summary["warnings"][0]
            .as_str()
            .unwrap()
            .contains("write Mi")
    );
}
