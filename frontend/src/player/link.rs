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
    static SPARE: RefCell<Option<Link>> = RefCell::default();
}

pub fn keep_spare() {
    SPARE.set(SPARE.take().or_else(Link::spawn));
}

#[derive(Default)]
struct Ear {
    hear: OnceCell<Box<dyn Fn(Reply, JsValue)>>,
    /// The worker spoke before it had any work, so it has failed.
    missed: Cell<bool>,
}

/// Dropping it ends the worker, and frees the recording.
pub struct Link {
    worker: Worker,
    /// A worker loses what it is sent before it listens. `None` once it does.
    held: Rc<RefCell<Option<Vec<Array>>>>,
    ear: Rc<Ear>,
    _listener: Closure<dyn Fn(MessageEvent)>,
}

impl Link {
    pub fn start(hear: impl Fn(Reply, JsValue) + 'static) -> Option<Self> {
        let link = SPARE.take().filter(|spare| !spare.ear.missed.get()).or_else(Self::spawn)?;
        link.ear.hear.set(Box::new(hear)).ok().map(|()| link)
    }

    fn spawn() -> Option<Self> {
        let script = document().query_selector("meta[name=tower-worker]").ok()??.get_attribute("content")?;
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        let worker = Worker::new_with_options(&script, &options).ok()?;
        let held = Rc::new(RefCell::new(Some(Vec::<Array>::new())));
        let ear = Rc::new(Ear::default());
        let (to, waiting, listening) = (worker.clone(), held.clone(), ear.clone());
        let hear = move |reply, attachment| match listening.hear.get() {
            Some(hear) => hear(reply, attachment),
            None => listening.missed.set(true),
        };
        let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
            if event.type_() == "error" {
                return hear(Reply::Unchecked(STOPPED.into()), JsValue::UNDEFINED);
            }
            let parts: Array = event.data().unchecked_into();
            match serde_json::from_str(&parts.get(0).as_string().unwrap_or_default()) {
                Ok(Reply::Ready) => waiting.take().into_iter().flatten().for_each(|message| post(&to, &message)),
                Ok(reply) => hear(reply, parts.get(1)),
                Err(_) => hear(Reply::Unchecked(STOPPED.into()), JsValue::UNDEFINED),
            }
        });
        worker.set_onmessage(Some(listener.as_ref().unchecked_ref()));
        worker.set_onerror(Some(listener.as_ref().unchecked_ref()));
        Some(Self { worker, held, ear, _listener: listener })
    }

    pub fn send(&self, request: &Request, files: &[File]) {
        let message = Array::of1(&crate::api::json(request).into());
        for file in files {
            message.push(file);
        }
        match &mut *self.held.borrow_mut() {
            Some(held) => held.push(message),
            None => post(&self.worker, &message),
        }
    }
}

impl Drop for Link {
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
