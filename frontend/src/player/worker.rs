//! The worker, as the page sees it. Each message is an array: its JSON, then any files or blob.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use js_sys::Array;
use leptos::prelude::document;
use tower_shared::playback::message::{Reply, Request};
use wasm_bindgen::prelude::*;
use web_sys::{File, MessageEvent, Worker, WorkerOptions, WorkerType};

pub const STOPPED: &str = "The player's background thread has stopped. Reload the page to try again.";

thread_local! {
    /// Started ahead of need, since a worker's start is a third of the wait for a first frame.
    static SPARE: RefCell<Option<WorkerHandle>> = RefCell::default();
}

pub fn start_spare() {
    SPARE.set(SPARE.take().or_else(WorkerHandle::spawn));
}

#[derive(Default)]
struct ReplyHandler {
    on_reply: OnceCell<Box<dyn Fn(Reply, JsValue)>>,
    /// The worker replied before it had any work, which only an error does.
    failed: Cell<bool>,
}

/// Dropping it ends the worker, and frees the recording.
pub struct WorkerHandle {
    worker: Worker,
    /// Messages that wait until the worker listens, since it would lose them. `None` from then on.
    queued: Rc<RefCell<Option<Vec<Array>>>>,
    handler: Rc<ReplyHandler>,
    _listener: Closure<dyn Fn(MessageEvent)>,
}

impl WorkerHandle {
    pub fn start(on_reply: impl Fn(Reply, JsValue) + 'static) -> Option<Self> {
        let handle = SPARE.take().filter(|spare| !spare.handler.failed.get()).or_else(Self::spawn)?;
        handle.handler.on_reply.set(Box::new(on_reply)).ok().map(|()| handle)
    }

    fn spawn() -> Option<Self> {
        let script = document().query_selector("meta[name=tower-worker]").ok()??.get_attribute("content")?;
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        let worker = Worker::new_with_options(&script, &options).ok()?;
        let queued = Rc::new(RefCell::new(Some(Vec::<Array>::new())));
        let handler = Rc::new(ReplyHandler::default());
        let (to, waiting, listening) = (worker.clone(), queued.clone(), handler.clone());
        let on_reply = move |reply, attachment| match listening.on_reply.get() {
            Some(on_reply) => on_reply(reply, attachment),
            None => listening.failed.set(true),
        };
        let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
            if event.type_() == "error" {
                return on_reply(Reply::Unchecked(STOPPED.into()), JsValue::UNDEFINED);
            }
            let parts: Array = event.data().unchecked_into();
            match serde_json::from_str(&parts.get(0).as_string().unwrap_or_default()) {
                Ok(Reply::Ready) => waiting.take().into_iter().flatten().for_each(|message| post(&to, &message)),
                Ok(reply) => on_reply(reply, parts.get(1)),
                Err(_) => on_reply(Reply::Unchecked(STOPPED.into()), JsValue::UNDEFINED),
            }
        });
        worker.set_onmessage(Some(listener.as_ref().unchecked_ref()));
        worker.set_onerror(Some(listener.as_ref().unchecked_ref()));
        Some(Self { worker, queued, handler, _listener: listener })
    }

    pub fn send(&self, request: &Request, files: &[File]) {
        let message = Array::of1(&crate::api::json(request).into());
        for file in files {
            message.push(file);
        }
        match &mut *self.queued.borrow_mut() {
            Some(queued) => queued.push(message),
            None => post(&self.worker, &message),
        }
    }
}

impl Drop for WorkerHandle {
    fn drop(&mut self) {
        self.worker.set_onmessage(None);
        self.worker.set_onerror(None);
        self.worker.terminate();
    }
}

/// Only what cannot be cloned is refused, and text and files can.
fn post(worker: &Worker, message: &Array) {
    let _ = worker.post_message(message);
}
