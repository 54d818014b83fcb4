//! Signing in from a terminal, and the audit log's word on which client acted.

use reqwest::Method;
use serde_json::{Value, json};
use tower_gateway::sessions::prune;
use tower_shared::person::Person;

use crate::stand_ins::File;
use crate::support::{Client, MINUTE, Reply, Terminal, TestApp, assert_includes, items, text};

const EXPIRED: &str = "This sign-in has expired, or never began.";

struct Login {
    terminal: Client,
    /// Under `/api/v1`.
    path: String,
    code: String,
}

impl Login {
    async fn begin(app: &TestApp) -> Self {
        let begun = app.anonymous().post("/auth/cli", json!({ "host": "laptop" })).await.ok();
        let id = text(&begun["url"]).strip_prefix(&format!("{}/cli/", app.url)).unwrap();
        let terminal = Client { token: text(&begun["token"]).into(), ..app.anonymous() };
        Self { terminal, path: format!("cli-logins/{id}"), code: text(&begun["code"]).into() }
    }

    async fn confirm(&self, browser: &Client, code: &str) -> Reply {
        browser.post(&format!("{}/confirm", self.path), json!({ "code": code })).await
    }

    async fn assert_signed_out(&self, state: &str) {
        self.terminal.get("me").await.assert_problem(401, "Sign in first.");
        assert_eq!(self.terminal.read("/auth/cli").await["state"], state);
    }
}

async fn terminal_of(app: &TestApp, browser: &Client) -> Client {
    let login = Login::begin(app).await;
    login.confirm(browser, &login.code).await.ok();
    login.terminal
}

async fn audited(app: &TestApp, action: &str) -> Vec<Value> {
    items(&app.auditor.read("audit").await["entries"]).filter(|entry| entry["action"] == action).cloned().collect()
}

#[tokio::test]
async fn a_terminal_is_signed_in_by_its_code_once_and_only_hashes_are_stored() {
    let mut app = TestApp::start().await;
    let login = Login::begin(&app).await;
    login.assert_signed_out("waiting").await;
    let shown = app.owner.get(&login.path).await;
    assert_includes(&shown.body, json!({ "host": "laptop", "address": "127.0.0.1", "elsewhere": false }));
    assert!(!shown.text.contains(&login.code));
    login.confirm(&app.anonymous(), &login.code).await.assert_problem(401, "Sign in first.");
    login.assert_signed_out("waiting").await;

    app.restart(json!({})).await;
    login.confirm(&app.owner, &format!(" {} ", login.code.to_lowercase().replace('-', " "))).await.ok();

    login.confirm(&app.admin, &login.code).await.assert_problem(409, "confirmed already");
    assert_eq!(login.terminal.read("me").await["actor"], app.owner.read("me").await["actor"]);
    let until = &shown.body["until"];
    assert_includes(&login.terminal.read("/auth/cli").await, json!({ "state": "confirmed", "until": until }));
    let details = json!({ "client": "cli", "host": "laptop", "address": "127.0.0.1", "until": until });
    let entry = json!({ "summary": "owner signed in from a terminal", "details": details });
    assert_includes(audited(&app, "person.signed_in").await.last().unwrap(), entry);
    assert_eq!(app.count("cli_logins").await, 1);
    for secret in [&login.terminal.token[10..], &login.code, &login.code.replace('-', "")] {
        assert_eq!(app.count(&format!("cli_logins WHERE instr(id || token_sha256 || body, '{secret}')")).await, 0);
        assert_eq!(app.count(&format!("sign_ins WHERE instr(token_sha256, '{secret}')")).await, 0);
    }
}

#[tokio::test]
async fn wrong_codes_a_denial_and_five_minutes_each_end_a_login() {
    let app = TestApp::start().await;
    let (guessed, denied, late) = (Login::begin(&app).await, Login::begin(&app).await, Login::begin(&app).await);
    for wrong in ["", "AAAA-AAAA", &denied.code, "\0"] {
        guessed.confirm(&app.owner, wrong).await.assert_problem(422, "not the one that the terminal shows");
        guessed.assert_signed_out("waiting").await;
    }
    guessed.confirm(&app.teammate, "AAAA-AAAA").await.assert_problem(403, "too many wrong codes");
    app.owner.post(&format!("{}/deny", denied.path), json!({})).await.ok();
    for login in [&guessed, &denied] {
        login.confirm(&app.owner, &login.code).await.assert_problem(409, "has been denied");
        login.assert_signed_out("denied").await;
    }
    for (action, name) in [("refused.confirm_sign_in", "teammate"), ("person.sign_in_denied", "owner")] {
        let entry = json!({ "severity": "warning", "by": { "name": name }, "details": { "address": "127.0.0.1" } });
        assert_includes(&audited(&app, action).await.into(), json!([entry]));
    }

    app.advance(5 * MINUTE).await;

    late.confirm(&app.owner, &late.code).await.assert_problem(404, EXPIRED);
    app.owner.get(&late.path).await.assert_problem(404, EXPIRED);
    late.terminal.get("/auth/cli").await.assert_problem(404, EXPIRED);
    late.terminal.get("me").await.assert_problem(401, "Sign in first.");
    app.advance(MINUTE).await;
    prune(app.inner()).await;
    assert_eq!(app.count("cli_logins").await, 0);
}

#[tokio::test]
async fn a_terminal_confirms_no_other_and_neither_token_passes_as_the_other_kind() {
    let app = TestApp::start().await;
    let (terminal, next) = (terminal_of(&app, &app.owner).await, Login::begin(&app).await);
    next.confirm(&terminal, &next.code).await.assert_problem(403, "Open its link in a browser");
    next.assert_signed_out("waiting").await;
    let call = || reqwest::Client::builder().no_proxy().build().unwrap().get(format!("{}/api/v1/me", app.url));
    for request in [call().header("cookie", format!("tower={}", terminal.token)), call().bearer_auth(&app.owner.token)]
    {
        Reply::to(request).await.assert_problem(401, "Sign in first.");
    }
}

#[tokio::test]
async fn an_address_has_twenty_logins_waiting_at_most_and_is_flagged_to_a_browser_elsewhere() {
    let app = TestApp::start_with(json!({ "trusted_proxies": ["127.0.0.1"] })).await;
    let begin = |address: &'static str, host: &str| {
        let request = app.anonymous().request(Method::POST, "/auth/cli").header("x-forwarded-for", address);
        Reply::to(request.json(&json!({ "host": host })))
    };
    for host in ["a\u{202e}b", "confirm this to keep your access", &"h".repeat(254)] {
        begin("203.0.113.9", host).await.assert_problem(422, "host: must be at most 253 characters");
    }
    let replies = futures::future::join_all((0..25).map(|_| begin("203.0.113.9", ""))).await;
    let refused: Vec<_> = replies.iter().filter(|reply| reply.status != 201).collect();
    refused.iter().for_each(|reply| reply.assert_problem(429, "Too many sign-ins wait"));
    assert_eq!((refused.len(), app.count("cli_logins").await), (5, 20));

    let other = begin("198.51.100.7", "").await.ok();
    let shown = app.owner.read(&format!("cli-logins/{}", text(&other["url"]).rsplit('/').next().unwrap())).await;
    assert_includes(&shown, json!({ "address": "198.51.100.7", "elsewhere": true }));
    app.advance(5 * MINUTE).await;
    begin("203.0.113.9", "").await.ok();
}

#[tokio::test]
async fn a_terminals_sign_in_lapses_with_the_browsers() {
    let app = TestApp::start().await;
    let person: Person = serde_json::from_value(app.owner.read("me").await["actor"]["person"].take()).unwrap();
    let token = app.inner().people.sign_in(person, vec!["shop-team".into()], 30).await.unwrap();
    app.advance(20 * MINUTE).await;
    let terminal = terminal_of(&app, &Client { token, ..app.anonymous() }).await;
    app.advance(5 * MINUTE).await;
    terminal.read("me").await;
    app.advance(5 * MINUTE).await;
    terminal.get("me").await.assert_problem(401, "Sign in first.");
}

#[tokio::test]
async fn logout_a_browsers_sign_out_and_a_revocation_each_end_it_and_close_its_shell() {
    let app = TestApp::start().await;
    let (id, _) = &app.active_session(json!({})).await;
    let (teammates, second) = (terminal_of(&app, &app.teammate).await, terminal_of(&app, &app.owner).await);
    for way in ["logout", "browser", "revocation"] {
        let browser = app.sign_in("owner", "shop-team").await;
        let terminal = terminal_of(&app, &browser).await;
        let mut shell = Terminal::open(&terminal, id).await;
        let revocation = json!({ "person": "https://id.example.test#owner", "reason": "Left" });
        match way {
            "logout" => terminal.post("/auth/logout", json!({})).await.ok(),
            "browser" => browser.post("/auth/logout", json!({})).await.ok(),
            _ => app.admin.post("people/revoke", revocation).await.ok(),
        };
        shell.wait_until("its close", |message| message["type"] == "refused" || message["type"] == "ended").await;
        terminal.get("me").await.assert_problem(401, "Sign in first.");
        for other in [&browser, &second] {
            assert_eq!(other.get("me").await.status, if way == "logout" { 200 } else { 401 }, "{way}");
        }
        teammates.read("me").await;
    }
}

#[tokio::test]
async fn the_audit_log_names_the_client_of_each_persons_entry() {
    let app = TestApp::start().await;
    let terminal = terminal_of(&app, &app.owner).await;
    let id = &app.request(&terminal, json!({ "download": true })).await;
    terminal.try_step(id, "approve", json!({})).await.assert_problem(403, "your own request");
    app.teammate.step(id, "approve").await;
    terminal.step(id, "start").await;
    app.shell_of(id).await.put_file("/tmp/file", File::Regular(b"content".to_vec()));
    terminal.read(&format!("sessions/{id}/download?path=/tmp/file")).await;
    let _watching = Terminal::watch(&terminal_of(&app, &app.teammate).await, id).await;
    app.owner.step(id, "end").await;
    app.owner.finalized(id).await;

    let entries = app.owner.audited(id, "").await;
    let (of_people, of_tower): (Vec<_>, Vec<_>) = items(&entries).partition(|entry| !entry["by"].is_null());
    let line = |entry: &&Value| format!("{} {}", text(&entry["action"]), text(&entry["details"]["client"]));
    let expected = [
        "session.requested cli",
        "refused.approve cli",
        "session.approved browser",
        "session.starting cli",
        "download.started cli",
        "download.ended cli",
        "access.watched cli",
        "session.ended browser",
    ];
    assert_eq!(of_people.iter().map(line).collect::<Vec<_>>(), expected);
    assert!(!of_tower.is_empty() && of_tower.iter().all(|entry| entry["details"]["client"].is_null()));
}
