use super::*;
use support::fake_kubelet::FakeKubelet;

#[tokio::test]
async fn usage_is_scraped_through_the_api_server_or_directly() {
    let plane = cluster(&["without-address"]).await;
    let api = &plane.api;
    let kubelet = FakeKubelet::start().await;
    api.create(
        NODES,
        &kubelet.on_loopback(colocation_node("a", "10", "100Gi")),
    )
    .await;
    add_web_pod(&plane, "web", "a").await;
    let flags = [
        "--usage-source=kubelet",
        "--metrics-scrape-period=200ms",
        "--warm-up=1s",
        "--leader-elect=false",
    ];
    let scrapes = async |operator: &Operator, result| {
        operator
            .metrics()
            .await
            .sum("headroom_kubelet_scrapes_total", &[("result", result)])
    };

    kubelet.run("web", 1000, 10 * GI);
    let untrusting = operator(&plane, &[&flags[..], &["--kubelet-access=direct"]].concat()).await;
    eventually("failed scrapes", async || {
        (scrapes(&untrusting, "failed").await >= 4.0).then_some(())
    })
    .await;
    assert_eq!(
        (
            scrapes(&untrusting, "ok").await,
            kubelet.last_authorization()
        ),
        (0.0, None)
    );
    drop(untrusting);

    let direct = operator(
        &plane,
        &[
            &flags[..],
            &["--kubelet-access=direct", "--kubelet-insecure-tls"],
        ]
        .concat(),
    )
    .await;
    api.expect_offer("a", left_by(&[estimate((1000, 10 * GI))]), "Measured")
        .await;
    assert!(kubelet.last_authorization().unwrap().starts_with("Bearer "));
    drop(direct);

    plane.install(&["kubelet-proxy"]);
    api.patch(&format!("{NODES}/a/status"), &kubelet.behind(json!({})))
        .await;
    kubelet.run("web", 2000, 20 * GI);
    let _proxied = operator(&plane, &flags).await;
    api.expect_offer("a", left_by(&[estimate((2000, 20 * GI))]), "Measured")
        .await;
    // The counter starts again from 0.
    kubelet.run("web", 5000, 30 * GI);
    api.expect_offer("a", left_by(&[estimate((5000, 30 * GI))]), "Measured")
        .await;
    api.expect_offer("without-address", (0, 0), "NeverReported")
        .await;
}
