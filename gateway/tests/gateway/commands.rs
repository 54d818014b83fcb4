//! What sessions ran: listed, searched, and kept from those who may not play them.

use serde_json::{Value, json};
use tower_shared::history::Batcher;
use tower_shared::wire::{Program, Trace};

use crate::support::{Client, TestApp, assert_includes, column, items, text, until_true};

fn command(text: &str) -> Trace {
    Trace::Command { id: 1, shell: 7, text: text.into(), cut: false }
}

fn program(path: &str, args: &[&str]) -> Trace {
    let args = args.iter().map(|&arg| arg.into()).collect();
    Trace::Program(Program { command: Some(1), pid: 9, path: path.into(), args, cut: false })
}

/// A sealed session of owner's, approved by teammate.
async fn recorded(app: &TestApp, fields: Value, events: Vec<Trace>) -> String {
    let (id, supervisor) = app.active_session(fields).await;
    supervisor.trace(events);
    app.owner.end(&id).await;
    id
}

async fn search(client: &Client, command: &str) -> Value {
    let command: String = url::form_urlencoded::byte_serialize(command.as_bytes()).collect();
    client.read(&format!("sessions?command={command}")).await
}

async fn found(client: &Client, command: &str) -> Vec<String> {
    column(&search(client, command).await["sessions"], "id")
}

#[tokio::test]
async fn commands_and_programs_are_listed_and_found_as_text_with_their_moments() {
    let app = TestApp::start().await;
    let events = vec![
        command("echo cHNxbA== | base64 -d | sh"),
        program("/usr/bin/psql", &["innocent", "-c", "DROP TABLE Été"]),
        Trace::Omitted { command: Some(1), path: Some("/bin/flood".into()), count: 99_000 },
        Trace::Finished { command: 1, status: 3 },
        command("terraform plan \0 100%"),
    ];
    let id = recorded(&app, json!({}), events).await;
    let other = recorded(&app, json!({}), vec![command("table drop"), command("psql")]).await;

    let listed = app.auditor.read(&format!("sessions/{id}/commands")).await;
    let events = json!([
        { "type": "command", "line": "echo cHNxbA== | base64 -d | sh" },
        { "type": "program", "line": "/usr/bin/psql -c 'DROP TABLE Été'", "args": ["innocent", "-c", "DROP TABLE Été"] },
        { "type": "omitted", "count": 99_000 },
        { "type": "finished", "status": 3 },
        { "type": "command" },
    ]);
    assert_includes(&listed, json!({ "events": events, "next_cursor": null }));
    let (millis, before) = (&listed["events"][1]["millis"], "/usr/bin/psql -c '");
    let hit = json!({ "millis": millis, "program": true, "before": before, "matched": "DROP TABLE", "after": " Été'" });
    assert_eq!(search(&app.auditor, "drop table").await["hits"], json!({ &id: { "lines": [hit], "more": false } }));

    let (id, other) = (id.as_str(), other.as_str());
    for (text, expected) in [
        ("PSQL", &[other, id][..]),
        ("psq", &[other, id]),
        ("/bin/psql -c \"drop", &[id]),
        ("été", &[id]),
        ("base64   -d | sh", &[id]),
        ("flood", &[id]),
        ("100%", &[id]),
        ("drop psql", &[]),
        ("rm", &[]),
        ("p_ql", &[]),
        ("p%l", &[]),
        ("psql OR flood", &[]),
        ("psql* NEAR(a) & !b:* '\\", &[]),
    ] {
        assert_eq!(found(&app.auditor, text).await, expected, "{text}");
    }
    assert_eq!(column(&app.owner.read("history/export?format=json&command=flood").await, "id"), [id]);
}

#[tokio::test]
async fn a_search_shows_counts_and_pages_only_what_the_caller_may_play() {
    let rights = json!([{ "groups": ["security"], "may": ["play_sensitive"], "apps": ["shop"] }]);
    let app = TestApp::start_with(json!({ "rights": rights })).await;
    let colleague = app.sign_in("colleague", "shop-team").await;
    let secret = || vec![command("echo hunter2")];
    let ordinary = recorded(&app, json!({}), secret()).await;
    let sensitive = recorded(&app, json!({ "volume_access": true }), secret()).await;
    let due = app.request(&app.admin, json!({ "glass_broken": true, "volume_access": true })).await;
    app.shell_of(&due).await.trace(secret());
    app.admin.end(&due).await;
    app.active_session(json!({})).await.1.trace(secret());

    let check = async |client: &Client, expected: &[&String]| {
        assert_eq!(Vec::from_iter(&found(client, "hunter2").await), expected, "{}", client.name);
        let page = client.read("sessions?command=hunter2&limit=1").await;
        let shown = (&page["total"], page["next_cursor"].is_string(), page["hits"].as_object().unwrap().len());
        assert_eq!(shown, (&json!(expected.len()), expected.len() > 1, expected.len().min(1)), "{}", client.name);
        for id in [&ordinary, &sensitive, &due] {
            let status = if expected.contains(&id) { 200 } else { 403 };
            assert_eq!(client.get(&format!("sessions/{id}/commands")).await.status, status, "{}", client.name);
        }
    };
    for client in [&app.admin, &app.owner, &app.teammate, &app.sign_in("security", "security").await] {
        check(client, &[&due, &sensitive, &ordinary]).await;
    }
    check(&colleague, &[&due, &ordinary]).await;
    check(&app.auditor, &[&ordinary]).await;
    check(&app.reviewer, &[&due]).await;
    check(&app.outsider, &[]).await;
    check(&app.sign_in("admin-alias", "shop-team").await, &[&ordinary]).await;

    app.reviewer.try_step(&due, "review", json!({ "verdict": "justified", "note": "Fine" })).await.ok();
    check(&app.reviewer, &[&due]).await;
    check(&colleague, &[&ordinary]).await;

    app.owner.try_step(&ordinary, "restrict", json!({ "reason": "It shows a password" })).await.ok();
    check(&app.teammate, &[&sensitive, &ordinary]).await;
    for client in [&colleague, &app.auditor] {
        check(client, &[]).await;
        assert_eq!(search(client, "hunter2").await, search(client, "hunter3").await);
    }
}

#[tokio::test]
async fn a_common_word_is_searched_under_the_same_rules_as_a_rare_one() {
    let app = TestApp::start().await;
    let ordinary = recorded(&app, json!({}), vec![command("ls -l")]).await;
    let sensitive = recorded(&app, json!({ "volume_access": true }), vec![command("ls secrets")]).await;
    let mut batcher = Batcher::default();
    batcher.push(5, command("ls secrets"));
    let batch = batcher.finish().unwrap();
    for ordinal in 1..=510 {
        app.inner().db.save_command_batch(&sensitive, ordinal, &batch).await.unwrap();
    }
    assert_eq!(found(&app.owner, "ls").await, [sensitive.as_str(), &ordinary]);
    assert_eq!(found(&app.owner, "ls -l").await, [ordinary.as_str()]);
    assert_includes(&app.owner.read("sessions?command=ls&limit=1").await, json!({ "total": 2 }));
    assert_includes(&search(&app.owner, "secrets").await["hits"][&sensitive], json!({ "more": true }));
    assert_includes(&search(&app.auditor, "ls").await, json!({ "sessions": [{ "id": ordinary }], "total": 1 }));
    assert_eq!(search(&app.auditor, "secrets").await, search(&app.auditor, "nothing").await);

    let (mut events, mut next) = (0, Some(0));
    while let Some(cursor) = next {
        let page = app.owner.read(&format!("sessions/{sensitive}/commands?cursor={cursor}")).await;
        (events, next) = (events + items(&page["events"]).len(), page["next_cursor"].as_u64());
    }
    assert_eq!(events, 511);
}

#[tokio::test]
async fn a_right_over_a_thousand_apps_is_searched_like_one_over_a_few() {
    let apps = |last: &str| Vec::from_iter((1..1000).map(|number| format!("app-{number}")).chain([last.to_owned()]));
    let rule = |group: &str, last: &str, tier: &str| json!({ "groups": [group], "may": ["review", "play_sensitive"], "apps": apps(last), "tiers": [tier] });
    let rights = [rule("all", "shop", "flight"), rule("others", "ledger", "flight"), rule("ground", "shop", "ground")];
    let app = TestApp::start_with(json!({ "rights": rights })).await;
    for _ in 0..2 {
        recorded(&app, json!({ "volume_access": true }), vec![command("psql")]).await;
    }
    for (group, total) in [("all", 2), ("others", 0), ("ground", 0)] {
        let client = app.sign_in(group, group).await;
        for query in ["limit=1", "limit=1&command=psql"] {
            assert_eq!(client.read(&format!("sessions?{query}")).await["total"], total, "{group}: {query}");
        }
    }
}

#[tokio::test]
async fn a_seal_that_is_cut_short_and_run_again_indexes_each_command_once() {
    let mut app = TestApp::start().await;
    let (id, supervisor) = app.active_session(json!({})).await;
    let lines: Vec<_> = (0..20).map(|n| format!("step{n} {}", "x".repeat(8000))).collect();
    lines.iter().for_each(|line| supervisor.trace(vec![command(line)]));
    app.refuse_inserts("evidence").await;
    app.owner.step(&id, "end").await;
    until_true("the batches", async || app.count("command_batches").await == 3).await;
    assert_eq!(found(&app.owner, "step19").await, [""; 0]);
    app.owner.get(&format!("sessions/{id}/commands")).await.assert_problem(409, "no sealed recording yet");

    app.crash().await;
    app.allow_inserts("evidence").await;
    app.run().await;
    app.advance(10).await;
    app.owner.finalized(&id).await;
    assert_eq!(column(&app.owner.read(&format!("sessions/{id}/commands")).await["events"], "line"), lines);
    assert_eq!(found(&app.owner, "step19").await, [id.as_str()]);
    assert_eq!(app.count("command_words WHERE command_words MATCH 'step19'").await, 1);
}

#[tokio::test]
async fn each_reading_is_audited_without_the_text_and_none_happens_unaudited() {
    let app = TestApp::start().await;
    let ordinary = recorded(&app, json!({}), vec![command("echo hunter2")]).await;
    let sensitive = recorded(&app, json!({ "volume_access": true }), vec![command("echo hunter2")]).await;
    let routes = ["sessions?command=hunter2".to_owned(), format!("sessions/{ordinary}/commands")];
    for route in routes.iter().map(String::as_str).chain(["history/export?command=hunter2"]) {
        app.teammate.read(route).await;
    }
    let log = app.auditor.read("audit/search?action=access.").await;
    assert!(!log.to_string().contains("hunter2"), "{log:#}");
    let expected = json!([
        { "action": "access.exported", "details": { "filter": r#"command="(not logged)""# } },
        { "action": "access.commands_read", "session": ordinary, "by": { "name": "teammate" } },
        { "action": "access.commands_read", "session": sensitive, "details": { "sensitive": "true" } },
        { "action": "access.searched", "details": { "sessions": format!("{sensitive} {ordinary}") } },
    ]);
    assert_includes(&log["entries"], expected);

    app.refuse_inserts("audit").await;
    for route in &routes {
        app.teammate.get(route).await.assert_problem(503, "database failed");
    }
}

#[tokio::test]
async fn the_requester_or_an_admin_restricts_a_recording_once_with_a_reason() {
    let app = TestApp::start().await;
    let (owner, reason) = (&app.owner, json!({ "reason": "It shows a password" }));
    let waiting = app.request(owner, json!({})).await;
    let no_recording = "This session has not started, so it has no recording.";
    owner.assert_refused(&waiting, "restrict", reason.clone(), 409, no_recording).await;

    let (id, _) = app.active_session(json!({})).await;
    let only = "Only the requester and admins can restrict a recording.";
    for client in [&app.teammate, &app.auditor] {
        client.assert_refused(&id, "restrict", reason.clone(), 403, only).await;
    }
    let why = "reason: say why the recording should be restricted";
    owner.assert_refused(&id, "restrict", json!({ "reason": " " }), 422, why).await;
    owner.try_step(&id, "restrict", json!({ "reason": "x".repeat(2001) })).await.assert_problem(422, "reason: ");

    let restricted = app.admin.try_step(&id, "restrict", reason.clone()).await.ok();
    assert_includes(&restricted["restriction"], json!({ "by": { "name": "admin" }, "reason": reason["reason"] }));
    owner.assert_refused(&id, "restrict", reason.clone(), 409, "This recording is sensitive already.").await;
    owner.end(&id).await;
    for route in ["recording", "evidence", "commands"] {
        app.auditor.get(&format!("sessions/{id}/{route}")).await.assert_problem(403, "This recording is sensitive");
    }
    let entries = app.auditor.audited(&id, "session.restricted").await;
    assert_includes(&entries, json!([{ "severity": "warning", "note": reason["reason"] }]));
    assert_eq!(text(&entries[0]["summary"]), "admin restricted the recording");
}
