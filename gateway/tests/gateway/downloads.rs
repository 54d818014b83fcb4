//! Taking a file out of a session.

use reqwest::{Method, Response};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tower_shared::wire::DownloadError;

use crate::stand_ins::{DOWNLOAD_CHUNK, File, Supervisor};
use crate::support::{Reply, Terminal, TestApp, assert_contains, assert_includes, column, text, until_true};

const PIPED: &[u8] = &[b'p'; DOWNLOAD_CHUNK];

fn route(id: &str, path: &str) -> String {
    format!("sessions/{id}/download?path={}", url::form_urlencoded::byte_serialize(path.as_bytes()).collect::<String>())
}

/// Ends the session, and asserts that its one download is the same on the session, in the signed record and in the log.
async fn assert_recorded(app: &TestApp, id: &str, path: &str, content: &[u8], complete: bool) -> Value {
    app.owner.try_step(id, "end", json!({})).await;
    let mut session = app.owner.finalized(id).await;
    let sha256 = hex::encode(Sha256::digest(content));
    let download = json!([{ "path": path, "bytes": content.len(), "sha256": sha256, "complete": complete }]);
    assert_includes(&session["downloads"], download.clone());
    assert_includes(&app.owner.signed_record(id).await["downloads"], download);
    assert_includes(
        &app.auditor.audited(id, "download.").await,
        json!([
            { "by": { "name": "owner" }, "details": { "path": path } },
            { "details": { "path": path, "bytes": content.len().to_string(), "sha256": sha256 } },
        ]),
    );
    session["downloads"][0].take()
}

/// A download from a pipe that has given [`PIPED`] and is still open.
async fn download_under_way(app: &TestApp) -> (String, Supervisor, Response) {
    let (id, supervisor) = app.active_session(json!({ "download": true })).await;
    // The gateway keeps the latest piece back, so that a file's end leaves only after its hash is recorded.
    supervisor.put_file("/tmp/pipe", File::Pipe([PIPED, b"kept back"].concat()));
    let mut response = app.owner.request(Method::GET, &route(&id, "/tmp/pipe")).send().await.unwrap();
    assert_eq!((response.status().as_u16(), response.content_length()), (200, None));
    let mut received = Vec::new();
    while received.len() < PIPED.len() {
        received.extend(response.chunk().await.unwrap().unwrap());
    }
    assert!(received == PIPED);
    (id, supervisor, response)
}

#[tokio::test]
async fn a_file_arrives_whole_its_hash_is_recorded_and_its_bytes_are_not() {
    let app = TestApp::start().await;
    let (id, supervisor) = &app.active_session(json!({ "download": true })).await;
    // Several times the window of bytes that may be on their way.
    let content: String = (0..200_000).map(|line| format!("heap object {line}\n")).collect();
    let path = "/tmp/heap \"é\"; filename=other.html";
    supervisor.put_file(path, File::Regular(content.clone().into()));

    let reply = app.owner.get(&route(id, path)).await;
    assert_eq!(reply.status, 200, "{}", reply.text);
    assert!(reply.text == content, "the file has changed");
    assert_eq!(reply.headers["content-length"], content.len().to_string());
    assert_eq!(reply.headers["content-type"], "application/octet-stream");
    let disposition = reply.headers["content-disposition"].to_str().unwrap();
    assert!(
        disposition.starts_with("attachment; filename=\"heap______filename_other.html\"; filename*="),
        "{disposition}"
    );

    assert_eq!(assert_recorded(&app, id, path, content.as_bytes(), true).await["problem"], json!(null));
    assert!(!app.bucket.holds("heap object"));
}

#[tokio::test]
async fn a_path_that_cannot_be_sent_gets_its_reason_and_the_session_goes_on() {
    let app = TestApp::start_with(json!({ "limits": { "download_bytes": 1000 } })).await;
    let (id, supervisor) = &app.active_session(json!({ "download": true })).await;
    supervisor.put_file("/etc", File::Refused(DownloadError::Folder));
    supervisor.put_file("/etc/shadow", File::Refused(DownloadError::Unreadable { errno: 13 }));
    supervisor.put_file("/dev/zero", File::Refused(DownloadError::Endless));
    supervisor.put_file("/large", File::Regular(vec![b'x'; 1001]));
    supervisor.put_file("/fits", File::Regular(vec![b'x'; 1000]));
    for (path, status, detail) in [
        ("/absent", 404, "There is no such file"),
        ("/etc", 422, "That is a folder."),
        ("/etc/shadow", 403, "Permission denied"),
        ("/dev/zero", 422, "no end"),
        ("/large", 413, "larger than the limit of 1000 bytes"),
        ("", 422, "path: "),
        ("/a\0b", 422, "path: "),
        ("/a\r\nx-header: 1", 422, "path: must not hold the control character U+000D"),
        (&"/x".repeat(3000), 422, "path: "),
    ] {
        app.owner.get(&route(id, path)).await.assert_problem(status, detail);
    }
    let asked_for =
        ["/absent", "/etc", "/etc/shadow", "/dev/zero", "/large"].map(|path| json!({ "details": { "path": path } }));
    assert_includes(&app.auditor.audited(id, "refused.download").await, json!(asked_for));
    assert_eq!(app.owner.session(id).await["downloads"], json!([]));
    assert_eq!(app.owner.get(&route(id, "/fits")).await.text.len(), 1000);
    Terminal::open(&app.owner, id).await.type_text("still there").await;
}

#[tokio::test]
async fn it_needs_the_option_the_requester_and_an_audit_entry() {
    let app = TestApp::start().await;
    let (without, _) = &app.active_session(json!({})).await;
    let (id, supervisor) = &app.active_session(json!({ "download": true })).await;
    supervisor.put_file("/file", File::Regular("content".into()));
    app.owner.get(&route(without, "/file")).await.assert_problem(403, "download");
    for client in [&app.teammate, &app.admin] {
        client.get(&route(id, "/file")).await.assert_problem(403, "Only the requester");
    }
    let from_another_site = app.owner.request(Method::GET, &route(id, "/file")).header("sec-fetch-site", "cross-site");
    Reply::to(from_another_site).await.assert_problem(403, "Start the download from the session's own page.");
    assert_eq!(Reply::to(app.owner.request(Method::HEAD, &route(id, "/file"))).await.status, 405);
    app.refuse_inserts("audit").await;
    app.owner.get(&route(id, "/file")).await.assert_problem(503, "Tower's database failed");
    app.allow_inserts("audit").await;

    for (id, refusals) in [(without, 1), (id, 2)] {
        assert_eq!(column(&app.auditor.audited(id, "refused.").await, "action"), vec!["refused.download"; refusals]);
        assert_eq!(app.owner.session(id).await["downloads"], json!([]));
    }
}

#[tokio::test]
async fn an_old_debug_image_is_named_as_the_reason_and_the_session_goes_on() {
    let app = TestApp::start().await;
    app.prod.use_old_debug_image();
    let (id, _) = &app.active_session(json!({ "download": true })).await;
    app.owner.get(&route(id, "/file")).await.assert_problem(409, "debug image is too old for downloads");
    Terminal::open(&app.owner, id).await.type_text("still there").await;
    assert_eq!(app.owner.end(id).await["recording"]["complete"], true);
}

#[tokio::test]
async fn one_runs_at_a_time_beside_the_terminal_and_a_failure_breaks_the_response_off() {
    let app = TestApp::start().await;
    let (id, supervisor, mut response) = download_under_way(&app).await;
    app.owner.get(&route(&id, "/tmp/pipe")).await.assert_problem(409, "under way");
    Terminal::open(&app.owner, &id).await.type_text("meanwhile").await;

    supervisor.fail_download(DownloadError::Interrupted);
    assert!(response.chunk().await.is_err(), "a part must not pass for the whole");
    let download = assert_recorded(&app, &id, "/tmp/pipe", PIPED, false).await;
    assert_contains(text(&download["problem"]), "interrupted");
}

#[tokio::test]
async fn one_that_is_moving_starts_the_idle_time_again() {
    let app = TestApp::start_with(json!({ "times": { "idle": 100 } })).await;
    let (id, supervisor) = app.active_session(json!({ "download": true })).await;
    supervisor.put_file("/tmp/pipe", File::Pipe([PIPED, PIPED].concat()));
    let mut terminal = Terminal::open(&app.owner, &id).await;
    app.advance(90).await;
    terminal.wait_until("the idle warning", |message| message["idle_ends_at"].is_string()).await;
    let _download = app.owner.request(Method::GET, &route(&id, "/tmp/pipe")).send().await.unwrap();
    terminal.wait_until("no warning", |message| message["type"] == "status" && message["idle_ends_at"].is_null()).await;
}

#[tokio::test]
async fn one_that_the_browser_abandons_is_stopped_and_recorded() {
    let app = TestApp::start().await;
    let (id, supervisor, response) = download_under_way(&app).await;
    drop(response);
    until_true("the download to stop", async || !supervisor.is_downloading()).await;
    assert_recorded(&app, &id, "/tmp/pipe", PIPED, false).await;
}

#[tokio::test]
async fn one_that_the_sessions_end_cuts_off_is_in_the_signed_record() {
    let app = TestApp::start().await;
    let (id, _, mut response) = download_under_way(&app).await;
    app.teammate.step(&id, "end").await;
    assert!(response.chunk().await.is_err(), "a part must not pass for the whole");
    assert_recorded(&app, &id, "/tmp/pipe", PIPED, false).await;
}

#[tokio::test]
async fn one_that_a_crash_cuts_off_is_closed_by_the_next_gateway() {
    let mut app = TestApp::start().await;
    let (id, supervisor, _response) = download_under_way(&app).await;
    app.crash().await;
    app.run().await;
    supervisor.put_file("/file", File::Regular("content".into()));
    Terminal::open(&app.owner, &id).await.type_text("linked again").await;
    assert_eq!(app.owner.get(&route(&id, "/file")).await.text, "content");

    app.owner.end(&id).await;
    let downloads = json!([{ "path": "/tmp/pipe", "complete": false }, { "path": "/file", "complete": true }]);
    assert_includes(&app.owner.signed_record(&id).await["downloads"], downloads);
    assert_eq!(column(&app.auditor.audited(&id, "download.").await, "action").len(), 4);
}

#[tokio::test]
async fn one_that_never_opens_does_not_hold_up_the_sessions_end() {
    let app = TestApp::start().await;
    let (id, supervisor) = &app.active_session(json!({ "download": true, "mode": "live" })).await;
    supervisor.put_file("/mnt/stuck", File::NeverOpens);
    let path = route(id, "/mnt/stuck");
    let (reply, session) = tokio::join!(app.owner.get(&path), async {
        until_true("the download to begin", async || supervisor.is_downloading()).await;
        app.prod.remove("pods", "api-0");
        supervisor.kill();
        app.owner.finalized(id).await
    });
    assert_eq!(reply.status, 409, "{}", reply.text);
    assert_includes(&session, json!({ "end_reason": "pod_gone", "downloads": [] }));
}
