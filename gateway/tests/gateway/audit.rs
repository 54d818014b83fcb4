//! The audit log: what it holds, how it is exported, and that a change to it is found.

use std::process::Stdio;

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::{
    Client, MARKUP, TestApp, assert_contains, assert_includes, column, items, text, tower, tower_command, until_true,
};

/// A log with six sign-ins, then steps, refusals and broken glass, and the id of its first session.
async fn app_with_entries() -> (TestApp, String) {
    let app = TestApp::start().await;
    let id = app.request(&app.owner, json!({ "reason": MARKUP })).await;
    app.owner.try_step(&id, "approve", json!({})).await;
    app.teammate.try_step(&id, "approve", json!({ "note": "Go ahead" })).await.ok();
    app.owner.step(&id, "end").await;
    app.try_request(&app.outsider, json!({})).await;
    app.break_glass().await;
    (app, id)
}

/// As docs/audit.md tells a reader to work it out: compact JSON with sorted keys, without `hash`.
fn hash_of(entry: &Value) -> String {
    let mut entry = entry.clone();
    entry.as_object_mut().unwrap().remove("hash");
    entry.sort_all_objects();
    hex::encode(Sha256::digest(entry.to_string()))
}

#[tokio::test]
async fn it_holds_each_step_and_each_refusal_in_a_chain() {
    let (app, id) = app_with_entries().await;
    let log = app.auditor.read("audit").await;
    let entries = &log["entries"];
    let outline = items(entries)
        .skip(5)
        .take(7)
        .map(|entry| [&entry["action"], &entry["severity"], &entry["by"]["name"]].map(text));
    assert_eq!(
        outline.collect::<Vec<_>>(),
        [
            ["person.signed_in", "info", "outsider"],
            ["session.requested", "info", "owner"],
            ["refused.approve", "warning", "owner"],
            ["session.approved", "info", "teammate"],
            ["session.ended", "info", "owner"],
            ["refused.request", "warning", "outsider"],
            ["session.glass_broken", "critical", "admin"],
        ]
    );
    assert_includes(
        &entries[6],
        json!({ "session": id, "app": "shop", "note": MARKUP, "details": { "tier": "flight" } }),
    );
    let hashes = column(entries, "hash");
    assert_eq!(column(entries, "previous"), [&["0".repeat(64)], &hashes[..hashes.len() - 1]].concat());
    assert_eq!(items(entries).map(hash_of).collect::<Vec<_>>(), hashes);
    assert_eq!(log["head"], json!({ "seq": hashes.len(), "hash": hashes.last() }));
}

#[tokio::test]
async fn a_reader_that_resumes_by_cursor_misses_nothing_and_gets_nothing_twice() {
    let (app, id) = app_with_entries().await;
    let (mut seen, mut cursor) = (Vec::new(), 0);
    let mut catch_up = async || loop {
        let page = app.auditor.read(&format!("audit?cursor={cursor}&limit=3")).await;
        seen.extend(items(&page["entries"]).cloned());
        cursor = page["next_cursor"].as_u64().unwrap();
        if page["entries"] == json!([]) {
            break;
        }
    };
    let (before, path) = (items(&app.auditor.read("audit").await["entries"]).len(), format!("sessions/{id}"));
    tokio::join!(catch_up(), join_all((0..20).map(|_| app.outsider.get(&path))));
    catch_up().await;

    assert_eq!(seen.len(), before + 20);
    assert_eq!(Value::from(seen), app.auditor.read("audit").await["entries"]);
    let past_the_end = app.auditor.get(&format!("audit?cursor={}", cursor + 1)).await;
    past_the_end.assert_problem(422, &format!("cursor: must be 0 to {cursor}"));
    app.auditor.get("audit?limit=1001").await.assert_problem(422, "limit: must be 1 to 1000");
    app.auditor.get("audit?cursor=first").await.assert_problem(400, "cursor");
}

#[tokio::test]
async fn only_admins_and_auditors_read_it_and_a_timeline_is_for_those_who_see_the_record() {
    let (app, id) = app_with_entries().await;
    for client in [&app.owner, &app.reviewer, &app.outsider] {
        client.get("audit").await.assert_problem(403, "Only admins and auditors can read the audit log.");
    }
    assert_includes(
        items(&app.auditor.read("audit").await["entries"]).next_back().unwrap(),
        json!({ "action": "refused.read_audit_log", "by": { "name": "outsider" } }),
    );
    for client in [&app.reviewer, &app.outsider] {
        client.get(&format!("sessions/{id}/timeline")).await.assert_problem(403, "can see this session");
    }
}

#[tokio::test]
async fn a_flood_of_refusals_pushes_no_step_off_a_timeline() {
    let app = TestApp::start().await;
    let id = app.break_glass().await;
    for _ in 0..101 {
        app.outsider.get(&format!("sessions/{id}")).await;
    }
    let timeline = app.owner.read(&format!("sessions/{id}/timeline")).await;
    let actions = column(&timeline["entries"], "action");
    assert_eq!((&*actions[0], actions.len(), &timeline["shortened"]), ("session.glass_broken", 103, &json!(true)));
}

#[tokio::test]
async fn tower_verify_finds_an_entry_that_was_changed_hidden_or_removed() {
    let (app, _) = app_with_entries().await;
    let (log, config) = (app.auditor.read("audit").await, app.path("tower.toml"));
    let head = format!("{}:{}", log["head"]["seq"], text(&log["head"]["hash"]));
    let assert_verdict = async |code, message: &str| {
        let output = tower(&["verify", "--audit", "--config", &config, "--head", &head]).await;
        assert_contains(&output.stdout, message);
        assert_eq!(output.code, Some(code));
    };
    assert_verdict(0, &format!("whole up to {head}")).await;

    let mut forged = log["entries"][8].clone();
    forged["note"] = "Forged".into();
    forged["hash"] = hash_of(&forged).into();
    app.sql("CREATE TABLE honest AS SELECT * FROM audit").await;
    for (change, message) in [
        ("UPDATE audit SET body = REPLACE(body, 'Go ahead', 'Forged')", "entry 9 was changed"),
        (&format!("UPDATE audit SET body = '{forged}' WHERE seq = 9"), "entry 9 was replaced"),
        ("UPDATE audit SET session_id = NULL WHERE seq = 8", "entry 8 was changed: it is filed under"),
        ("DELETE FROM audit WHERE seq = 2", "entry 2 was removed"),
        ("DELETE FROM audit WHERE seq > 5", "the end of the log was removed: it stops at entry 5"),
    ] {
        app.sql(change).await;
        assert_verdict(1, message).await;
        app.sql("DELETE FROM audit; INSERT INTO audit SELECT * FROM honest").await;
    }
}

#[tokio::test]
async fn tower_verify_checks_an_export_however_it_was_saved() {
    let (app, _) = app_with_entries().await;
    let lines: Vec<_> = items(&app.auditor.read("audit").await["entries"]).map(Value::to_string).collect();
    let (whole, file) = (lines.join("\n"), app.path("audit.jsonl"));
    for (content, code, message) in [
        (whole.clone(), 0, "the chain is whole"),
        (format!("\u{feff}{}\r\n", lines.join("\r\n\r\n")), 0, "the chain is whole"),
        ([&lines[..3], &lines[4..]].concat().join("\n"), 1, "entry 4 was removed"),
        (whole[..whole.len() - 9].into(), 1, &format!("entry {} can't be read", lines.len())),
        ("\n".into(), 1, "holds no entry"),
    ] {
        std::fs::write(&file, content).unwrap();
        let output = tower(&["verify", "--audit-file", &file]).await;
        assert_contains(&(output.stdout + &output.stderr), message);
        assert_eq!(output.code, Some(code));
    }
}

#[tokio::test]
async fn a_step_whose_entry_cannot_be_written_does_not_happen() {
    let app = TestApp::start().await;
    let id = app.request(&app.owner, json!({})).await;
    app.refuse_inserts("audit").await;
    app.teammate.try_step(&id, "approve", json!({})).await.assert_problem(503, "Tower's database failed");
    app.teammate.get("history/export").await.assert_problem(503, "Tower's database failed");
    app.allow_inserts("audit").await;
    assert_eq!(app.owner.session(&id).await["state"], "requested");
    assert_eq!(app.owner.notices(&id).await, json!([]));
}

#[tokio::test]
async fn with_nobody_reading_standard_output_steps_go_on_and_a_late_reader_gets_every_entry() {
    let mut app = TestApp::start().await;
    app.stop().await;
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    app.configure(json!({ "listen": address }));
    let mut serve = tower_command(&["serve", "--config", &app.path("tower.toml")]);
    let mut gateway = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let [owner, auditor] =
        [&app.owner, &app.auditor].map(|one| Client { url: format!("http://{address}"), ..one.clone() });
    until_true("the gateway", async || owner.request(Method::GET, "/readyz").send().await.is_ok()).await;

    // Each round prints more than 2,000 bytes, and a pipe holds 64 KiB.
    for _ in 0..80 {
        let id = app.request(&owner, json!({ "reason": "x".repeat(2000) })).await;
        assert_eq!(owner.step(&id, "end").await["state"], "ended");
    }

    let entries = auditor.read("audit").await["entries"].take();
    let mut lines = BufReader::new(gateway.stdout.take().unwrap()).lines();
    // The sign-ins were before this process.
    for entry in items(&entries).skip(app.everyone().len()) {
        let line = tokio::time::timeout(crate::support::TIMEOUT, lines.next_line()).await.unwrap().unwrap().unwrap();
        assert_eq!(serde_json::from_str::<Value>(&line).unwrap(), *entry);
    }
}
