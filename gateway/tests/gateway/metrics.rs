//! What `/metrics` says, to whom, and what a scrape costs. A real Prometheus reads it in the lab.

use serde_json::json;

use crate::stand_ins::Reachability;
use crate::support::{DAY, TestApp, assert_contains, until};

async fn scrape(app: &TestApp, headers: &[(&str, &str)]) -> String {
    let request = reqwest::Client::new().get(format!("{}/metrics", app.url));
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    request.send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
}

/// Scrapes until the metrics have this line, and gives them.
async fn scrape_until(app: &TestApp, line: &str) -> String {
    until(async || {
        let text = scrape(app, &[]).await;
        if text.lines().any(|own| own == line) { Ok(text) } else { Err(format!("{line} in\n{text}")) }
    })
    .await
}

#[tokio::test]
async fn findings_and_reachability_are_metrics_but_not_for_a_caller_behind_a_proxy() {
    let app = TestApp::start().await;
    app.prod.set(Reachability::Down);
    let text = scrape_until(&app, r#"tower_health_level{area="Cluster prod",check="API server"} 2"#).await;
    assert_contains(&text, "tower_health_level{area=\"Cluster dev\",check=\"API server\"} 0\n");
    assert_contains(&text, "tower_health_level{area=\"Recordings\",check=\"Transparency log\"} 1\n");
    scrape_until(&app, r#"tower_cluster_reachable{target_cluster="prod",tier="flight"} 0"#).await;
    scrape_until(&app, r#"tower_cluster_reachable{target_cluster="dev",tier="ground"} 1"#).await;

    for header in [("x-forwarded-for", "192.0.2.1"), ("forwarded", "for=192.0.2.1"), ("x-real-ip", "192.0.2.1")] {
        let text = scrape(&app, &[header]).await;
        assert_contains(&text, "tower_http_responses_total");
        assert!(!text.contains("prod") && !text.contains("health") && text.ends_with("# EOF\n"), "{text}");
    }
}

#[tokio::test]
async fn reviews_and_requests_are_counted_also_while_a_cluster_keeps_the_doctor_waiting() {
    let app = TestApp::start().await;
    let (reviewed, _overdue) = (app.break_glass().await, app.break_glass().await);
    app.advance(DAY).await;
    app.owner.try_step(&reviewed, "review", json!({ "verdict": "justified", "note": "Needed" })).await.ok();
    app.break_glass().await;
    app.request(&app.owner, json!({})).await;

    app.prod.set(Reachability::Stalled);
    let text = scrape_until(&app, "tower_reviews_overdue 1").await;
    for line in ["tower_reviews_due 2\n", "tower_requests_waiting 1\n", "{kind=\"GlassBroken\"} 3\n"] {
        assert_contains(&text, line);
    }
}

#[tokio::test]
async fn any_number_of_scrapes_cost_one_round_of_checks() {
    let app = TestApp::start().await;
    assert_eq!(app.bucket.calls("probe").len(), 0);
    scrape_until(&app, r#"tower_health_level{area="Recordings",check="Bucket"} 0"#).await;
    let calls = app.bucket.calls("probe").len();
    for _ in 0..50 {
        scrape(&app, &[]).await;
    }
    assert!(calls > 0 && app.bucket.calls("probe").len() == calls);
}
