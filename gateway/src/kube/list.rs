//! Lists objects a page at a time, so that neither the API server nor the gateway has to build one huge answer.

use std::time::Duration;

use kube::{
    Api, Resource,
    api::{ListParams, ObjectList},
    core::Request,
};
use serde::de::DeserializeOwned;

use super::{Error, call};
use crate::blocking;

pub const PAGE_ITEMS: u32 = 250;
/// A smaller page is parsed in less time than it takes to hand it to another thread.
const SMALL_PAGE_BYTES: usize = 16 * 1024;

pub const SHORTEST_KEPT: Duration = Duration::from_secs(2);
pub const LONGEST_KEPT: Duration = Duration::from_secs(60);
const KEPT_PER_ITEM: Duration = Duration::from_millis(10);

pub trait Listable: Resource + Clone + DeserializeOwned + Send + 'static {}

impl<K: Resource + Clone + DeserializeOwned + Send + 'static> Listable for K {}

/// How long pages share a list. It grows with the list, so that reading a long one costs no more each second.
pub fn kept_for(items: usize) -> Duration {
    KEPT_PER_ITEM.saturating_mul(items.try_into().unwrap_or(u32::MAX)).clamp(SHORTEST_KEPT, LONGEST_KEPT)
}

/// Every object that `params` selects. `action` follows "Tower could not".
pub async fn all<K: Listable>(action: &'static str, api: Api<K>, params: ListParams) -> Result<Vec<K>, Error> {
    Ok(with_version(action, api, params).await?.0)
}

/// The same, and the resource version from which a watch goes on.
pub async fn with_version<K: Listable>(
    action: &'static str,
    api: Api<K>,
    params: ListParams,
) -> Result<(Vec<K>, String), Error> {
    let (mut items, mut params) = (Vec::new(), params.limit(PAGE_ITEMS));
    loop {
        let ObjectList { metadata, items: more, .. } = page(action, &api, &params).await?;
        items.extend(more);
        params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok((items, metadata.resource_version.unwrap_or_default()));
        }
    }
}

/// `Api::list` would parse the answer on the calling thread.
async fn page<K: Listable>(action: &'static str, api: &Api<K>, params: &ListParams) -> Result<ObjectList<K>, Error> {
    let fetch = async {
        let url = Request::new(api.resource_url());
        let request = if K::metadata_api() { url.list_metadata(params) } else { url.list(params) };
        api.clone().into_client().request_text(request.map_err(kube::Error::BuildRequest)?).await
    };
    let text = call(action, fetch).await?;
    let is_small = text.len() < SMALL_PAGE_BYTES;
    let parse = move || serde_json::from_str(&text);
    let parsed = if is_small { parse() } else { blocking::run(parse).await };
    parsed.map_err(|error| Error::Unreachable { action, cause: error.to_string() })
}
