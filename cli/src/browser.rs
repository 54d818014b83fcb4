//! Opens one of Tower's pages.

use url::Url;

/// Starts `$BROWSER`, or else the system's browser. The caller has printed the link, for a machine that has none.
pub fn open(page: &Url) {
    drop(match std::env::var("BROWSER").ok().filter(|program| !program.is_empty()) {
        Some(program) => open::with_detached(page.as_str(), program),
        None => open::that_detached(page.as_str()),
    });
}
