//! `tower init`: what it writes, what it keeps and what it refuses. The lab installs and runs what it writes.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};
use tower_gateway::config::Config;
use tower_shared::tier::Tier;

use crate::stand_ins::Reachability;
use crate::support::{TestApp, assert_contains, merge, tower};

/// Runs it into the folder `out`, with good flags and `changes` to them. Gives its exit code and all that it printed.
async fn init(app: &TestApp, changes: Value) -> (i32, String) {
    fs::write(app.path("secret.txt"), "\u{feff}hush-hush \r\n").unwrap();
    let mut flags = json!({
        "dir": app.path("out"), "url": "https://tower.example.test/", "issuer": "https://id.example.test",
        "client-secret-file": app.path("secret.txt"), "admin-group": "admins", "image": "tower:1",
        "debug-image": format!("debug@sha256:{}", "d".repeat(64)), "bucket": "recordings",
        "store-endpoint": app.bucket.url, "store-access-key": "key", "store-secret-file": app.path("secret.txt"),
        "cluster": ["prod", format!("dev,tier=ground,kubeconfig={}", app.path("dev"))],
    });
    merge(&mut flags, changes);
    let mut args = vec!["init".to_owned()];
    for (flag, values) in flags.as_object().unwrap() {
        for value in values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice) {
            args.push(value.as_str().map_or(format!("--{flag}"), |value| format!("--{flag}={value}")));
        }
    }
    let output = tower(&args.iter().map(String::as_str).collect::<Vec<_>>()).await;
    let printed = output.stdout + &output.stderr;
    assert!(!printed.contains("hush-hush"), "{printed}");
    (output.code.unwrap(), printed)
}

fn files(app: &TestApp) -> BTreeMap<String, String> {
    let entries = fs::read_dir(app.path("out")).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())).collect()
}

#[tokio::test]
async fn the_config_holds_what_was_typed_and_only_the_owner_can_read_the_secrets() {
    let app = TestApp::prepare().await;
    let group = r#"/Ops, "24/7" \ é' # ["#;
    let (code, printed) =
        init(&app, json!({ "admin-group": ["admins", group], "label": "env=example.test/stage" })).await;
    assert_eq!(code, 0, "{printed}");

    let config = Config::load(app.path("out/tower.toml").as_ref()).unwrap();
    assert_eq!(config.roles.admin, ["admins", group]);
    assert_eq!(config.oidc.issuer.as_str(), "https://id.example.test");
    assert_eq!(config.oidc.client_secret.unwrap().expose(), "hush-hush");
    assert_eq!((&*config.labels.app, &*config.labels.env), ("tower-breakglass/app", "example.test/stage"));
    let clusters: Vec<_> = config.clusters.iter().map(|one| (&*one.name, one.tier, one.kubeconfig.is_some())).collect();
    assert_eq!(clusters, [("prod", Tier::Flight, false), ("dev", Tier::Ground, true)]);

    let is_private =
        |name: &String| fs::metadata(app.path(&format!("out/{name}"))).unwrap().permissions().mode() & 0o077 == 0;
    let (private, public): (Vec<_>, Vec<_>) = files(&app).into_keys().partition(is_private);
    assert_eq!(private, ["dev.kubeconfig", "oidc-client-secret", "signing.key", "store-secret-key"]);
    assert_eq!(
        public,
        [".gitignore", "gateway.yaml", "policies-dev.yaml", "policies-prod.yaml", "signing.pub", "tower.toml"]
    );
    for name in private {
        assert_contains(&printed, &format!("--from-file {}", app.path(&format!("out/{name}"))));
    }
}

#[tokio::test]
async fn a_second_run_replaces_nothing_unasked_and_never_the_signing_key() {
    let app = TestApp::prepare().await;
    assert_eq!(init(&app, json!({})).await.0, 0);
    let first = files(&app);
    let (code, printed) = init(&app, json!({})).await;
    assert_eq!((code, printed.matches("unchanged").count(), files(&app)), (0, first.len(), first.clone()));

    let further = json!(["prod,tier=ground", format!("new,kubeconfig={}", app.path("dev"))]);
    let (code, printed) = init(&app, json!({ "cluster": further })).await;
    assert_contains(&printed, "has other versions of tower.toml, policies-prod.yaml. Choose another --dir");
    assert_eq!((code, files(&app)), (1, first.clone()));

    let (code, printed) = init(&app, json!({ "cluster": further, "force": true })).await;
    assert_eq!((code, printed.matches("replaced").count(), printed.matches("created").count()), (0, 2, 2));
    let second = files(&app);
    assert_contains(&second["policies-prod.yaml"], "tier: ground");
    assert!(["signing.key", "signing.pub"].iter().all(|name| second[*name] == first[*name]));

    fs::write(app.path("out/signing.key"), "half a key").unwrap();
    let (code, printed) = init(&app, json!({ "force": true })).await;
    assert_contains(&printed, "signing.key: is not a P-256 key");
    assert_eq!((code, &*files(&app)["signing.key"]), (1, "half a key"));
}

#[tokio::test]
async fn a_role_takes_the_place_of_the_stores_key_and_a_named_user_needs_no_cluster() {
    let app = TestApp::prepare().await;
    app.dev.set(Reachability::Down);
    let changes = json!({
        "store-access-key": null, "store-secret-file": null, "store-endpoint": null, "store-region": "eu-west-1",
        "trusted-proxy": "10.42.0.0/16",
        "store-role": "arn:aws:iam::1:role/tower", "cluster": format!("dev,kubeconfig={},user=oidc:tower", app.path("dev")),
    });
    assert_eq!(init(&app, changes).await.0, 0);
    let Config { store, trusted_proxies, .. } = Config::load(app.path("out/tower.toml").as_ref()).unwrap();
    assert!(trusted_proxies[0].contains([10, 42, 0, 7].into()));
    assert!(store.default_credentials && store.secret_key.is_none() && store.region(|_| None) == "eu-west-1");
    assert_contains(&files(&app)["gateway.yaml"], r#"eks.amazonaws.com/role-arn: "arn:aws:iam::1:role/tower""#);
    assert_contains(&files(&app)["policies-dev.yaml"], r#"user: "oidc:tower""#);
}

#[tokio::test]
async fn a_wrong_flag_is_named_and_nothing_is_written() {
    let app = TestApp::prepare().await;
    app.prod.set(Reachability::Down);
    fs::write(app.path("empty"), "\n").unwrap();
    let kubeconfig = |name: &str, users: Value| {
        let mut config = app.dev.kubeconfig();
        config["users"] = users;
        fs::write(app.path(name), config.to_string()).unwrap();
        json!({ "cluster": format!("dev,kubeconfig={}", app.path(name)) })
    };
    let user = |user: Value| json!({ "name": "tower", "user": user });
    let token = user(json!({ "token": "hush-hush" }));
    for (changes, problem) in [
        (json!({ "url": "https://example.test/tower" }), "'--url <URL>': must have no path"),
        (json!({ "issuer": "id.example.test" }), "'--issuer <URL>': must start with http:// or https://"),
        (json!({ "debug-image": "debug:latest" }), "must be pinned by digest"),
        (json!({ "admin-group": null }), "--admin-group <GROUP>"),
        (json!({ "admin-group": "a\nb" }), "must be one line of text"),
        (json!({ "image": "i".repeat(513) }), "must be 1 to 512 characters"),
        (json!({ "namespace": "Tower" }), "must be 1 to 63 lower-case letters"),
        (json!({ "trusted-proxy": "0.0.0.0/0" }), "must not hold every address"),
        (json!({ "label": "team=a" }), "NAME is one of app, env, owner"),
        (json!({ "label": "app=a b" }), "is not a Kubernetes label key"),
        (json!({ "store-secret-file": null }), "--store-secret-file <FILE>"),
        (json!({ "store-endpoint": null }), "--store-region <REGION>"),
        (json!({ "client-secret-file": app.path("empty") }), "--client-secret-file: "),
        (json!({ "cluster": "../prod" }), "its name: must be"),
        (json!({ "cluster": "prod,tier=sky" }), r#""tier=sky" is none of"#),
        (json!({ "cluster": ["prod", "prod"] }), "--cluster prod: is given twice"),
        (json!({ "cluster": ["prod", "dev"] }), "--cluster dev: needs kubeconfig=FILE"),
        (
            json!({ "cluster": format!("prod,kubeconfig={}", app.path("prod")) }),
            "could not ask the cluster who Tower is",
        ),
        (kubeconfig("broken", json!("hush-hush")), "is not a kubeconfig"),
        (kubeconfig("two", json!([token, token])), "must hold one cluster and one user"),
        (kubeconfig("plugin", json!([user(json!({ "exec": { "command": "absent" } }))])), "uses a plugin"),
        (kubeconfig("file", json!([user(json!({ "tokenFile": "token" }))])), "names the file token"),
    ] {
        let (code, printed) = init(&app, changes).await;
        assert_contains(&printed, problem);
        assert!(code != 0 && !Path::new(&app.path("out")).exists(), "{problem}");
    }
}
