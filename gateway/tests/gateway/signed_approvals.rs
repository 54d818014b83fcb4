//! Approving and breaking the glass where approvals are signed. What the cluster enforces is tested in the lab.

use serde_json::{Value, json};
use tower_shared::{
    lifecycle::{ONE_START, TOUCH_SECONDS},
    limits::Times,
    session::Session,
    signing,
    statement::{Statement, fixtures::SoftPasskey},
};

use crate::support::{Client, DAY, MINUTE, TestApp, assert_contains, assert_includes, column, merge, text, tower};

const POLICIES: &str = "validatingadmissionpolicies";
const UNSIGNED: &str = "signature: approvals are signed in this namespace, so this needs a passkey; do it on Tower's \
    page in a browser";

fn passkey(app: &TestApp, name: &str) -> SoftPasskey {
    SoftPasskey::new(name, &app.url)
}

/// Has `prod` list these namespaces, and a passkey for each name and app. Only admin's may break the glass.
fn list(app: &TestApp, namespaces: &[&str], approvers: &[(&str, &str)]) {
    let entry = |&(name, apps): &(&str, &str)| {
        json!({
            "name": name, "account": format!("https://id.example.test#{name}"), "email": format!("{name}@example.com"),
            "credentialId": "AQID", "publicKey": passkey(app, name).passkey.public_key, "origin": app.url,
            "apps": apps, "breakGlass": (name == "admin").to_string(),
        })
    };
    let approvers = approvers.iter().map(entry).collect();
    let variables = [("clusterName", json!("prod")), ("signedNamespaces", json!(namespaces)), ("approvers", approvers)];
    let variables = variables.map(|(name, value)| json!({ "name": name, "expression": value.to_string() }));
    let policy = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy",
        "metadata": { "name": tower_shared::plan::SIGNED_POLICY }, "spec": { "variables": variables },
    });
    app.prod.put(POLICIES, policy);
}

async fn signed_app() -> TestApp {
    let app = TestApp::start().await;
    list(&app, &["shop-prod"], &[("owner", "shop"), ("teammate", "shop"), ("admin", "*")]);
    app
}

/// The statement that the page would make of this session now.
fn statement_of(app: &TestApp, session: Value) -> Statement {
    let session: Session = serde_json::from_value(session).unwrap();
    let start_by = signing::start_by(session.glass_broken, &Times::default(), app.clock.now());
    signing::statement(&session, start_by.plus_seconds(TOUCH_SECONDS)).unwrap()
}

/// A request of owner's that teammate has signed.
async fn approved(app: &TestApp, fields: Value, mut body: Value) -> String {
    let id = app.request(&app.owner, fields).await;
    body["signature"] = json!(passkey(app, "teammate").sign(&statement_of(app, app.owner.session(&id).await)));
    app.teammate.try_step(&id, "approve", body).await.ok();
    id
}

/// Reserves a session for admin, and gives the fields that break the glass with `name`'s signature.
async fn glass(app: &TestApp, name: &str) -> Value {
    // An ordinary request for the same thing has all the other facts.
    let id = app.request(&app.admin, json!({})).await;
    let mut session = app.admin.step(&id, "end").await;
    merge(&mut session, app.admin.post("reservations", TestApp::request_body(json!({ "reason": "" }))).await.ok());
    session["glass_broken"] = json!(true);
    json!({ "glass_broken": true, "signature": passkey(app, name).sign(&statement_of(app, session)) })
}

async fn verify(app: &TestApp, client: &Client, id: &str, key_of: Option<&str>) -> (Option<i32>, String) {
    let tar = client.request(reqwest::Method::GET, &format!("sessions/{id}/evidence")).send().await.unwrap();
    let (file, config) = (app.path("evidence.tar"), app.path("tower.toml"));
    std::fs::write(&file, tar.bytes().await.unwrap()).unwrap();
    let key = key_of.map(|name| format!("--approver-key= \"{}\"", passkey(app, name).passkey.public_key));
    let args = ["verify", &file, "--config", &config, "--allow-unanchored"].into_iter().chain(key.as_deref());
    let output = tower(&args.collect::<Vec<_>>()).await;
    (output.code, output.stdout)
}

#[tokio::test]
async fn a_signed_session_runs_without_logs_and_its_evidence_verifies_against_the_approvers_key() {
    let app = signed_app().await;
    let environment = app.owner.read("environments/prod/shop-prod").await;
    assert_eq!(column(&environment["signing"]["approvers"], "name"), ["owner", "teammate", "admin"]);
    let waiver = json!({ "keep_pod": true, "note": "It holds the only copy" });
    let id = approved(&app, json!({ "mode": "live" }), waiver).await;
    app.owner.step(&id, "start").await;
    app.shell_of(&id).await;
    app.owner.get(&format!("sessions/{id}/logs")).await.assert_problem(403, "no right to logs");
    assert_includes(&app.owner.step(&id, "extend").await, json!({ "extended": true }));
    let ended = app.owner.end(&id).await;
    assert_contains(&ended["exposure"].to_string(), "No log can be read");
    assert!(app.prod.get("pods", "api-0").is_some());
    assert_eq!(app.owner.signed_record(&id).await["signed_approval"], ended["signing"]["signed"]);
    let key = passkey(&app, "teammate").passkey.public_key;
    assert_includes(&app.owner.audited(&id, "session.approved").await, json!([{ "details": { "passkey": key } }]));

    for (key_of, code, words) in [
        (Some("teammate"), 0, "ok      Signed by: the given key"),
        (Some("admin"), 1, "FAILED  Signed by: the approval was signed with none of the given keys"),
        (None, 0, "missing Signed by: only the evidence itself says"),
        (None, 0, "not who signed: give --approver-key."),
    ] {
        let (actual, printed) = verify(&app, &app.owner, &id, key_of).await;
        assert_eq!(actual, Some(code), "{printed}");
        assert_contains(&printed, words);
    }
}

#[tokio::test]
async fn elsewhere_nothing_is_signed_and_a_given_key_fails_the_evidence() {
    let app = TestApp::start().await;
    list(&app, &["ledger-prod"], &[("teammate", "*")]);
    assert_eq!(app.owner.read("environments/prod/shop-prod").await.get("signing"), None);
    let waiting = app.request(&app.owner, json!({})).await;
    let body = json!({ "signature": passkey(&app, "teammate").sign(&tower_shared::statement::fixtures::statement(0)) });
    let refusal = "signature: approvals are not signed in this namespace";
    app.teammate.assert_refused(&waiting, "approve", body, 422, refusal).await;

    let (id, _) = app.active_session(json!({})).await;
    app.owner.end(&id).await;
    assert_eq!(app.owner.signed_record(&id).await.get("signed_approval"), None);
    let (code, printed) = verify(&app, &app.owner, &id, Some("teammate")).await;
    assert_eq!(code, Some(1));
    assert_contains(&printed, "Signed by: the record has no signed approval");
}

#[tokio::test]
async fn a_bad_signature_is_refused_with_its_cause() {
    let app = TestApp::start().await;
    list(&app, &["shop-prod"], &[("owner", "shop"), ("teammate", "shop"), ("admin", "ledger")]);
    let id = app.request(&app.owner, json!({})).await;
    let session = app.owner.session(&id).await;
    assert_eq!(session["approvers"], json!(["teammate"]));
    let (good, key) = (statement_of(&app, session), passkey(&app, "teammate"));
    let changed = |change: fn(&mut Statement)| {
        let mut statement = good.clone();
        change(&mut statement);
        key.sign(&statement)
    };
    let (not_yours, differs) = ("does not list this passkey as yours", "What was signed is not what would run");
    let before = app.owner.session(&id).await;
    for (client, signed, status, words) in [
        (&app.teammate, passkey(&app, "unlisted").sign(&good), 403, not_yours),
        (&app.teammate, passkey(&app, "owner").sign(&good), 403, not_yours),
        (&app.owner, passkey(&app, "owner").sign(&good), 403, "your own request"),
        (&app.admin, passkey(&app, "admin").sign(&good), 403, "not listed for the app shop"),
        (&app.teammate, key.sign_with(&good, |_, flags| flags[32] = 1), 403, "did not verify its user"),
        (&app.teammate, key.sign_with(&good, |client, _| client["origin"] = json!("x")), 403, "on another site"),
        (&app.teammate, changed(|one| one.session = "another".into()), 409, "differs in session"),
        (&app.teammate, changed(|one| one.download = true), 409, "differs in download"),
        (&app.teammate, changed(|one| one.copy.push("label=a=b".into())), 409, differs),
        (&app.teammate, changed(|one| one.start_by += 300), 409, "valid for too long"),
        (&app.teammate, changed(|one| one.start_by -= 800), 409, "too late to start with"),
        (&app.teammate, changed(|one| one.start_by -= 3600), 403, "time to start has passed"),
        (&app.teammate, changed(|one| one.start_by = i64::MAX), 403, "too far ahead"),
    ] {
        client.try_step(&id, "approve", json!({ "signature": signed })).await.assert_problem(status, words);
        assert_eq!(app.owner.session(&id).await, before, "{words}");
    }
    app.teammate.assert_refused(&id, "approve", json!({}), 422, UNSIGNED).await;
    assert_includes(&app.admin.step(&id, "deny").await, json!({ "end_reason": "denied" }));
    assert_eq!(app.prod.writes(), [""; 0]);
}

#[tokio::test]
async fn a_copy_with_another_container_and_a_signed_namespace_on_ground_are_refused() {
    let app = signed_app().await;
    app.try_request(&app.owner, json!({ "hold": false })).await.assert_problem(422, "a copy can't run the app");
    app.try_request(&app.owner, json!({ "process_access": true })).await.assert_problem(422, "needs live mode");
    let policy = json!({ "metadata": { "name": tower_shared::plan::SIGNED_POLICY }, "spec": { "variables": [
        { "name": "clusterName", "expression": "\"dev\"" },
        { "name": "signedNamespaces", "expression": "[\"shop-dev\"]" },
        { "name": "approvers", "expression": "[]" },
    ] } });
    app.dev.put(POLICIES, policy);
    let on_ground = json!({ "cluster": "dev", "namespace": "shop-dev" });
    app.try_request(&app.owner, on_ground).await.assert_problem(409, "it is Ground, where nobody approves");
    assert_eq!((app.count("sessions").await, app.dev.writes().len()), (0, 0));
}

#[tokio::test]
async fn start_is_refused_once_the_list_or_the_pod_has_changed() {
    let app = TestApp::start().await;
    let from_before = app.request(&app.owner, json!({})).await;
    app.teammate.step(&from_before, "approve").await;
    list(&app, &["shop-prod"], &[("teammate", "shop")]);
    let refused = async |id, body, detail| app.owner.assert_refused(id, "start", body, 409, detail).await;
    let since = "Approvals are signed in this namespace now, and this one was not. Request again.";
    refused(&from_before, json!({}), since).await;

    let id = approved(&app, json!({}), json!({})).await;
    let removed = "The passkey that teammate signed with is no longer listed for this. Request again.";
    for approvers in [&[("teammate", "ledger")][..], &[]] {
        list(&app, &["shop-prod"], approvers);
        refused(&id, json!({}), removed).await;
    }
    list(&app, &[], &[("teammate", "shop")]);
    refused(&id, json!({}), "Approvals are no longer signed in this namespace. Request again.").await;
    list(&app, &["shop-prod"], &[("teammate", "shop")]);
    app.prod.remove("pods", "api-0");
    let gone = "The approved pod is gone, and the signature covers no other. Request again.";
    refused(&id, json!({ "pod": "api-1" }), gone).await;
    assert_eq!(app.prod.writes(), [""; 0]);
}

#[tokio::test]
async fn a_failed_start_spends_the_signature_and_an_approval_lapses_with_it() {
    let app = signed_app().await;
    let failed = approved(&app, json!({}), json!({})).await;
    app.prod.fail_image_pulls(true);
    app.owner.step(&failed, "start").await;
    app.owner.finalized(&failed).await;
    app.owner.assert_refused(&failed, "start", json!({}), 409, ONE_START).await;

    let id = app.request(&app.owner, json!({})).await;
    let signed = passkey(&app, "teammate").sign(&statement_of(&app, app.owner.session(&id).await));
    app.advance(8 * MINUTE).await;
    app.teammate.try_step(&id, "approve", json!({ "signature": signed })).await.ok();
    app.advance(4 * MINUTE).await;
    assert_includes(&app.owner.session(&id).await, json!({ "end_reason": "expired" }));
}

#[tokio::test]
async fn the_glass_breaks_once_with_a_signature_over_a_reserved_session() {
    let app = signed_app().await;
    let fields = glass(&app, "admin").await;
    assert_eq!(app.outsider.read("inbox").await["unread"], 0);
    let id = app.request(&app.admin, fields.clone()).await;
    assert_eq!(id, fields["signature"]["statement"]["session"]);
    app.shell_of(&id).await;
    app.try_request(&app.admin, fields).await.assert_problem(409, "was opened already");
    app.admin.end(&id).await;
    assert_eq!(verify(&app, &app.admin, &id, Some("admin")).await.0, Some(0));
}

#[tokio::test]
async fn glass_without_a_good_signature_is_announced_and_touches_nothing() {
    let app = signed_app().await;
    let mut longer = glass(&app, "admin").await;
    longer["minutes"] = json!(60);
    let cases = [
        (json!({ "glass_broken": true }), 422, UNSIGNED),
        (glass(&app, "teammate").await, 403, "does not list this passkey as yours"),
        (longer, 409, "differs in minutes"),
    ];
    for (count, (fields, status, words)) in (1..).zip(cases) {
        app.try_request(&app.admin, fields).await.assert_problem(status, words);
        let attempts = app.admin.read("sessions?glass_broken=true").await["sessions"].take();
        assert_eq!(column(&attempts, "end_reason"), vec!["failed_to_start"; count]);
        assert_eq!(column(&app.outsider.notices(text(&attempts[0]["id"])).await, "kind")[0], "glass_broken");
    }
    assert_eq!(app.prod.writes(), [""; 0]);

    glass(&app, "admin").await;
    assert_eq!(app.count("reservations").await, 1);
    app.advance(DAY).await;
    tower_gateway::sessions::prune(app.inner()).await;
    assert_eq!(app.count("reservations").await, 0);
}

#[tokio::test]
async fn people_see_their_own_passkeys_and_the_doctor_counts_approvers() {
    let app = TestApp::start().await;
    list(&app, &["shop-prod"], &[("teammate", "shop"), ("admin", "ledger")]);
    app.owner.read("apps").await;
    let own = json!({
        "listed": [{ "cluster": "prod", "approver": { "name": "teammate" } }],
        "environments": [{ "namespace": "shop-prod" }],
        "unread": [],
    });
    assert_includes(&app.teammate.read("me/passkeys").await, own);
    assert_eq!(app.owner.read("me/passkeys").await["listed"], json!([]));
    assert_eq!(app.owner.read("trust").await.get("approvers"), None);
    assert_eq!(column(&app.owner.read("trust?approvers=true").await["approvers"], "account").len(), 2);

    let finding = async |check| app.admin.finding("Cluster prod", check).await;
    assert_includes(&finding("Signed approvals").await, json!({ "detail": "Approvals are signed in shop-prod." }));
    assert_includes(&finding("Passkeys").await, json!({ "level": "ok" }));
    assert_contains(text(&finding("Approvers").await["detail"]), "Fewer than two people can sign for shop (one)");
    assert_eq!(app.admin.finding("Cluster dev", "Signed approvals").await, Value::Null);
}
