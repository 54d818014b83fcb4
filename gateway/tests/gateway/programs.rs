//! What a session ran: in its cast, its record and the audit log. Also the audit of saves.

use serde_json::{Value, json};
use tower_shared::cast::trace::{Program, Trace, events_in};

use crate::support::{TestApp, assert_contains, assert_includes, items, text, until_true};

fn program(path: &str, argument: &str) -> Trace {
    let args = vec!["innocent".into(), argument.into()];
    Trace::Program(Program { command: Some(1), pid: 9, path: path.into(), args, cut: false })
}

fn trace() -> Vec<Trace> {
    vec![
        Trace::Start { version: 1, untraced: None },
        Trace::Command { id: 1, shell: 7, text: "./script".into(), cut: false },
        program("/usr/bin/psql", "password=hush"),
        program("/usr/bin/psql", "password=hush"),
        program("/bin/rm", "a b"),
        Trace::Omitted { command: Some(1), path: Some("/bin/rm".into()), count: 40 },
        Trace::Omitted { command: Some(1), path: None, count: 7 },
        Trace::Finished { command: 1, status: 0 },
    ]
}

async fn record(app: &TestApp, fields: Value, trace: Vec<Trace>) -> String {
    let (id, shell) = app.active_session(fields).await;
    shell.trace(trace);
    app.owner.end(&id).await;
    id
}

async fn audited(app: &TestApp, id: &str, action: &str) -> Value {
    let log = app.auditor.read("audit").await;
    items(&log["entries"]).filter(|entry| entry["session"] == id && entry["action"] == action).cloned().collect()
}

#[tokio::test]
async fn the_cast_has_the_events_and_the_audit_log_names_the_programs_without_their_arguments() {
    let app = TestApp::start().await;
    let id = record(&app, json!({}), trace()).await;
    let cast = app.owner.get(&format!("sessions/{id}/recording")).await.text;
    assert_eq!(events_in(cast.as_bytes()).map(|(_, event)| event).collect::<Vec<_>>(), trace());
    assert_eq!(app.owner.signed_record(&id).await["programs_traced"], true);

    let details = json!({ "programs": r#"{"psql":2,"rm":41}"#, "runs": "50", "unnamed": "7", "commands": "1" });
    let expected = json!([{ "severity": "info", "summary": "The session ran 50 programs", "details": details }]);
    assert_includes(&audited(&app, &id, "programs.ran").await, expected);
    assert!(!app.auditor.get("audit").await.text.contains("hush"));
    let programs = app.teammate.read(&format!("sessions/{id}/programs")).await;
    assert_eq!(programs, json!({ "commands": 1, "runs": { "psql": 2, "rm": 41 }, "unnamed": 7 }));
}

#[tokio::test]
async fn arguments_are_audited_when_the_operator_asks_but_never_those_of_a_sensitive_recording() {
    let app = TestApp::start_with(json!({ "audit": { "program_arguments": true } })).await;
    let sensitive = record(&app, json!({ "volume_access": true }), trace()).await;
    assert!(!app.auditor.get("audit").await.text.contains("hush"));
    // An auditor may see this session and not play it.
    for route in ["", "/timeline", "/proof"] {
        let reply = app.auditor.get(&format!("sessions/{sensitive}{route}")).await;
        assert!(reply.status == 200 && !reply.text.contains("psql"), "{route}: {}", reply.text);
    }

    let id = record(&app, json!({}), trace()).await;
    let lines = [("psql password=hush", "2"), ("rm 'a b'", "1")];
    let lines = lines.map(|(line, runs)| json!({ "details": { "line": line, "runs": runs, "cut": "false" } }));
    assert_includes(&audited(&app, &id, "programs.arguments").await, json!(lines));
}

#[tokio::test]
async fn a_seal_that_breaks_off_after_the_signature_audits_the_programs_once() {
    let app = TestApp::start().await;
    let (id, shell) = app.active_session(json!({})).await;
    shell.trace(trace());
    app.refuse_inserts("evidence").await;
    app.owner.step(&id, "end").await;
    until_true("the cast", async || !app.bucket.calls("session.cast").is_empty()).await;
    app.refuse_inserts("audit").await;
    app.allow_inserts("evidence").await;
    until_true("a second attempt", async || app.bucket.calls("record.json").len() >= 3).await;
    app.allow_inserts("audit").await;
    app.owner.finalized(&id).await;
    assert_includes(&audited(&app, &id, "programs.ran").await, json!([{ "details": { "runs": "50" } }]));
}

#[tokio::test]
async fn the_programs_of_an_incomplete_recording_do_not_pass_for_all_that_ran() {
    let app = TestApp::start().await;
    let (id, shell) = app.active_session(json!({})).await;
    shell.trace(trace());
    shell.print_after_gap("more");
    app.owner.finalized(&id).await;
    let expected = json!([{ "severity": "warning", "details": { "traced": "true", "complete": "false" } }]);
    assert_includes(&audited(&app, &id, "programs.ran").await, expected);
}

#[tokio::test]
async fn a_recording_that_lost_its_trace_does_not_blame_the_debug_image() {
    let app = TestApp::start().await;
    let (id, shell) = app.active_session(json!({})).await;
    shell.kill();
    let recording = app.owner.finalized(&id).await["recording"].take();
    assert_includes(&recording, json!({ "complete": false, "programs_traced": false }));
    assert_contains(text(&recording["not_traced"]), "the recording is incomplete");
}

#[tokio::test]
async fn a_record_says_why_programs_were_not_traced() {
    let app = TestApp::start().await;
    let refused = Trace::Start { version: 1, untraced: Some("the filter was refused".into()) };
    for (trace, why) in [(vec![refused], "the filter was refused"), (vec![], "the debug image")] {
        let id = record(&app, json!({}), trace).await;
        for said in [app.owner.signed_record(&id).await, app.owner.session(&id).await["recording"].take()] {
            assert_eq!(said["programs_traced"], false);
            assert_contains(text(&said["not_traced"]), why);
        }
        let expected = json!([{ "severity": "warning", "details": { "traced": "false" } }]);
        assert_includes(&audited(&app, &id, "programs.ran").await, expected);
    }
}

#[tokio::test]
async fn saving_a_cast_or_a_transcript_is_a_download_and_fails_unless_it_is_audited() {
    let app = TestApp::start().await;
    let id = record(&app, json!({}), trace()).await;
    let (cast, transcript) = (format!("sessions/{id}/recording?save=true"), format!("sessions/{id}/transcript"));
    app.refuse_inserts("audit").await;
    assert_eq!(app.owner.get(&cast).await.status, 503);
    assert_eq!(app.owner.post(&transcript, json!({})).await.status, 503);
    app.allow_inserts("audit").await;
    app.owner.get(&format!("sessions/{id}/recording?save=yes")).await.assert_problem(400, "save");

    assert_contains(&app.owner.get(&cast).await.text, "psql");
    assert_eq!(app.teammate.post(&transcript, json!({})).await.status, 204);
    let expected = json!([
        { "action": "access.downloaded", "summary": "owner downloaded the cast", "details": { "file": "cast" } },
        { "action": "access.downloaded", "summary": "teammate downloaded the transcript" },
    ]);
    assert_includes(&app.owner.audited(&id, "access.").await, expected);
}
