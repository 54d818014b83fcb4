//! The browser's background thread. It downloads, hashes, indexes and checks one recording, and tells the page what
//! to draw. The page starts a new one for each recording.

mod indexer;
mod page;
mod source;
mod verifier;

use std::cell::RefCell;
use std::rc::Rc;

use tower_shared::playback::message::Request;
use wasm_bindgen_futures::spawn_local;

use self::indexer::Indexer;
use self::verifier::Verifier;

fn main() {
    let indexer = Indexer::start();
    let verifier = Rc::new(RefCell::new(Verifier::default()));
    page::listen(move |request, files| match request {
        Request::Fetch { url, bytes } => spawn_local(source::fetch(url, bytes, indexer.clone(), verifier.clone())),
        Request::Open { trust } => spawn_local(source::open(files, trust, indexer.clone(), verifier.clone())),
        Request::Prove { session, proof, trust, now } => verifier.borrow_mut().prove(session, &proof, &trust, now),
        Request::Show { serial, place } => indexer.show(serial, place),
        Request::Search(query) => indexer.search(&query),
        Request::Keystrokes => indexer.keystrokes(),
        Request::Programs { entry, page } => indexer.programs(|playback| playback.programs(entry, page)),
        Request::ProgramsAt(time) => indexer.programs(|playback| playback.programs_at(time)),
        Request::Transcript => indexer.transcript(),
    });
    indexer::warm_up();
}
