//! Reads a cast from the gateway or from files, once, into both the hash and the player. So what plays is what was
//! hashed.

use std::cell::RefCell;
use std::rc::Rc;

use js_sys::{Reflect, Uint8Array};
use tower_shared::api::ProblemDetails;
use tower_shared::evidence::archive::Unpacker;
use tower_shared::evidence::{BUNDLE_FILE, Digest, Hasher, MAX_DOCUMENT_BYTES, RECORD_FILE, file_names};
use tower_shared::playback::message::Reply;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, ReadableStream, ReadableStreamDefaultReader, Response};

use crate::indexer::Indexer;
use crate::page;
use crate::verifier::Verifier;

/// Browsers optimise a function only between calls, so hashing is several times slower in large pieces.
const PIECE_BYTES: u32 = 64 << 10;
/// Enough for most first frames, and quick to get through while the code is still cold.
const FIRST_PIECE_BYTES: u32 = 8 << 10;
/// The page is answered this often, which is about once for each frame that it draws.
const PIECES_PER_SLICE: u32 = 32;
/// A download at full speed takes every core of a small machine, so the page gets this long for its first frame.
/// A recording that is smaller than the first piece needs no such wait.
const HEAD_START_MILLIS: i32 = 150;
/// Where a tar file says what it is.
const TAR_MAGIC: (usize, &[u8]) = (257, b"ustar");

const BROKE_OFF: &str = "The download broke off. Reload the page to try again.";
const UNREADABLE: &str = "The browser cannot read this file.";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Download,
    File,
}

pub async fn fetch(url: String, bytes: u64, indexer: Indexer, verifier: Rc<RefCell<Verifier>>) {
    let hashed = async { play(&download(&url).await?, bytes, &indexer, Origin::Download).await };
    match hashed.await {
        Ok(digest) => verifier.borrow_mut().hashed(digest),
        Err(why) => page::send(&Reply::Unchecked(why)),
    }
}

/// Asks until the answer is the cast or a refusal, since the bucket or the gateway may be unreachable for a while.
async fn download(url: &str) -> Result<ReadableStream, String> {
    let mut failures = 0;
    loop {
        let response = JsFuture::from(page::scope().fetch_with_str(url)).await.map(Response::unchecked_from_js);
        let why = match response {
            Ok(response) if response.ok() => {
                if failures > 0 {
                    page::send(&Reply::Recovered);
                }
                return response.body().ok_or_else(|| BROKE_OFF.into());
            }
            Ok(response) if response.status() < 500 && response.status() != 429 => {
                return Err(problem(&response).await);
            }
            Ok(response) => problem(&response).await,
            Err(_) => "Tower can't be reached. Check your connection.".into(),
        };
        page::send(&Reply::Unchecked(format!("{why} This page keeps trying.")));
        page::sleep(1000 << failures.min(3)).await;
        failures += 1;
    }
}

async fn problem(response: &Response) -> String {
    let body = async { JsFuture::from(response.text().ok()?).await.ok()?.as_string() };
    let problem = body.await.and_then(|body| serde_json::from_str::<ProblemDetails>(&body).ok());
    let unknown = || format!("Tower, or a proxy in front of it, answered with HTTP status {}.", response.status());
    problem.map_or_else(unknown, |problem| problem.detail)
}

pub async fn open(files: Vec<File>, trust: String, indexer: Indexer, verifier: Rc<RefCell<Verifier>>) {
    if let Err(why) = open_files(files, &trust, &indexer, &verifier).await {
        page::send(&Reply::Unchecked(why));
    }
}

/// An evidence tar, or its three files, or a cast alone.
async fn open_files(
    mut files: Vec<File>,
    trust: &str,
    indexer: &Indexer,
    verifier: &RefCell<Verifier>,
) -> Result<(), String> {
    files.retain(|file| !file_names::is_clutter(&file.name()));
    match (file_names::in_order(files.clone(), File::name), &files[..]) {
        (_, [file]) if is_tar(file).await? => unpack(file, trust, indexer, verifier).await,
        (_, [cast]) if !file_names::is_document(&cast.name()) => {
            page::send(&Reply::NoEvidence);
            play(&cast.stream(), cast.size() as u64, indexer, Origin::File).await.map(drop)
        }
        (Some([record, bundle, cast]), _) => {
            // One byte too many is enough for the verifier to refuse a document by its size.
            let most = MAX_DOCUMENT_BYTES + 1;
            let (record, bundle) = (start_of(&record, most).await?, start_of(&bundle, most).await?);
            verifier.borrow_mut().open(record, bundle, trust);
            let digest = play(&cast.stream(), cast.size() as u64, indexer, Origin::File).await?;
            verifier.borrow_mut().hashed(digest);
            Ok(())
        }
        _ => {
            Err(format!("Give one evidence file, one recording, or a recording with {RECORD_FILE} and {BUNDLE_FILE}."))
        }
    }
}

async fn is_tar(file: &File) -> Result<bool, String> {
    let (offset, magic) = TAR_MAGIC;
    let start = start_of(file, offset + magic.len()).await?;
    Ok(start.get(offset..) == Some(magic) || file.name().to_ascii_lowercase().ends_with(".tar"))
}

async fn start_of(file: &File, bytes: usize) -> Result<Vec<u8>, String> {
    let start = file.slice_with_f64_and_f64(0.0, bytes as f64).map_err(|_| UNREADABLE)?;
    let buffer = JsFuture::from(start.array_buffer()).await.map_err(|_| UNREADABLE)?;
    Ok(Uint8Array::new(&buffer).to_vec())
}

async fn unpack(file: &File, trust: &str, indexer: &Indexer, verifier: &RefCell<Verifier>) -> Result<(), String> {
    let refusal = |error| format!("This evidence cannot be checked: {error}.");
    let mut unpacker = Unpacker::default();
    indexer.begin(file.size() as u64);
    let mut has_cast = false;
    let mut play = |cast: &[u8]| {
        has_cast = true;
        indexer.push(cast);
    };
    let unpack_piece = |piece: &[u8]| unpacker.push(piece, &mut play).map_err(refusal);
    let read = read(&file.stream(), Origin::File, unpack_piece).await;
    let unpacked = read.and_then(|()| unpacker.finish().map_err(refusal));
    // Or a tar that is refused before its cast would also be called empty.
    if has_cast || unpacked.is_ok() {
        indexer.finish();
    }
    let unpacked = unpacked?;
    verifier.borrow_mut().hashed(unpacked.cast_sha256);
    verifier.borrow_mut().open(unpacked.record, unpacked.bundle, trust);
    Ok(())
}

/// What has arrived plays even if the rest never does.
async fn play(cast: &ReadableStream, bytes: u64, indexer: &Indexer, origin: Origin) -> Result<Digest, String> {
    let mut hasher = Hasher::default();
    indexer.begin(bytes);
    let hash_and_play = |piece: &[u8]| {
        hasher.update(piece);
        indexer.push(piece);
        Ok(())
    };
    let read = read(cast, origin, hash_and_play).await;
    indexer.finish();
    read.map(|()| hasher.finish())
}

async fn read(
    stream: &ReadableStream,
    origin: Origin,
    mut take: impl FnMut(&[u8]) -> Result<(), String>,
) -> Result<(), String> {
    let if_cut = if origin == Origin::Download { BROKE_OFF } else { UNREADABLE };
    let reader: ReadableStreamDefaultReader = stream.get_reader().unchecked_into();
    let mut buffer = vec![0; PIECE_BYTES as usize];
    let mut pieces = 0;
    loop {
        let result = JsFuture::from(reader.read()).await.map_err(|_| if_cut)?;
        let value = Reflect::get(&result, &"value".into()).map_err(|_| if_cut)?;
        let Some(chunk) = value.dyn_ref::<Uint8Array>() else { return Ok(()) };
        let mut start = 0;
        while start < chunk.length() {
            let part = chunk.subarray(start, start + if pieces == 0 { FIRST_PIECE_BYTES } else { PIECE_BYTES });
            start += part.length();
            let piece = &mut buffer[..part.length() as usize];
            part.copy_to(piece);
            take(piece)?;
            if origin == Origin::Download && pieces == 0 && start == FIRST_PIECE_BYTES {
                page::sleep(HEAD_START_MILLIS).await;
            } else if pieces % PIECES_PER_SLICE == 0 {
                page::yield_now().await;
            }
            pieces += 1;
        }
    }
}
