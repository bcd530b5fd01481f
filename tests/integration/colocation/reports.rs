use super::*;
use support::{
    objects::{merged, node},
    usage::{Reporter, agent_token, half_hour, minutes_ago, report},
};

#[tokio::test]
async fn each_bad_report_is_refused_and_counted() {
    let plane = cluster(&["a"]).await;
    plane.api.create(NODES, &node("plain", "10", "100Gi")).await;
    add_web_pod(&plane, "web", "a").await;
    let operator = operator(&plane, &["--total-usage-buf-capacity=40"]).await;
    let reporter = Reporter::plain(&operator);
    reporter.send(&json!([])).await;

    let good = |age| report("a", minutes_ago(age), &[("web", (1000, GI))]);
    let changed = |change| json!([merged(good(0), change)]).to_string();
    let using = |cpu, memory| {
        changed(json!({"containers": {"default/web": {"app": {"cpu": cpu, "memory": memory}}}}))
    };
    for (body, status, result, message) in [
        ("[{".to_owned(), 400, "malformed", "EOF while parsing"),
        (good(0).to_string(), 400, "malformed", "expected a sequence"),
        (
            changed(json!({"timestamp": null})),
            400,
            "malformed",
            "missing field `timestamp`",
        ),
        (
            json!([good(1), report("plain", minutes_ago(0), &[])]).to_string(),
            400,
            "malformed",
            "for one node",
        ),
        (
            using("-1", "1"),
            422,
            "bad_amount",
            "default/web/app: cpu -1 is negative",
        ),
        (
            using("1", "2Ti"),
            422,
            "bad_amount",
            "memory 2Ti is more than 10 times the node's capacity",
        ),
        (
            using("lots", "1"),
            422,
            "bad_amount",
            "\"lots\" is not a Kubernetes quantity",
        ),
        (
            changed(json!({"node_usage": {"cpu": "1e30", "memory": "1"}})),
            422,
            "bad_amount",
            "node_usage: cpu",
        ),
        (
            changed(json!({"timestamp": "2099-01-01T00:00:00Z"})),
            422,
            "future_timestamp",
            "is in the future",
        ),
        (
            changed(json!({"timestamp": "0001-01-01T00:00:00Z"})),
            422,
            "old_timestamp",
            "older than",
        ),
        (
            changed(json!({"node": "nowhere"})),
            404,
            "unknown_node",
            "there is no node \"nowhere\"",
        ),
        (
            changed(json!({"node": "plain"})),
            409,
            "unlabelled_node",
            "not labelled",
        ),
        (
            json!(vec![good(0); 41]).to_string(),
            413,
            "oversized",
            "at most 40 reports",
        ),
    ] {
        let count = async || {
            operator
                .metrics()
                .await
                .sum("headroom_usage_reports_total", &[("result", result)])
        };
        let before = count().await;
        let (answered, reply) = reporter.post("/v1/metrics/usage", body).await;
        assert!(
            answered == status
                && reply["code"] != 0
                && reply["msg"].as_str().unwrap().contains(message),
            "{answered} {reply}"
        );
        assert_eq!(count().await, before + 1.0, "{result}");
    }
    assert!(
        announce_body(operator.report_port, 5 << 20)
            .await
            .contains("at most 4194304 bytes")
    );
    assert_eq!(reporter.post("/v1/evictions", "{}".into()).await.0, 403);
    plane.api.expect_offer("a", (0, 0), "NeverReported").await;

    // Neither a duplicate nor a bad report costs the rest of its batch.
    let (first, last) = (good(20), good(0));
    reporter.send(&json!([first])).await;
    let (status, reply) = reporter.try_send(&json!([first, good(10)])).await;
    assert_eq!((status, &reply["code"]), (200, &json!(0)));
    let (status, reply) = reporter
        .try_send(&json!([
            merged(good(0), json!({"timestamp": "2099-01-01T00:00:00Z"})),
            last
        ]))
        .await;
    let millisecond = |time: &Value| {
        time.as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
            .as_millisecond()
    };
    assert_eq!(
        (status, millisecond(&reply["data"])),
        (422, millisecond(&last["timestamp"]))
    );
    plane
        .api
        .expect_offer("a", left_by(&[estimate((1000, GI))]), "Measured")
        .await;
    let metrics = operator.metrics().await;
    assert_eq!(
        ["accepted", "duplicate"]
            .map(|result| metrics.sum("headroom_usage_reports_total", &[("result", result)])),
        [3.0, 1.0]
    );
}

/// The answer to a request that only says how long its body will be.
async fn announce_body(port: u16, length: usize) -> String {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let mut stream = tokio::net::TcpStream::connect(("127.0.0.1", port))
        .await
        .unwrap();
    let head = format!(
        "POST /v1/metrics/usage HTTP/1.1\r\nhost: a\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

#[tokio::test]
async fn only_a_nodes_own_agent_reports_for_it_through_any_replica() {
    let plane = cluster(&["a", "b"]).await;
    let api = &plane.api;
    let (token, neighbour) = (agent_token(api, "a").await, agent_token(api, "b").await);
    let leader = operator(&plane, &["--usage-report-auth=token", "-v=4"]).await;
    let standby = operator(&plane, &["--usage-report-auth=token", "-v=4"]).await;
    assert!(leader.is_leader().await && !standby.is_leader().await);
    let reports = half_hour("a", &[]);
    let send = async |operator: &Operator, token: Option<&str>| {
        let (status, reply) = Reporter::over_tls(&plane, operator, token)
            .await
            .try_send(&reports)
            .await;
        format!("{status} {}", reply["msg"].as_str().unwrap())
    };

    let unbound = api.token(NAMESPACE, "headroom-agent", json!({})).await;
    let stranger = api.token("default", "default", json!({})).await;
    for operator in [&leader, &standby] {
        for (token, answer) in [
            (None, "401 the request has no bearer token"),
            (
                Some("made-up"),
                "401 the API server does not accept the token",
            ),
            (
                Some(&stranger),
                "403 only system:serviceaccount:openfuyao-colocation:headroom-agent may report",
            ),
            (Some(&unbound), "403 the token is not bound to a pod"),
            (
                Some(&neighbour),
                "403 the token is of a pod on \"b\", not on \"a\"",
            ),
        ] {
            eventually_equals("a refusal", answer.to_owned(), async || {
                send(operator, token).await
            })
            .await;
        }
    }
    assert_eq!(
        Reporter::plain(&leader).try_send(&reports).await.0,
        0,
        "no plain HTTP"
    );
    api.expect_offer("a", (0, 0), "NeverReported").await;

    assert_eq!(send(&standby, Some(&token)).await, "200 success");
    api.expect_offer("a", EMPTY, "Measured").await;
    let reviews = leader.metrics().await.writes(Some("tokenreviews"));
    assert_eq!(send(&leader, Some(&token)).await, "200 success");
    assert_eq!(
        leader.metrics().await.writes(Some("tokenreviews")),
        reviews,
        "the review is cached"
    );

    api.delete(&format!("/api/v1/namespaces/{NAMESPACE}/pods/agent-a"))
        .await;
    eventually_equals(
        "a refusal",
        "403 the token's pod is not on any node".into(),
        async || send(&leader, Some(&token)).await,
    )
    .await;
    assert!(!(leader.process.log() + &standby.process.log()).contains(&token));

    drop(leader);
    assert!(
        send(&standby, Some(&neighbour))
            .await
            .starts_with("503 cannot reach the leader")
    );
}
