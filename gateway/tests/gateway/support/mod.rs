//! What the tests share: a gateway with its stand-ins, people who call it, and ways to wait and to compare.

mod app;
mod client;
mod gateway;
mod tab;
mod terminal;

use std::time::{Duration, Instant};

use serde_json::Value;

pub use self::app::TestApp;
pub use self::client::{Client, Reply};
pub use self::gateway::{tower, tower_command};
pub use self::tab::Tab;
pub use self::terminal::Terminal;

/// Text that a spreadsheet, a browser or Slack would act on.
pub const MARKUP: &str =
    "=HYPERLINK(\"http://example.com\") <script>alert(1)</script> <!channel> <@U1> *bold* &amp; é\n@SUM(1);-2";

pub const MINUTE: u64 = 60;
pub const HOUR: u64 = 60 * MINUTE;
pub const DAY: u64 = 24 * HOUR;

/// How long anything may take before its test fails. It is far more than a loaded machine needs.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Asks until the answer is `Ok`. An `Err` says what is still awaited.
pub async fn until<T>(mut ask: impl AsyncFnMut() -> Result<T, String>) -> T {
    let began = Instant::now();
    loop {
        match ask().await {
            Ok(found) => return found,
            Err(awaited) => assert!(began.elapsed() < TIMEOUT, "timed out waiting for {awaited}"),
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// Waits until `condition` holds.
pub async fn until_true(awaited: &str, mut condition: impl AsyncFnMut() -> bool) {
    until(async || condition().await.then_some(()).ok_or_else(|| awaited.to_owned())).await;
}

/// Whether `actual` has all that `expected` has. An object may have more keys; an array must be as long.
pub fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            expected.iter().all(|(key, value)| actual.get(key).is_some_and(|own| includes(own, value)))
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(own, value)| includes(own, value))
        }
        _ => actual == expected,
    }
}

#[track_caller]
pub fn assert_includes(actual: &Value, expected: Value) {
    assert!(includes(actual, &expected), "expected {expected:#}\nin {actual:#}");
}

#[track_caller]
pub fn assert_contains(actual: &str, expected: &str) {
    assert!(actual.contains(expected), "expected {expected:?} in {actual:?}");
}

/// Merges objects key by key. Any other value replaces what was there, and null removes it.
pub fn merge(base: &mut Value, changes: Value) {
    let Value::Object(changes) = changes else { return *base = changes };
    if !base.is_object() {
        *base = Value::Object(Default::default());
    }
    for (key, change) in changes {
        match change {
            Value::Null => drop(base.as_object_mut().unwrap().remove(&key)),
            change => merge(&mut base[key], change),
        }
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    let Value::String(text) = value else { panic!("{value} is not a string") };
    text
}

#[track_caller]
pub fn items(value: &Value) -> std::slice::Iter<'_, Value> {
    let Value::Array(items) = value else { panic!("{value} is not an array") };
    items.iter()
}

/// One text field of each item of an array.
#[track_caller]
pub fn column(array: &Value, field: &str) -> Vec<String> {
    items(array).map(|item| text(&item[field]).to_owned()).collect()
}

/// A timestamp of the API, in milliseconds.
#[track_caller]
pub fn millis(timestamp: &Value) -> i64 {
    text(timestamp).parse::<tower_shared::time::Time>().unwrap().millis()
}
