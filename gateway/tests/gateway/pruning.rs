//! Rows that have served their purpose are deleted, and the rest are not.

use serde_json::json;
use tower_gateway::sessions::prune;

use crate::support::{DAY, Terminal, TestApp, column};

#[tokio::test]
async fn a_finished_sessions_lease_and_stream_keys_go_and_a_running_ones_stay() {
    let mut app = TestApp::start().await;
    let (finished, _) = app.active_session(json!({})).await;
    let (running, _) = app.active_session(json!({})).await;
    app.owner.end(&finished).await;
    prune(app.inner()).await;

    for table in ["leases", "streams"] {
        let rows_of = async |id| app.count(&format!("{table} WHERE session_id = '{id}'")).await;
        assert_eq!([rows_of(&finished).await, rows_of(&running).await], [0, 1], "{table}");
    }
    app.restart(json!({})).await;
    Terminal::open(&app.owner, &running).await.type_text("still there").await;
    assert_eq!(app.owner.recording(&finished).await.1, "$ ");
}

#[tokio::test]
async fn a_notice_goes_once_the_inbox_no_longer_shows_it() {
    let app = TestApp::start().await;
    let withdrawn_request = async || {
        let id = app.request(&app.owner, json!({})).await;
        app.owner.step(&id, "end").await;
        let notice = app.teammate.notices(&id).await[0]["id"].take();
        app.teammate.post("inbox/read", json!({ "ids": [notice] })).await.ok();
        (id, notice)
    };
    let (old, old_notice) = withdrawn_request().await;
    app.advance(2 * DAY).await;
    let (recent, _) = withdrawn_request().await;
    app.advance(29 * DAY).await;
    prune(app.inner()).await;

    for rows in ["notices WHERE id", "notice_addresses WHERE notice_id", "notices_read WHERE notice_id"] {
        assert_eq!(app.count(&format!("{rows} = {old_notice}")).await, 0, "{rows}");
    }
    assert_eq!(column(&app.teammate.read("inbox").await["items"], "session"), [recent]);
    assert_eq!(app.teammate.read("inbox").await["unread"], 0);
    assert_eq!(column(&app.owner.audited(&old, "").await, "action"), ["session.requested", "session.ended"]);
}
