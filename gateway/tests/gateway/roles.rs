//! Every role against every route. The sessions have ended, so whoever has the right to a step gets 409 and nothing moves.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Client, Reply, TestApp, column, items, merge, text};

/// A route, the status for each of [`TestApp::everyone`], and the body of a POST.
///
/// `{sensitive}` is owner's session, approved by teammate, with volume access and downloads.
/// `{glass}` is admin's, and due for review.
#[rustfmt::skip]
const TABLE: &[(&str, [u16; 6], &str)] = &[
    //                                       outsider, auditor, reviewer, teammate, owner, admin
    ("GET me",                                 [200; 6], ""),
    ("GET queue",                              [200; 6], ""),
    ("GET events",                             [400; 6], ""),
    ("GET health",                             [200; 6], ""),
    ("GET trust",                              [200; 6], ""),
    ("GET inbox",                              [200; 6], ""),
    ("POST inbox/read",                        [204; 6], r#"{"ids": []}"#),
    ("GET audit",                              [403, 200, 403, 403, 403, 200], ""),
    ("GET history/export",                     [200; 6], ""),
    ("GET apps",                               [200; 6], ""),
    ("GET apps/{app}",                         [200; 6], ""),
    ("GET apps/{app}/activity",                [403, 200, 403, 200, 200, 200], ""),
    ("GET apps/{app}/releases",                [403, 200, 403, 200, 200, 200], ""),
    ("GET environments/{cluster}/{namespace}", [403, 200, 403, 200, 200, 200], ""),
    ("GET workloads?search=api",               [200; 6], ""),
    ("GET sessions",                           [200; 6], ""),
    ("POST sessions",                          [403, 403, 403, 422, 422, 422], r#"{"container": "absent"}"#),
    ("POST sessions",                          [403, 403, 403, 403, 403, 422], r#"{"glass_broken": true}"#),
    ("GET sessions/{sensitive}",               [403, 200, 403, 200, 200, 200], ""),
    ("GET sessions/{sensitive}/timeline",      [403, 200, 403, 200, 200, 200], ""),
    ("GET sessions/{sensitive}/proof",         [403, 200, 403, 200, 200, 200], ""),
    ("GET sessions/{sensitive}/recording",     [403, 403, 403, 200, 200, 200], ""),
    ("GET sessions/{sensitive}/evidence",      [403, 403, 403, 200, 200, 200], ""),
    ("GET sessions/{sensitive}/siblings",      [403, 403, 403, 403, 409, 403], ""),
    ("GET sessions/{sensitive}/terminal",      [401; 6], ""),
    ("GET sessions/{sensitive}/pods",          [403, 403, 403, 403, 409, 403], ""),
    ("GET sessions/{sensitive}/logs",          [403, 403, 403, 403, 409, 403], ""),
    ("GET sessions/{sensitive}/download?path=/file", [403, 403, 403, 403, 409, 403], ""),
    ("GET sessions/{sensitive}/invitees",      [403, 403, 403, 403, 409, 403], ""),
    ("POST sessions/{sensitive}/invite",       [403, 403, 403, 403, 409, 403], r#"{"person": "https://id.example.test#teammate"}"#),
    ("POST sessions/{sensitive}/approve",      [403, 403, 403, 409, 403, 409], "{}"),
    ("POST sessions/{sensitive}/deny",         [403, 403, 403, 409, 403, 409], "{}"),
    ("POST sessions/{sensitive}/start",        [403, 403, 403, 403, 409, 403], "{}"),
    ("POST sessions/{sensitive}/extend",       [403, 403, 403, 403, 409, 403], "{}"),
    ("POST sessions/{sensitive}/ticket",       [403, 403, 403, 403, 409, 403], "{}"),
    ("POST sessions/{sensitive}/watch",        [403, 403, 403, 409, 403, 409], "{}"),
    ("POST sessions/{sensitive}/end",          [403, 403, 403, 409, 409, 409], "{}"),
    ("GET sessions/{glass}",                   [403, 200, 200, 200, 200, 200], ""),
    ("GET sessions/{glass}/recording",         [403, 200, 200, 200, 200, 200], ""),
    ("GET sessions/{glass}/evidence",          [403, 200, 200, 200, 200, 200], ""),
    ("POST sessions/{glass}/watch",            [403, 403, 403, 403, 403, 409], "{}"),
    ("POST sessions/{glass}/review",           [403, 403, 422, 422, 422, 403], "{}"),
];

struct Sessions {
    sensitive: String,
    glass: String,
}

impl Sessions {
    async fn make(app: &TestApp) -> Self {
        let (sensitive, _) = app.active_session(json!({ "volume_access": true, "download": true })).await;
        let glass = app.request(&app.admin, json!({ "glass_broken": true })).await;
        tokio::join!(app.owner.end(&sensitive), app.admin.end(&glass));
        Self { sensitive, glass }
    }

    async fn call(&self, app: &TestApp, client: &Client, route: &str, body: &str) -> Reply {
        let (method, template) = route.split_once(' ').unwrap();
        let path = template.replace("{sensitive}", &self.sensitive).replace("{glass}", &self.glass);
        let path = path.replace("{app}", "shop").replace("{cluster}/{namespace}", "prod/shop-prod");
        if method == "GET" {
            return client.get(&path).await;
        }
        let mut body: Value = serde_json::from_str(body).unwrap();
        if path != "sessions" {
            return client.post(&path, body).await;
        }
        merge(&mut body, json!({ "cluster": "dev", "namespace": "shop-dev" }));
        app.try_request(client, body).await
    }
}

#[tokio::test]
async fn the_table_has_every_route_of_the_openapi_document() {
    let document = TestApp::start().await.anonymous().read("openapi.json").await;
    let mut documented = BTreeSet::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        let Some(path) = path.strip_prefix("/api/v1/") else { continue };
        documented
            .extend(operations.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())));
    }
    let routes = TABLE.iter().map(|(route, ..)| route.split('?').next().unwrap());
    let listed = routes.map(|route| route.replace("{sensitive}", "{id}").replace("{glass}", "{id}"));
    assert_eq!(listed.collect::<BTreeSet<_>>(), documented);
}

#[tokio::test]
async fn each_role_gets_its_answer_on_each_route_and_each_refusal_is_explained_audited_and_changes_nothing() {
    let app = TestApp::start().await;
    let sessions = Sessions::make(&app).await;
    let before = (app.admin.read("sessions").await, app.prod.writes(), app.dev.writes());
    let cursor = app.admin.read("audit").await["next_cursor"].take();

    let mut refusals = Vec::new();
    for (route, statuses, body) in TABLE {
        assert_eq!(sessions.call(&app, &app.anonymous(), route, body).await.status, 401, "{route} without a sign-in");
        for (client, status) in app.everyone().into_iter().zip(*statuses) {
            let reply = sessions.call(&app, client, route, body).await;
            assert_eq!(reply.status, status, "{route} as {}: {:.200}", client.name, reply.text);
            if status >= 400 {
                assert_eq!(reply.headers["content-type"], "application/problem+json", "{route}");
            }
            if status == 403 {
                let detail = text(&reply.body["detail"]);
                let openings = ["Only ", "You can't ", "This recording is sensitive"];
                assert!(openings.iter().any(|opening| detail.starts_with(opening)), "{route}: {detail}");
                refusals.push(json!([client.name, detail]));
            }
        }
    }

    assert_eq!((app.admin.read("sessions").await, app.prod.writes(), app.dev.writes()), before);
    let log = app.admin.read(&format!("audit?cursor={cursor}")).await;
    let audited = items(&log["entries"]).filter(|entry| text(&entry["action"]).starts_with("refused."));
    assert_eq!(audited.map(|entry| json!([entry["by"]["name"], entry["note"]])).collect::<Vec<_>>(), refusals);
}

#[tokio::test]
async fn lists_hold_only_what_the_caller_may_see() {
    let app = TestApp::start().await;
    let Sessions { sensitive, glass } = Sessions::make(&app).await;
    let both = [glass, sensitive];
    for (client, visible) in [(&app.outsider, 0), (&app.reviewer, 1), (&app.auditor, 2), (&app.teammate, 2)] {
        let listed = column(&client.read("sessions").await["sessions"], "id");
        let exported = column(&client.read("history/export?format=json").await, "id");
        assert_eq!([listed, exported], [&both[..visible]; 2], "{}", client.name);
    }
}
