//! The logs of a session's target and of its copy.

use reqwest::Method;
use serde_json::json;

use crate::support::{TIMEOUT, TestApp, assert_contains, assert_includes, text};

#[tokio::test]
async fn the_requester_reads_current_and_previous_logs_and_each_read_is_audited() {
    let app = TestApp::start().await;
    let (id, _) = &app.active_session(json!({ "hold": false })).await;
    let copy = app.owner.session(id).await["debug"]["pod"].take();
    let reads = [("", "api-0", false), ("&previous=true", "api-0", true), ("&copy=true", text(&copy), false)];
    for (query, pod, previous) in reads {
        let reply = app.owner.get(&format!("sessions/{id}/logs?container=app&lines=20{query}")).await;
        assert_eq!(reply.text, format!("<b>{pod}/app</b> previous={previous} lines=20\n"));
        assert_contains(reply.headers["content-type"].to_str().unwrap(), "text/plain");
    }
    let entries = reads.map(|(_, pod, previous)| {
        let details = json!({ "pod": pod, "container": "app", "previous": previous.to_string() });
        json!({ "by": { "name": "owner" }, "details": details })
    });
    assert_includes(&app.auditor.audited(id, "access.logs_read").await, json!(entries));
    let pods = json!({ "target": { "name": "api-0" }, "copy": { "name": copy } });
    assert_includes(&app.owner.read(&format!("sessions/{id}/pods")).await, pods);
}

#[tokio::test]
async fn a_read_needs_the_requester_a_running_session_a_container_of_the_app_and_an_audit_entry() {
    let app = TestApp::start().await;
    let waiting = app.request(&app.owner, json!({})).await;
    let (id, _) = &app.active_session(json!({ "mode": "live" })).await;
    let read = |id: &str, query: &str| format!("sessions/{id}/logs?{query}");
    for (client, path, status, detail) in [
        (&app.teammate, read(id, "container=app"), 403, "Only the requester"),
        (&app.admin, read(id, "container=app"), 403, "Only the requester"),
        (&app.owner, read(&waiting, "container=app"), 409, "still waiting for approval"),
        (&app.owner, read(id, "container=absent"), 404, "api-0 has no container absent"),
        (&app.owner, read(id, &format!("container=debug-{id}")), 404, "api-0 has no container debug-"),
        (&app.owner, read(id, "container=../exec"), 422, "container: "),
        (&app.owner, read(id, "container=app&copy=true"), 422, "copy: "),
        (&app.owner, read(id, "container=app&lines=0"), 422, "lines: "),
    ] {
        client.get(&path).await.assert_problem(status, detail);
    }
    assert_eq!(app.auditor.audited(id, "refused.read_logs").await.as_array().unwrap().len(), 2);

    app.refuse_inserts("audit").await;
    let unaudited = app.owner.get(&read(id, "container=app")).await;
    unaudited.assert_problem(503, "Tower's database failed");
    app.allow_inserts("audit").await;
    app.owner.end(id).await;
    app.owner.get(&read(id, "container=app")).await.assert_problem(409, "This session has ended.");
    assert_eq!(app.auditor.audited(id, "access.logs_read").await, json!([]));
}

#[tokio::test]
async fn a_later_pod_of_the_same_name_is_not_the_target() {
    let app = TestApp::start().await;
    let (id, _) = &app.active_session(json!({})).await;
    app.prod.delete_pod("api-0");
    app.prod.put("pods", crate::stand_ins::pod("shop-prod", "api", "api-0"));
    app.owner.get(&format!("sessions/{id}/logs?container=app")).await.assert_problem(404, "api-0");
    assert_includes(&app.owner.read(&format!("sessions/{id}/pods")).await, json!({ "target": null }));
}

#[tokio::test]
async fn where_the_chart_has_logs_off_the_refusal_says_so() {
    let app = TestApp::start().await;
    app.prod.turn_logs_off();
    let (id, _) = &app.active_session(json!({})).await;
    app.owner.get(&format!("sessions/{id}/logs?container=app")).await.assert_problem(403, "chart");
    assert_eq!(app.owner.session(id).await["state"], "active");
}

#[tokio::test]
async fn a_followed_log_stops_when_the_session_ends() {
    let app = TestApp::start().await;
    let (id, _) = &app.active_session(json!({})).await;
    let path = format!("sessions/{id}/logs?container=app&follow=true");
    let mut response = app.owner.request(Method::GET, &path).timeout(2 * TIMEOUT).send().await.unwrap();
    assert_contains(str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap(), "api-0/app");
    app.teammate.step(id, "end").await;
    let rest = tokio::time::timeout(TIMEOUT, response.chunk()).await.expect("the log is still being followed");
    assert!(!matches!(rest, Ok(Some(_))));
}
