//! Saving a file.

use gloo_timers::callback::Timeout;
use leptos::prelude::document;
use wasm_bindgen::JsCast;
use web_sys::{Blob, HtmlAnchorElement, Url};

/// Some browsers read the blob's URL only after the click has returned.
const REVOKE_AFTER_MILLIS: u32 = 10_000;

/// Hands a blob to the browser's downloads.
pub fn save(blob: &Blob, name: &str) {
    let (Ok(url), Ok(anchor)) = (Url::create_object_url_with_blob(blob), document().create_element("a")) else {
        return;
    };
    let anchor: HtmlAnchorElement = anchor.unchecked_into();
    anchor.set_href(&url);
    anchor.set_download(name);
    anchor.click();
    Timeout::new(REVOKE_AFTER_MILLIS, move || drop(Url::revoke_object_url(&url))).forget();
}
