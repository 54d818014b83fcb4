//! Finding past sessions: filters, pages, exports, and an app's releases and activity.

use std::collections::HashMap;

use serde_json::json;
use tower_shared::time::Time;

use crate::support::{Client, MARKUP, TestApp, assert_includes, column, items, merge, text, until_true};

struct History {
    app: TestApp,
    /// The sessions of `shop`, newest first: teammate's that waits, admin's broken glass, and owner's that was denied.
    recent: [String; 3],
    /// 450 sessions of owner's on Ground of another team's app, all in one millisecond, so that only the id orders them.
    old: Vec<String>,
}

async fn history() -> History {
    let app = TestApp::start().await;
    let denied = app.request(&app.owner, json!({ "reason": MARKUP })).await;
    let mut body = app.teammate.step(&denied, "deny").await;
    let glass = app.break_glass().await;
    let waiting = app.request(&app.teammate, json!({})).await;

    let then: Time = "2020-02-29T23:59:59.999Z".parse().unwrap();
    merge(
        &mut body,
        json!({ "id": "OLD-ID", "app": "ledger", "team": "books", "tier": "ground", "requested_at": then }),
    );
    let (body, then) = (body.to_string().replace('\'', "''"), then.millis());
    app.sql(&format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1000 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1449)
         INSERT INTO sessions (id, body, created_at, app, cluster, namespace, tier, requester_key, requester_email,
           requester_name, glass_broken, team, state, version, digest, review_due, in_progress)
         SELECT 'old' || n, REPLACE('{body}', 'OLD-ID', 'old' || n), {then}, 'ledger', cluster, namespace,
           'ground', requester_key, requester_email, requester_name, 0, 'books', state, version, digest, 0, 0
         FROM numbers, sessions WHERE id = '{denied}'"
    ))
    .await;
    History { app, recent: [waiting, glass, denied], old: (1000..1450).rev().map(|n| format!("old{n}")).collect() }
}

async fn find(client: &Client, query: &str) -> Vec<String> {
    column(&client.read(&format!("sessions?{query}")).await["sessions"], "id")
}

#[tokio::test]
async fn each_filter_narrows_the_list_which_is_newest_first() {
    let History { app, recent, old } = history().await;
    let [waiting, glass, denied] = recent.each_ref().map(String::as_str);
    for (query, expected) in [
        ("limit=4", &[waiting, glass, denied, &old[0]][..]),
        ("app=shop", &[waiting, glass, denied]),
        ("app=+shop+&person=&tier=flight", &[waiting, glass, denied]),
        ("app=no'such", &[]),
        ("person=TeamMate", &[waiting]),
        ("person=Admin%40Example.com", &[glass]),
        ("person=%25", &[]),
        ("person=AMMA", &[waiting]),
        ("person=min%40ex", &[glass]),
        ("cluster=prod&limit=4", &[waiting, glass, denied, &old[0]]),
        ("cluster=dev", &[]),
        ("review=due", &[glass]),
        ("review=unreviewed", &[glass]),
        ("review=reviewed", &[]),
        ("tier=ground&limit=2", &[&old[0], &old[1]]),
        ("state=requested", &[waiting]),
        ("state=ended&glass_broken=false&app=shop", &[denied]),
        ("glass_broken=true", &[glass]),
        ("overdue=true", &[]),
        ("overdue=false&tier=flight", &[waiting, glass, denied]),
        ("from=2020-03-01", &[waiting, glass, denied]),
        ("from=2020-02-29&to=2020-02-29&limit=1", &[&old[0]]),
        ("to=2020-02-29T23:59:59.998Z", &[]),
    ] {
        assert_eq!(find(&app.auditor, query).await, expected, "{query}");
    }
}

#[tokio::test]
async fn a_bad_filter_is_refused_by_name() {
    let app = TestApp::start().await;
    for (query, status, message) in [
        ("from=29/02/2020", 422, "from: must be a day such as"),
        ("from=2020-03-02&to=2020-03-01", 422, "to: must not be before from"),
        ("limit=201", 422, "limit: must be 1 to 200"),
        ("cursor=nonsense", 422, "cursor: must be the next_cursor"),
        ("app=a%00b", 422, "app: must be one line"),
        ("command=%7C+%3E", 422, "command: must have a letter or a digit"),
        ("command=a%0Ab", 422, "command: must be one line of at most 320 characters"),
        ("review=soon", 400, "review: unknown variant `soon`"),
        ("tier=orbit", 400, "tier: unknown variant `orbit`"),
        ("ap=shop", 400, "unknown field `ap`"),
    ] {
        app.auditor.get(&format!("sessions?{query}")).await.assert_problem(status, message);
    }
    app.auditor.get("history/export?to=soon").await.assert_problem(422, "to: must be a day");
}

#[tokio::test]
async fn each_person_finds_and_exports_what_they_may_see_and_pages_hold_each_session_once() {
    let History { app, recent, old } = history().await;
    let all = [&recent[..], &old].concat();
    for (client, expected) in [
        (&app.admin, &all[..]),
        (&app.owner, &all),
        (&app.teammate, &recent),
        (&app.reviewer, &recent[1..2]),
        (&app.outsider, &[]),
    ] {
        let (mut found, mut next) = (Vec::new(), Some(String::new()));
        while let Some(cursor) = next {
            let page = client.read(&format!("sessions?limit=151&cursor={cursor}")).await;
            assert_includes(&page, json!({ "total": expected.len(), "total_capped": false }));
            found.extend(column(&page["sessions"], "id"));
            next = page["next_cursor"].as_str().map(String::from);
        }
        assert_eq!(found, expected, "{}", client.name);
        assert_eq!(column(&client.read("history/export?format=json").await, "id"), expected, "{}", client.name);
    }
    assert_eq!(find(&app.teammate, "app=ledger").await, [""; 0]);
}

#[tokio::test]
async fn the_choices_have_apps_that_are_gone_for_those_who_may_see_their_sessions() {
    let History { app, .. } = history().await;
    let (both, prod) = (json!(["ledger", "shop"]), json!(["prod"]));
    for (client, apps, clusters) in [
        (&app.auditor, &both, &prod),
        (&app.owner, &both, &prod),
        (&app.teammate, &json!(["shop"]), &prod),
        (&app.outsider, &json!([]), &json!([])),
    ] {
        assert_eq!(client.read("history/choices").await, json!({ "apps": apps, "clusters": clusters }));
    }
}

#[tokio::test]
async fn the_total_stops_at_a_thousand_unless_all_are_to_be_counted_and_many_names_are_found_like_few() {
    let History { app, .. } = history().await;
    app.sql(
        "CREATE TEMP TABLE copies AS SELECT sessions.* FROM sessions, (VALUES (1), (2)) WHERE app = 'ledger';
         UPDATE copies SET id = 'copy' || rowid, requester_name = 'load-' || (rowid % 20);
         INSERT INTO sessions SELECT * FROM copies",
    )
    .await;
    for (query, total, capped) in
        [("", 1000, true), ("count_all=true", 1353, false), ("person=oad-", 900, false), ("person=oad-19", 45, false)]
    {
        for client in [&app.auditor, &app.owner] {
            let page = client.read(&format!("sessions?{query}")).await;
            assert_eq!([&page["total"], &page["total_capped"]], [&json!(total), &json!(capped)], "{query}");
        }
    }
}

#[tokio::test]
async fn the_approver_is_found_by_a_part_also_in_a_session_that_an_earlier_release_stored() {
    let mut app = TestApp::start().await;
    let (approved, _) = (app.request(&app.owner, json!({})).await, app.request(&app.teammate, json!({})).await);
    app.teammate.step(&approved, "approve").await;
    for (query, found) in [("approver=MATE", 1), ("approver=mate%40example", 1), ("approver=owner", 0)] {
        assert_eq!(find(&app.auditor, query).await, [approved.as_str()][..found], "{query}");
    }
    app.owner.step(&approved, "end").await;
    app.stop().await;
    app.sql("UPDATE sessions SET approver = NULL, approver_key = NULL, review = NULL, recording = NULL").await;
    app.run().await;
    until_true("the columns", async || find(&app.auditor, "approver=mate").await == [approved.as_str()]).await;
}

#[tokio::test]
async fn no_cell_of_the_csv_is_a_formula_the_json_is_exact_and_each_export_is_audited() {
    let History { app, recent, old } = history().await;
    let reply = app.auditor.get("history/export?person=owner").await;
    assert_eq!(reply.headers["content-disposition"], "attachment; filename=\"tower-history.csv\"");
    let table = reply.text.strip_prefix('\u{feff}').expect("a byte order mark");
    assert_eq!(table.matches("\r\n").count(), 452);
    let rows: Vec<HashMap<String, String>> =
        csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(column(&json!(rows), "id"), [&recent[2..], &old].concat());
    let reason = format!("'{}", MARKUP.replace("\n@SUM(1);-2", "\n'@SUM(1);'-2"));
    let first = json!({ "requester_email": "owner@example.com", "end_reason": "denied", "reason": reason });
    assert_includes(&json!(rows[0]), first);

    let exported = app.auditor.read("history/export?format=json&person=owner&app=shop").await;
    assert_includes(&exported, json!([{ "reason": MARKUP }]));
    let details = json!({ "filter": r#"app="shop" format="json" person="owner""# });
    assert_includes(
        items(&app.auditor.read("audit").await["entries"]).next_back().unwrap(),
        json!({ "action": "access.exported", "by": { "name": "auditor" }, "details": details }),
    );
}

#[tokio::test]
async fn an_apps_page_has_its_sessions_by_release_and_its_activity_for_its_owners() {
    let History { app, recent: [waiting, glass, denied], .. } = history().await;
    let page = app.owner.read("apps/shop/releases").await;
    let releases = json!([
        { "version": "1.4.2", "sessions": [{ "id": waiting }, { "id": denied }] },
        { "sessions": [{ "id": glass }] },
    ]);
    assert_includes(&page, json!({ "releases": releases, "more": false }));
    assert!(text(&page["releases"][0]["digest"]).starts_with("sha256:"));

    app.outsider.get(&format!("sessions/{denied}")).await;
    assert_eq!(
        column(&app.owner.read("apps/shop/activity").await["entries"], "summary"),
        [
            "teammate requested access to shop in prod",
            "The session is ready for its review",
            "The session ended: failed to start",
            "admin broke the glass on shop in prod",
            "teammate denied the request",
            "owner requested access to shop in prod",
        ]
    );
    for route in ["releases", "activity"] {
        for client in [&app.outsider, &app.reviewer] {
            let reply = client.get(&format!("apps/shop/{route}")).await;
            reply.assert_problem(403, "Only the app's owners, admins and auditors");
        }
        app.owner.get(&format!("apps/no%00such/{route}")).await.assert_problem(404, "There is no such app.");
    }
}
