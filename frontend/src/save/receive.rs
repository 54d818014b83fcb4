//! Receives a whole file, of which only a few megabytes are in memory at a time.

use js_sys::{Array, Date, Math};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, BlobPropertyBag};

use crate::stream::Body;

/// Received pieces go to disk once they are this large together.
const PART_BYTES: u64 = 8 << 20;
const PROGRESS_EVERY_MILLIS: f64 = 100.0;

pub enum SaveError {
    /// Bytes had begun to arrive.
    BrokeOff,
    Failed(String),
}

#[wasm_bindgen]
extern "C" {
    type Cache;
    type Response;

    #[wasm_bindgen(catch, js_namespace = caches, js_name = open)]
    async fn open_cache(name: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, js_namespace = caches, js_name = delete)]
    async fn delete_cache(name: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, method)]
    async fn put(this: &Cache, key: &str, response: Response) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, method, js_name = "match")]
    async fn find(this: &Cache, key: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(constructor)]
    fn new(body: &Blob) -> Response;
    #[wasm_bindgen(catch, method)]
    async fn blob(this: &Response) -> Result<JsValue, JsValue>;
}

/// Gives the whole file or none of it, so that a part is never mistaken for the whole. `progress` gets the bytes so
/// far, and the total if it is known.
pub async fn receive(url: &str, progress: &dyn Fn(u64, Option<u64>)) -> Result<Blob, SaveError> {
    let no_room = |_| SaveError::Failed("The browser has no room for this file.".into());
    let body = Body::get(url).await.map_err(|failure| SaveError::Failed(failure.detail))?;
    let (parts, pieces) = (Array::new(), Array::new());
    let (mut received, mut in_parts, mut reported_at) = (0, 0, 0.0);
    while let Some(piece) = body.next().await.map_err(|_| SaveError::BrokeOff)? {
        received += u64::from(piece.length());
        pieces.push(&piece);
        if received - in_parts >= PART_BYTES {
            let part = Blob::new_with_u8_array_sequence(&pieces).map_err(no_room)?;
            pieces.set_length(0);
            // Without https a page has no cache, and the browser decides when a blob leaves its memory.
            parts.push(&on_disk(&part).await.unwrap_or_else(|_| part.into()));
            in_parts = received;
        }
        if Date::now() - reported_at >= PROGRESS_EVERY_MILLIS {
            reported_at = Date::now();
            progress(received, body.length);
        }
    }
    // Without a type, a browser may add ".txt" to the file's name.
    let options = BlobPropertyBag::new();
    options.set_type("application/octet-stream");
    Blob::new_with_blob_sequence_and_options(&parts.concat(&pieces), &options).map_err(no_room)
}

/// The same bytes, as a blob that is backed by a file.
///
/// The cache is deleted before it is written to. It works for as long as the page holds it, and then the browser
/// removes its file, so no copy of a recording stays behind.
async fn on_disk(part: &Blob) -> Result<JsValue, JsValue> {
    let name = format!("download-{}", (Math::random() * 1e15) as u64);
    let cache: Cache = open_cache(&name).await?.unchecked_into();
    delete_cache(&name).await?;
    cache.put("/part", Response::new(part)).await?;
    cache.find("/part").await?.unchecked_into::<Response>().blob().await
}
