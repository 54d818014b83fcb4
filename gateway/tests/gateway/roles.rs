//! Every role, single right and service token against every route. The sessions have ended, so whoever has the right to
//! a step gets 409 and nothing moves.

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
    ("GET me/rights",                          [200; 6], ""),
    ("GET me/passkeys",                        [200; 6], ""),
    ("GET people",                             [403, 403, 403, 403, 403, 200], ""),
    ("POST people/revoke",                     [403, 403, 403, 403, 403, 422], r#"{"person": "nobody", "reason": "Left"}"#),
    ("POST people/restore",                    [403, 403, 403, 403, 403, 422], r#"{"person": "nobody", "reason": "Back"}"#),
    ("GET tokens",                             [403, 403, 403, 403, 403, 200], ""),
    ("POST tokens",                            [403, 403, 403, 403, 403, 422], "{}"),
    ("POST tokens/{token}/revoke",             [403, 403, 403, 403, 403, 404], "{}"),
    ("GET cli-logins/{login}",                 [404; 6], ""),
    ("POST cli-logins/{login}/confirm",        [404; 6], r#"{"code": "BBBB-BBBB"}"#),
    ("POST cli-logins/{login}/deny",           [404; 6], "{}"),
    ("GET queue",                              [200; 6], ""),
    ("GET events",                             [400; 6], ""),
    ("GET health",                             [200; 6], ""),
    ("GET trust",                              [200; 6], ""),
    ("GET inbox",                              [200; 6], ""),
    ("POST inbox/read",                        [204; 6], r#"{"ids": []}"#),
    ("GET audit",                              [403, 200, 403, 403, 403, 200], ""),
    ("GET audit/search",                       [403, 200, 403, 403, 403, 200], ""),
    ("GET sessions?command=psql",              [200; 6], ""),
    ("GET history/choices",                    [200; 6], ""),
    ("GET history/export",                     [200; 6], ""),
    ("GET clusters",                           [200; 6], ""),
    ("GET apps",                               [200; 6], ""),
    ("GET apps/{app}",                         [200; 6], ""),
    ("GET apps/{app}/activity",                [403, 200, 403, 200, 200, 200], ""),
    ("GET apps/{app}/releases",                [403, 200, 403, 200, 200, 200], ""),
    ("GET environments/{cluster}/{namespace}", [403, 200, 403, 200, 200, 200], ""),
    ("GET workloads?search=api",               [200; 6], ""),
    ("GET sessions",                           [200; 6], ""),
    ("POST sessions",                          [403, 403, 403, 422, 422, 422], r#"{"container": "absent"}"#),
    ("POST sessions",                          [403, 403, 403, 403, 403, 422], r#"{"glass_broken": true}"#),
    ("POST reservations",                      [403, 403, 403, 403, 403, 422], "{}"),
    ("GET sessions/{sensitive}",               [403, 200, 403, 200, 200, 200], ""),
    ("GET sessions/{sensitive}/timeline",      [403, 200, 403, 200, 200, 200], ""),
    ("GET sessions/{sensitive}/proof",         [403, 200, 403, 200, 200, 200], ""),
    ("GET sessions/{sensitive}/recording",     [403, 403, 403, 200, 200, 200], ""),
    ("GET sessions/{sensitive}/evidence",      [403, 403, 403, 200, 200, 200], ""),
    ("GET sessions/{sensitive}/commands",      [403, 403, 403, 200, 200, 200], ""),
    ("POST sessions/{sensitive}/restrict",     [403, 403, 403, 403, 409, 409], "{}"),
    ("POST sessions/{sensitive}/review",       [403, 403, 403, 422, 403, 422], "{}"),
    ("GET sessions/{sensitive}/programs",      [403, 403, 403, 200, 200, 200], ""),
    ("POST sessions/{sensitive}/transcript",   [403, 403, 403, 204, 204, 204], "{}"),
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

const RIGHTS: [&str; 5] = ["request", "approve", "break_glass", "review", "play_sensitive"];

/// The rows of [`TABLE`] on which one of [`RIGHTS`] over `shop` changes the outsider's answer, by route and body.
#[rustfmt::skip]
const WITH_A_RIGHT: &[(&str, [u16; 5], &str)] = &[
    //                                 request, approve, break_glass, review, play_sensitive
    ("GET apps/{app}/activity",                [200; 5], ""),
    ("GET apps/{app}/releases",                [200; 5], ""),
    ("GET environments/{cluster}/{namespace}", [200; 5], ""),
    ("POST sessions",                          [422, 403, 403, 403, 403], r#"{"container": "absent"}"#),
    ("POST sessions",                          [403, 403, 422, 403, 403], r#"{"glass_broken": true}"#),
    ("POST reservations",                      [403, 403, 422, 403, 403], "{}"),
    ("GET sessions/{sensitive}",               [403, 200, 403, 200, 200], ""),
    ("GET sessions/{sensitive}/timeline",      [403, 200, 403, 200, 200], ""),
    ("GET sessions/{sensitive}/proof",         [403, 200, 403, 200, 200], ""),
    ("GET sessions/{sensitive}/recording",     [403, 403, 403, 403, 200], ""),
    ("GET sessions/{sensitive}/evidence",      [403, 403, 403, 403, 200], ""),
    ("GET sessions/{sensitive}/commands",      [403, 403, 403, 403, 200], ""),
    ("GET sessions/{sensitive}/programs",      [403, 403, 403, 403, 200], ""),
    ("POST sessions/{sensitive}/transcript",   [403, 403, 403, 403, 204], "{}"),
    ("POST sessions/{sensitive}/approve",      [403, 409, 403, 403, 403], "{}"),
    ("POST sessions/{sensitive}/deny",         [403, 409, 403, 403, 403], "{}"),
    ("POST sessions/{sensitive}/end",          [403, 409, 403, 403, 403], "{}"),
    ("GET sessions/{glass}",                   [403, 200, 403, 200, 200], ""),
    ("GET sessions/{glass}/recording",         [403, 200, 403, 200, 200], ""),
    ("GET sessions/{glass}/evidence",          [403, 200, 403, 200, 200], ""),
    ("POST sessions/{glass}/review",           [403, 403, 403, 422, 403], "{}"),
];

/// The rows of [`TABLE`] that a service token of each scope may read. Every other one answers it 403.
const WITH_A_TOKEN: [(&str, &[&str]); 2] = [
    ("audit_log", &["GET audit"]),
    ("history", &["GET sessions", "GET history/export", "GET sessions/{sensitive}", "GET sessions/{glass}"]),
];

/// A group for each right, named after it, and one that has them all over another app.
fn config() -> Value {
    let single = RIGHTS.map(|right| json!({ "groups": [right], "may": [right], "apps": ["shop"] }));
    let elsewhere = json!({ "groups": ["elsewhere"], "may": RIGHTS, "apps": ["ledger"] });
    json!({ "rights": ([&single[..], &[elsewhere]].concat()) })
}

/// Everyone, a member of each group of [`config`], and a token of each scope.
async fn callers(app: &TestApp) -> Vec<Client> {
    let mut callers = Vec::from(app.everyone().map(Client::clone));
    for group in RIGHTS.into_iter().chain(["elsewhere"]) {
        callers.push(app.sign_in(group, group).await);
    }
    for (scope, _) in WITH_A_TOKEN {
        callers.push(app.service_token(scope, scope).await);
    }
    callers
}

/// The status for each of [`callers`].
fn expected(route: &str, of_roles: &[u16; 6], body: &str) -> Vec<u16> {
    let outsiders = of_roles[0];
    let of_rights = WITH_A_RIGHT.iter().find(|row| (row.0, row.2) == (route, body)).map_or([outsiders; 5], |row| row.1);
    let of_tokens = WITH_A_TOKEN.map(|(_, routes)| if routes.contains(&route) { 200 } else { 403 });
    [&of_roles[..], &of_rights, &[outsiders], &of_tokens].concat()
}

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
        let path = path
            .replace("{token}", "unknown")
            .replace("{login}", "unknown")
            .replace("{app}", "shop")
            .replace("{cluster}/{namespace}", "prod/shop-prod");
        if method == "GET" {
            return client.get(&path).await;
        }
        let mut body: Value = serde_json::from_str(body).unwrap();
        if path == "reservations" {
            body = TestApp::request_body(body);
        }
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
    let app = TestApp::start_with(config()).await;
    let (sessions, callers) = (Sessions::make(&app).await, callers(&app).await);
    let before = (app.admin.read("sessions").await, app.prod.writes(), app.dev.writes());
    let cursor = app.admin.read("audit").await["next_cursor"].take();

    let mut refusals = Vec::new();
    for (route, statuses, body) in TABLE {
        assert_eq!(sessions.call(&app, &app.anonymous(), route, body).await.status, 401, "{route} without a sign-in");
        for (client, status) in callers.iter().zip(expected(route, statuses, body)) {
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
    let app = TestApp::start_with(config()).await;
    let Sessions { sensitive, glass } = Sessions::make(&app).await;
    let both = [glass, sensitive];
    let callers = callers(&app).await;
    let visible = [0, 2, 1, 2, 2, 2, 0, 2, 0, 2, 2, 0];
    for (client, visible) in callers.iter().zip(visible).chain(callers.last().zip(Some(2))) {
        let listed = column(&client.read("sessions").await["sessions"], "id");
        let exported = column(&client.read("history/export?format=json").await, "id");
        assert_eq!([listed, exported], [&both[..visible]; 2], "{}", client.name);
    }
}
