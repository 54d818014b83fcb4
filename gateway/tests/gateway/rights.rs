//! Single rights from the config, and the ticket that Flight can require. `roles.rs` has them against every route.

use serde_json::{Value, json};

use crate::support::{Terminal, TestApp, assert_contains, assert_includes, column};

fn rights() -> Value {
    json!({ "rights": [
        { "groups": ["on-call"], "may": ["request", "approve", "break_glass"], "apps": ["*"] },
        { "groups": ["contractors"], "may": ["request"], "apps": ["shop"] },
        { "groups": ["security"], "may": ["review"], "apps": ["ledger", "shop"], "tiers": ["flight"] },
        { "groups": ["ledger-leads"], "may": ["approve", "review"], "apps": ["ledger"] },
        { "groups": ["ground-leads"], "may": ["approve", "review"], "apps": ["shop"], "tiers": ["ground"] },
    ] })
}

#[tokio::test]
async fn a_contractor_requests_and_never_approves_and_on_call_staff_are_told_and_approve() {
    let app = TestApp::start_with(rights()).await;
    let (contractor, on_call) =
        (app.sign_in("contractor", "contractors").await, app.sign_in("on-call", "on-call").await);
    let (owners, own) = (app.request(&app.owner, json!({})).await, app.request(&contractor, json!({})).await);

    let refusal = "Only the app's owners and admins, and groups given that right, can approve or deny a request.";
    contractor.try_step(&owners, "approve", json!({})).await.assert_problem(403, refusal);
    contractor.assert_refused(&own, "approve", json!({}), 403, refusal).await;
    for group in ["ledger-leads", "ground-leads"] {
        let lead = app.sign_in(group, group).await;
        let reply = lead.try_step(&own, "approve", json!({})).await;
        reply.assert_problem(403, "Your right to approve requests does not cover shop on Flight.");
        assert_eq!((lead.notices(&own).await, lead.queue("to_approve").await), (json!([]), vec![]));
    }
    assert_eq!(column(&on_call.notices(&own).await, "kind"), ["approval_needed"]);
    assert_eq!(on_call.queue("to_approve").await, [owners, own.clone()]);
    let waiting = json!({ "state": "requested", "approvers": ["admin", "on-call", "owner", "teammate"] });
    assert_includes(&contractor.session(&own).await, waiting);

    on_call.step(&own, "approve").await;
    contractor.step(&own, "start").await;
    app.shell_of(&own).await;
    let mut watching = Terminal::watch(&on_call, &own).await;
    Terminal::open(&contractor, &own).await.type_text("ls").await;
    watching.wait_for_output("ls").await;
    assert_eq!(column(&contractor.read("sessions").await["sessions"], "id"), [own]);
}

#[tokio::test]
async fn on_call_staff_break_the_glass_and_a_group_of_reviewers_is_told_and_reviews() {
    let app = TestApp::start_with(rights()).await;
    let (on_call, security) = (app.sign_in("on-call", "on-call").await, app.sign_in("security", "security").await);
    let id = app.request(&on_call, json!({ "glass_broken": true, "volume_access": true })).await;
    app.shell_of(&id).await;
    on_call.end(&id).await;

    assert_eq!(column(&security.notices(&id).await, "kind"), ["glass_broken", "review_due"]);
    assert_eq!(security.queue("to_review").await, std::slice::from_ref(&id));
    assert_eq!(column(&security.read("sessions").await["sessions"], "id"), std::slice::from_ref(&id));
    assert_eq!(security.recording(&id).await.1, "$ ");
    let reviewed = security.try_step(&id, "review", json!({ "verdict": "justified", "note": "Fine" })).await.ok();
    assert_eq!(reviewed["review"]["outcome"]["by"]["name"], "security");
    on_call.get("audit").await.assert_problem(403, "Only admins and auditors");
}

#[tokio::test]
async fn a_right_that_the_config_takes_back_stops_a_start() {
    let mut app = TestApp::start_with(rights()).await;
    let contractor = app.sign_in("contractor", "contractors").await;
    let id = app.request(&contractor, json!({})).await;
    app.owner.step(&id, "approve").await;
    app.restart(json!({ "rights": null })).await;
    contractor
        .assert_refused(
            &id,
            "start",
            json!({}),
            403,
            "Only the app's owners and admins, and groups given that right, can request access.",
        )
        .await;
    assert_eq!(app.prod.leftovers(&id), [""; 0]);
}

#[tokio::test]
async fn each_person_is_told_what_they_may_do_and_why() {
    let app = TestApp::start_with(rights()).await;
    let team = json!({ "title": "Team shop-team", "over": ["shop / dev", "shop / prod"] });
    let lacking = ["break the glass", "play sensitive recordings"];
    let owners = json!({ "groups": ["shop-team"], "sources": [team], "lacking": lacking });
    assert_includes(&app.owner.read("me/rights").await, owners);
    let rule = json!({
        "may": ["review sessions", "see sessions and play ordinary recordings"],
        "over": ["ledger on Flight", "shop on Flight"],
        "because": "Tower's config gives these rights to your group security.",
    });
    assert_includes(&app.sign_in("security", "security").await.read("me/rights").await, json!({ "sources": [rule] }));
    assert_includes(&app.outsider.read("me/rights").await, json!({ "groups": ["visitors"], "sources": [] }));
}

const TICKET: &str = "https://issues.example.com/INC-42";

fn flight_ticket() -> Value {
    json!({ "flight_ticket": { "pattern": r"https://issues\.example\.com/INC-[0-9]+", "example": TICKET } })
}

#[tokio::test]
async fn flight_needs_a_ticket_that_matches_the_whole_pattern() {
    let mut app = TestApp::start_with(flight_ticket()).await;
    for (fields, detail) in [
        (json!({}), "ticket: Flight needs one, such as"),
        (json!({ "ticket": "  " }), "ticket: Flight needs one, such as"),
        (json!({ "glass_broken": true }), "ticket: Flight needs one, such as"),
        (json!({ "ticket": format!("https://other.example.com/?{TICKET}") }), "ticket: must be a link like"),
        (json!({ "ticket": format!("{TICKET}x") }), "ticket: must be a link like"),
    ] {
        app.try_request(&app.admin, fields).await.assert_problem(422, &format!("{detail} {TICKET}"));
    }
    assert_eq!(app.admin.read("sessions").await["sessions"], json!([]));
    assert_eq!(app.owner.read("me").await["flight_ticket"]["example"], TICKET);

    app.request(&app.owner, json!({ "ticket": format!(" {TICKET}7\n") })).await;
    app.request(&app.owner, json!({ "cluster": "dev", "namespace": "shop-dev" })).await;
    app.restart(json!({ "flight_ticket": { "except_glass_broken": true } })).await;
    app.request(&app.admin, json!({ "glass_broken": true })).await;
    app.try_request(&app.admin, json!({})).await.assert_problem(422, "ticket: Flight needs one");
}

#[tokio::test]
async fn a_mistake_in_rights_owners_or_the_ticket_stops_the_gateway_and_is_named() {
    let mut app = TestApp::prepare().await;
    let rule = |may: &str, apps: Value| json!({ "rights": [{ "groups": ["a"], "may": [may], "apps": apps }] });
    let ticket = |pattern: &str, example: &str| json!({ "flight_ticket": { "pattern": pattern, "example": example } });
    for (changes, message) in [
        (rule("exec", json!(["*"])), "rights[0].may[0]: unknown variant `exec`"),
        (rule("request", json!(["shop-*"])), "rights[0].apps: `shop-*` is not an app's name"),
        (json!({ "rights": [{ "groups": ["a"], "may": ["request"] }] }), "rights[0]: missing field `apps`"),
        (
            json!({ "apps": { "shop": { "owner": "a", "workloads": { "api": [] } } } }),
            "apps.shop.workloads: `api` needs",
        ),
        (ticket("a)|(.*", TICKET), "flight_ticket: `pattern` is not a regular expression"),
        (ticket("INC-[0-9]+", "INC-1"), "flight_ticket: `example` must be an http or https link"),
        (ticket("INC-[0-9]+", TICKET), "flight_ticket: `pattern` must match the whole of `example`"),
    ] {
        app.configure(json!({ "rights": null, "apps": null, "flight_ticket": null }));
        app.configure(changes);
        assert_contains(&format!("{:#}", app.try_run().await.unwrap_err()), message);
    }
}
