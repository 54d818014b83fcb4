//! The browser's background thread. It downloads, hashes, indexes and checks one recording, and tells the page what
//! to draw. The page starts a new one for each recording.

mod page;
mod projector;
mod source;
mod verifier;

use std::cell::RefCell;
use std::rc::Rc;

use tower_shared::playback::message::Request;
use wasm_bindgen_futures::spawn_local;

use self::projector::Projector;
use self::verifier::Verifier;

fn main() {
    let projector = Projector::start();
    let verifier = Rc::new(RefCell::new(Verifier::default()));
    page::listen(move |request, files| match request {
        Request::Fetch { url, bytes } => spawn_local(source::fetch(url, bytes, projector.clone(), verifier.clone())),
        Request::Open { trust } => spawn_local(source::open(files, trust, projector.clone(), verifier.clone())),
        Request::Prove { session, proof, trust, now } => verifier.borrow_mut().prove(session, &proof, &trust, now),
        Request::Show { serial, place } => projector.show(serial, place),
        Request::Search(query) => projector.search(&query),
        Request::Keystrokes => projector.keystrokes(),
        Request::Transcript => projector.transcript(),
    });
}
