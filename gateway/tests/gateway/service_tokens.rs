//! Service tokens. `roles.rs` has them against every route.

use reqwest::Method;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Client, DAY, Reply, TestApp, assert_includes, column, items, text};

const NOT_VALID: &str = "The service token is unknown, has expired or was revoked.";

#[tokio::test]
async fn a_token_reads_until_it_expires_and_only_its_hash_is_kept() {
    let app = TestApp::start().await;
    let siem = app.service_token("siem", "audit_log").await;
    assert_eq!(app.admin.read("tokens").await[0]["last_used_at"], json!(null));

    let log = siem.read("audit").await;
    let made = json!({ "action": "token.created", "by": { "name": "admin" }, "details": { "scopes": "audit log" } });
    assert_includes(items(&log["entries"]).next_back().unwrap(), made);
    let listed = app.admin.read("tokens").await;
    assert!(listed[0]["last_used_at"].is_string());
    let hash = hex::encode(Sha256::digest(&siem.token));
    assert_eq!(app.count(&format!("service_tokens WHERE token_sha256 = '{hash}'")).await, 1);
    assert_eq!(app.count(&format!("service_tokens WHERE body LIKE '%{}%'", siem.token)).await, 0);
    assert!(!format!("{log} {listed}").contains(&siem.token));
    Client { token: format!("tower_service_{hash}"), ..siem.clone() }.get("audit").await.assert_problem(401, NOT_VALID);

    app.advance(30 * DAY - 1).await;
    siem.read("audit").await;
    app.advance(1).await;
    siem.get("audit").await.assert_problem(401, NOT_VALID);
}

#[tokio::test]
async fn a_token_ends_when_it_or_its_maker_is_revoked() {
    let app = TestApp::start().await;
    let (first, second) = (app.service_token("first", "history").await, app.service_token("second", "history").await);
    let listed = app.admin.read("tokens").await;
    let route =
        format!("tokens/{}/revoke", text(&items(&listed).find(|token| token["name"] == "first").unwrap()["id"]));
    app.admin.post(&route, json!({})).await.ok();
    app.admin.post(&route, json!({})).await.assert_problem(404, "There is no such service token.");
    first.get("sessions").await.assert_problem(401, NOT_VALID);
    second.read("sessions").await;

    let other = app.sign_in("other-admin", "admins").await;
    let revoked = other.post("people/revoke", json!({ "person": "admin@example.com", "reason": "Left" })).await.ok();
    assert_eq!(revoked["tokens"], json!(["second"]));
    second.get("sessions").await.assert_problem(401, NOT_VALID);
    let actions = column(&other.read("audit").await["entries"], "action");
    assert_eq!(actions.iter().filter(|action| *action == "token.revoked").count(), 2);
}

#[tokio::test]
async fn a_history_token_gets_every_record_and_its_export_is_audited_under_its_name() {
    let app = TestApp::start().await;
    let (id, reports) = (app.request(&app.owner, json!({})).await, app.service_token("reports", "history").await);
    assert_eq!(column(&reports.read("history/export?format=json").await, "id"), [id]);
    reports.get("sessions?command=psql").await.assert_problem(403, "Only people who can play");
    reports.read("history/export").await;
    let exported = json!({ "action": "access.exported", "by": { "issuer": "service-token", "name": reports.name } });
    assert_includes(items(&app.auditor.read("audit").await["entries"]).next_back().unwrap(), exported);
}

#[tokio::test]
async fn bad_input_makes_no_token_and_a_proxys_own_bearer_is_ignored() {
    let app = TestApp::start().await;
    for (asked, detail) in [
        (json!({ "name": "siem", "scopes": ["audit_log"] }), "days: is required"),
        (json!({ "name": "siem", "scopes": ["audit_log"], "days": 367 }), "days: must be 1 to 366"),
        (json!({ "name": "siem", "scopes": ["admin"], "days": 1 }), "scopes[0]: unknown variant"),
        (json!({ "name": "a\u{0}b", "scopes": ["history"], "days": 1 }), "name: must be one line"),
    ] {
        app.admin.post("tokens", asked).await.assert_problem(422, detail);
    }
    assert_eq!(Reply::to(app.admin.request(Method::GET, "tokens").bearer_auth("from-a-proxy")).await.ok(), json!([]));
}
