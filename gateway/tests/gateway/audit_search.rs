//! The audit log from its newest entry back, as its page reads it.

use serde_json::json;
use tower_shared::audit::{Draft, Severity};

use crate::support::{DAY, TestApp, column, items};

#[tokio::test]
async fn each_filter_narrows_the_log_which_is_newest_first() {
    let app = TestApp::start().await;
    let asked = app.request(&app.owner, json!({ "reason": r#""severity":"critical" "action":"refused.x""# })).await;
    app.teammate.step(&asked, "deny").await;
    let first_day = app.clock.now().to_string()[..10].to_owned();
    app.advance(DAY).await;
    app.sign_in("Été", "visitors").await.get(&format!("sessions/{asked}")).await;
    app.break_glass().await;

    let (denial, refusal) = (["session.denied", "session.requested"], ["refused.see"]);
    for (query, expected) in [
        (format!("session={asked}"), &[&refusal[..], &denial].concat()[..]),
        (format!("to={first_day}&app=shop&action=session."), &denial),
        ("to=2020-01-01".into(), &[]),
        ("action=refused".into(), &refusal),
        ("severity=critical".into(), &["session.glass_broken"]),
        ("severity=warning&app=shop".into(), &["session.ended", "session.glass_broken", "refused.see"]),
        ("person=%C3%A9t&app=shop".into(), &refusal),
        ("person=MATE%40example&app=shop".into(), &denial[..1]),
        ("app=no'such".into(), &[]),
    ] {
        let page = app.auditor.read(&format!("audit/search?{query}")).await;
        assert_eq!(column(&page["entries"], "action"), expected, "{query}");
        assert!(page["next_cursor"].is_null(), "{query}");
    }
    for (query, message) in
        [("cursor=0", "cursor: must be"), ("to=soon", "to: must be a day"), ("app=%00", "app: must")]
    {
        app.auditor.get(&format!("audit/search?{query}")).await.assert_problem(422, message);
    }
}

#[tokio::test]
async fn its_pages_hold_each_entry_once() {
    let app = TestApp::start().await;
    let mut tx = app.inner().db.write().await.unwrap();
    for number in 0..450 {
        tx.audit(Draft::new(["test.even", "test.odd"][number % 2], Severity::Info, "A test")).await.unwrap();
    }
    tx.commit().await.unwrap();
    let (mut numbers, mut sizes, mut next) = (Vec::new(), Vec::new(), Some(i64::MAX));
    while let Some(cursor) = next {
        let page = app.auditor.read(&format!("audit/search?action=test.odd&cursor={cursor}")).await;
        numbers.extend(items(&page["entries"]).map(|entry| entry["seq"].as_i64().unwrap()));
        sizes.push(items(&page["entries"]).len());
        next = page["next_cursor"].as_i64();
    }
    assert_eq!(sizes, [100, 100, 25]);
    assert!(numbers.windows(2).all(|pair| pair[0] - pair[1] == 2), "{numbers:?}");
}
