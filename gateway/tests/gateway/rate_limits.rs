//! How callers who have not signed in are counted.

use reqwest::Method;
use serde_json::json;

use crate::support::{Reply, TestApp, assert_contains};

/// Signing out shares its limit with signing in, and needs no identity provider.
async fn call(app: &TestApp, method: Method, path: &str, forwarded_for: &str) -> Reply {
    Reply::to(app.anonymous().request(method, path).header("x-forwarded-for", forwarded_for).json(&json!({}))).await
}

async fn sign_out_from(app: &TestApp, address: &str) -> u16 {
    call(app, Method::POST, "/auth/logout", address).await.status
}

/// Whether the limit is reached within many times its burst.
async fn is_limited(mut call: impl AsyncFnMut(u8) -> u16) -> bool {
    for n in 0..100 {
        if call(n).await == 429 {
            return true;
        }
    }
    false
}

#[tokio::test]
async fn lapsed_tabs_have_a_limit_of_their_own_and_leave_that_of_signing_in() {
    let app = TestApp::start_with(json!({ "limits": { "requests_per_second": 1 } })).await;
    assert!(is_limited(async |_| call(&app, Method::GET, "queue", "").await.status).await);
    for _ in 0..5 {
        assert_eq!(sign_out_from(&app, "").await, 204);
    }
}

#[tokio::test]
async fn behind_a_trusted_proxy_each_address_has_its_own_limit_and_can_name_no_other() {
    let config = json!({ "trusted_proxies": ["127.0.0.0/8"], "limits": { "requests_per_second": 1 } });
    let app = TestApp::start_with(config).await;
    assert!(!is_limited(async |n| sign_out_from(&app, &format!("198.51.100.{n}")).await).await);
    assert!(is_limited(async |n| sign_out_from(&app, &format!("198.51.100.{n}, 203.0.113.9")).await).await);
    assert!(is_limited(async |n| sign_out_from(&app, &format!("2001:db8::{n}")).await).await);
    assert_eq!(sign_out_from(&app, "203.0.113.10").await, 204);
}

#[tokio::test]
async fn the_header_of_any_other_peer_is_ignored() {
    let config = json!({ "trusted_proxies": ["10.0.0.1"], "limits": { "requests_per_second": 1 } });
    let app = TestApp::start_with(config).await;
    assert!(is_limited(async |n| sign_out_from(&app, &format!("198.51.100.{n}")).await).await);
}

#[tokio::test]
async fn a_proxy_that_is_no_address_or_is_every_address_is_refused() {
    let mut app = TestApp::prepare().await;
    for (proxy, problem) in [("ingress", "must be an IP address"), ("0.0.0.0/0", "must not hold every address")] {
        app.configure(json!({ "trusted_proxies": [proxy] }));
        let error = format!("{:#}", app.try_run().await.unwrap_err());
        assert_contains(&error, &format!("trusted_proxies[0]: {problem}"));
    }
}
