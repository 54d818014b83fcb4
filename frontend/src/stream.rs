//! Responses that are read piece by piece: a log, or a file to save.

use futures::future::{AbortHandle, LocalBoxFuture, abortable};
use gloo_net::http::Request;
use js_sys::{Reflect, Uint8Array};
use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, ReadableStreamDefaultReader};

use crate::api::{self, Failure};

/// The body of a successful `GET`. Dropping it closes the request.
pub struct Body {
    /// From `Content-Length`, where the gateway knows it.
    pub length: Option<u64>,
    reader: Option<ReadableStreamDefaultReader>,
    _request: AbortOnDrop,
}

/// The connection closed before the body's end.
pub struct BrokeOff;

struct AbortOnDrop(AbortController);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Body {
    pub async fn get(path: &str) -> Result<Self, Failure> {
        let request = AbortOnDrop(AbortController::new().map_err(|_| Failure::unreachable())?);
        let response = api::respond(Request::get(path).abort_signal(Some(&request.0.signal())).build()).await?;
        Ok(Self {
            length: response.headers().get("Content-Length").and_then(|length| length.parse().ok()),
            reader: response.body().map(|body| body.get_reader().unchecked_into()),
            _request: request,
        })
    }

    /// The next piece, or `None` at the end. It stays in JavaScript's memory.
    pub async fn next(&self) -> Result<Option<Uint8Array>, BrokeOff> {
        let Some(reader) = &self.reader else { return Ok(None) };
        let result = JsFuture::from(reader.read()).await.map_err(|_| BrokeOff)?;
        Ok(Reflect::get(&result, &"value".into()).map_err(|_| BrokeOff)?.dyn_into().ok())
    }
}

/// Runs one task at a time, and drops it with the view that made this.
#[derive(Clone, Copy)]
pub struct TaskSlot(StoredValue<Option<AbortHandle>>);

impl TaskSlot {
    pub fn new() -> Self {
        let slot = Self(StoredValue::new(None));
        on_cleanup(move || slot.cancel());
        slot
    }

    /// Cancels the task before it.
    pub fn run(self, task: LocalBoxFuture<'static, ()>) {
        self.cancel();
        let (task, handle) = abortable(task);
        self.0.set_value(Some(handle));
        spawn_local(async move { task.await.unwrap_or_default() });
    }

    pub fn cancel(self) {
        self.0.try_with_value(|handle| handle.as_ref().map(AbortHandle::abort));
    }
}
