//! The config file: what is refused, in which words, and what editors may do to it.

use std::fs;

use serde_json::{Value, json};

use crate::stand_ins::{Channel, WEBHOOK_SECRET};
use crate::support::{TestApp, assert_contains, tower};

/// Why a gateway with these changes to its config does not start. The answer has to begin with the file's name.
async fn refusal(changes: Value) -> String {
    let mut app = TestApp::prepare().await;
    app.configure(changes.clone());
    let Err(error) = app.try_run().await else { panic!("the gateway started with {changes}") };
    let message = format!("{error:#}");
    assert!(message.starts_with(&format!("{}: ", app.path("tower.toml"))), "{message}");
    message
}

#[tokio::test]
async fn a_wrong_config_names_the_file_the_key_and_the_problem() {
    let dev = json!({ "name": "dev", "kubeconfig": "dev" });
    for (changes, problem) in [
        (json!({ "lisen": "127.0.0.1:1" }), "lisen: unknown field `lisen`"),
        (json!({ "public_url": null }), "missing field `public_url`"),
        (
            json!({ "public_url": "https://tower.example.test/tower" }),
            "public_url: must be an http or https address without a path",
        ),
        (json!({ "database": "mysql://db" }), "database: must start with sqlite:// or postgres://"),
        (json!({ "debug": { "image": "debug:latest" } }), "debug.image: must be pinned by digest"),
        (json!({ "times": { "idle": 601 } }), "times.idle: must be 1 to 600 seconds; it may only be shortened"),
        (json!({ "limits": { "open_per_person": 4 } }), "limits.open_per_person: must be 1 to 3"),
        (json!({ "clusters": [{ "name": "dev", "tier": "sky" }] }), "clusters[0].tier: unknown variant `sky`"),
        (json!({ "clusters": [dev, dev] }), "clusters[1].name: `dev` is listed twice"),
        (json!({ "clusters": [{ "name": "dev", "kubeconfig": "absent" }] }), "absent"),
        (
            json!({ "oidc": { "client_secret": { "env": "ABSENT" } } }),
            "oidc.client_secret: the variable ABSENT is not set",
        ),
        (json!({ "store": { "secret_key": { "file": "absent" } } }), "store.secret_key: could not read"),
        (json!({ "evidence": { "signing_key": "no key" } }), "evidence: signing_key"),
    ] {
        assert_contains(&refusal(changes).await, problem);
    }
}

#[tokio::test]
async fn a_channel_that_is_set_up_wrongly_stops_the_start_and_the_error_holds_no_secret() {
    let url = "http://hooks.example.test/";
    for (channel, problem) in [
        (
            json!({ "slack": { "url": "hooks.example.test/hush" } }),
            "notifications: slack: url: must be an http or https address",
        ),
        (
            json!({ "webhook": { "url": url, "secret": "hush" } }),
            "notifications: webhook: secret: must be at least 16 bytes",
        ),
        (json!({ "backstage": { "url": url } }), "notifications.backstage: missing field `token`"),
    ] {
        let message = refusal(json!({ "notifications": channel })).await;
        assert_contains(&message, problem);
        assert!(!message.contains("hush"), "{message}");
    }
}

#[tokio::test]
async fn tower_serve_exits_on_a_syntax_error_gives_its_line_and_never_quotes_it() {
    let app = TestApp::prepare().await;
    let file = app.path("tower.toml");
    fs::write(&file, "[oidc]\nclient_secret = \"hunter2\n").unwrap();
    let output = tower(&["serve", "--config", &file]).await;
    assert_eq!(output.code, Some(1));
    assert_contains(&output.stderr, &format!("tower: {file}: "));
    assert_contains(&output.stderr, "(line 2)");
    assert!(!output.stderr.contains("hunter2"), "{}", output.stderr);
}

#[tokio::test]
async fn a_config_and_its_secrets_work_as_a_windows_editor_saves_them() {
    let mut app = TestApp::prepare().await;
    let webhook = Channel::webhook(&app.clock).await;
    app.configure(
        json!({ "notifications": { "webhook": { "url": webhook.url, "secret": { "file": "secret.txt" } } } }),
    );
    let secret = format!("\u{feff}{WEBHOOK_SECRET} \r\n");
    fs::write(app.path("secret.txt"), secret.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    // The signing key is a string of several lines, in which a space would be part of the key.
    let config = fs::read_to_string(app.path("tower.toml")).unwrap().replace("]\n", "] \n").replace('\n', "\r\n");
    fs::write(app.path("tower.toml"), format!("\u{feff}{config}")).unwrap();

    app.run().await;
    app.sign_in_everyone().await;
    assert_eq!(app.admin.read("me").await["actor"]["admin"], true);
    webhook.accepted(&app.request(&app.owner, json!({})).await, 1).await;
}

fn pinned(name: &str) -> String {
    format!("registry.example.test/{name}@sha256:{}", "e".repeat(64))
}

#[tokio::test]
async fn downloads_are_on_up_to_1_gib_unless_the_config_says_otherwise() {
    let mut app = TestApp::start().await;
    assert_eq!(app.owner.read("me").await["debug"], json!({ "toolboxes": [], "download_bytes": 1 << 30 }));
    app.restart(json!({ "limits": { "download_bytes": 5000 } })).await;
    assert_eq!(app.owner.read("me").await["debug"]["download_bytes"], 5000);
    let id = app.request(&app.owner, json!({ "download": true })).await;
    assert_eq!(app.teammate.session(&id).await["download_limit"], 5000);
    app.owner.step(&id, "end").await;

    app.restart(json!({ "debug": { "download": false } })).await;
    assert_eq!(app.owner.read("me").await["debug"]["download_bytes"], json!(null));
    app.try_request(&app.owner, json!({ "download": true })).await.assert_problem(422, "download: ");
    assert_eq!(app.owner.queue("waiting").await, [""; 0]);
}

#[tokio::test]
async fn turning_downloads_off_also_holds_for_a_session_that_is_running() {
    let mut app = TestApp::start().await;
    let (id, _) = app.active_session(json!({ "download": true })).await;
    app.restart(json!({ "debug": { "download": false } })).await;
    app.owner.get(&format!("sessions/{id}/download?path=/file")).await.assert_problem(403, "off");
    assert_eq!(app.owner.session(&id).await["downloads"], json!([]));
}

#[tokio::test]
async fn a_request_chooses_a_toolbox_of_the_config_and_its_image_runs() {
    let toolbox = json!({ "image": pinned("jvm"), "description": "jcmd and async-profiler" });
    let app = TestApp::start_with(json!({ "debug": { "toolboxes": { "jvm": toolbox } } })).await;
    let offered = json!([{ "name": "jvm", "image": pinned("jvm"), "description": "jcmd and async-profiler" }]);
    assert_eq!(app.owner.read("me").await["debug"]["toolboxes"], offered);
    app.try_request(&app.owner, json!({ "toolbox": "python" })).await.assert_problem(422, "toolbox: ");
    assert_eq!(app.owner.queue("waiting").await, [""; 0]);

    let (id, _) = app.active_session(json!({ "toolbox": "jvm", "mode": "live" })).await;
    assert_eq!(app.prod.get("pods", "api-0").unwrap()["spec"]["ephemeralContainers"][0]["image"], pinned("jvm"));
    app.owner.end(&id).await;
    assert_eq!(app.owner.signed_record(&id).await["toolbox"], "jvm");
}

#[tokio::test]
async fn a_wrong_toolbox_or_download_limit_is_named() {
    let with = |name: &str, toolbox: Value| json!({ "debug": { "toolboxes": { name: toolbox } } });
    for (changes, problem) in [
        (
            with("jvm", json!({ "image": "jvm:latest", "description": "JVM" })),
            "debug.toolboxes.jvm.image: must be pinned",
        ),
        (with("jvm", json!({ "image": pinned("jvm") })), "debug.toolboxes.jvm: missing field `description`"),
        (with("J V M", json!({ "image": pinned("jvm"), "description": "JVM" })), "debug.toolboxes"),
        (json!({ "debug": { "download": "yes" } }), "debug.download: invalid type"),
        (json!({ "limits": { "download_bytes": 0 } }), "limits.download_bytes: "),
    ] {
        assert_contains(&refusal(changes).await, problem);
    }
}
