//! Messages to and from the page. Each is an array: its JSON, then any files or blob.

use js_sys::{Array, Promise};
use tower_shared::playback::message::{Reply, Request};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DedicatedWorkerGlobalScope, File, MessageChannel, MessageEvent};

pub fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

pub fn listen(handle: impl Fn(Request, Vec<File>) + 'static) {
    let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
        let parts: Array = event.data().unchecked_into();
        if let Ok(request) = serde_json::from_str(&parts.get(0).as_string().unwrap_or_default()) {
            handle(request, parts.iter().skip(1).map(JsCast::unchecked_into).collect());
        }
    });
    scope().set_onmessage(Some(listener.into_js_value().unchecked_ref()));
    send(&Reply::Ready);
}

pub fn send(reply: &Reply) {
    send_with(reply, &JsValue::UNDEFINED);
}

pub fn send_with(reply: &Reply, attachment: &JsValue) {
    // Only what cannot be cloned is refused, and text and blobs can.
    let _ = scope().post_message(&Array::of2(&json(reply).into(), attachment));
}

pub fn json(reply: &Reply) -> String {
    serde_json::to_string(reply).unwrap_or_default()
}

/// Yields, so that the page's messages are handled. A timer would do, but browsers hold each one back by some milliseconds.
pub async fn yield_now() {
    let Ok(channel) = MessageChannel::new() else { return };
    let arrived = Promise::new(&mut |resolve, _| channel.port1().set_onmessage(Some(&resolve)));
    if channel.port2().post_message(&JsValue::NULL).is_ok() {
        let _ = JsFuture::from(arrived).await;
    }
    channel.port1().close();
}

pub async fn sleep(millis: i32) {
    let over = Promise::new(&mut |resolve, _| {
        if scope().set_timeout_with_callback_and_timeout_and_arguments_0(&resolve, millis).is_err() {
            let _ = resolve.call0(&JsValue::NULL);
        }
    });
    let _ = JsFuture::from(over).await;
}
