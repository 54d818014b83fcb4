//! Builds the frontend into a folder that the gateway embeds: `index.html`, and `assets/` named by content.

mod program;
mod site;
mod toolchain;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use self::site::Site;
pub use self::toolchain::wasm_cargo;
use crate::process::{npm_install_in, root, run, step};

/// The other sheets build on these, so they come first. The rest follow by name.
const FIRST_STYLES: [&str; 4] = ["tokens.css", "base.css", "controls.css", "surfaces.css"];

/// What `frontend/src/xterm/loader.js` fetches once a page needs a terminal.
const XTERM: [(&str, &str); 4] = [
    ("xterm.js", "@xterm/xterm/lib/xterm.mjs"),
    ("xterm.css", "@xterm/xterm/css/xterm.css"),
    ("xterm-fit.js", "@xterm/addon-fit/lib/addon-fit.mjs"),
    ("xterm-unicode.js", "@xterm/addon-unicode11/lib/addon-unicode11.mjs"),
];

const PLACEHOLDER: &str = "<!-- assets -->";
const HEAD: &str = r#"<link rel="icon" type="image/svg+xml" href="/assets/icon.svg" />
    <link rel="stylesheet" href="/assets/styles.css" />
    <link rel="preload" as="fetch" type="application/wasm" crossorigin href="/assets/app.wasm" />
    <link rel="modulepreload" href="/assets/app-bindings.js" />
    <link rel="modulepreload" href="/assets/screens-loader.js" />
    <link rel="modulepreload" href="/assets/xterm-loader.js" />
    <meta name="tower-worker" content="/assets/worker.js" />
    <script type="module" src="/assets/app.js"></script>"#;

/// Builds the frontend into `TOWER_WEB_DIR`, or else `target/web`. `TOWER_WEB_QUICK=1` skips compression.
pub fn build() -> Result<()> {
    let out = env::var_os("TOWER_WEB_DIR").map_or_else(|| root().join("target/web"), PathBuf::from);
    let quick = env::var_os("TOWER_WEB_QUICK").is_some_and(|value| value == "1");
    let modules = npm_install_in(&root().join("frontend"))?;

    step("Building the frontend");
    let packages = ["-p", "tower-frontend", "-p", "tower-worker"];
    run(wasm_cargo()?.arg("build").args(packages).args(["--target", toolchain::TARGET, "--profile", "web"]))?;

    let mut site = Site::new(out, !quick)?;
    site.add("icon.svg", &read(&root().join("frontend/icon.svg"))?)?;
    site.add("styles.css", styles()?.as_bytes())?;
    for (name, source) in XTERM {
        site.add(name, without_source_map(&read_text(&modules.join(source))?).as_bytes())?;
    }
    site.add_linked("xterm-loader.js", &read_text(&root().join("frontend/src/xterm/loader.js"))?)?;
    program::add_app(&mut site)?;
    program::add_worker(&mut site)?;

    let page = read_text(&root().join("index.html"))?;
    ensure!(page.contains(PLACEHOLDER), "index.html lacks {PLACEHOLDER}");
    site.finish(&page.replace(PLACEHOLDER, HEAD))
}

fn styles() -> Result<String> {
    let folder = root().join("frontend/styles");
    let entries = fs::read_dir(&folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut names: Vec<_> = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.ends_with(".css"));
    names.sort();
    names.sort_by_key(|name| FIRST_STYLES.iter().position(|first| first == name).unwrap_or(usize::MAX));
    names.iter().map(|name| read_text(&folder.join(name))).collect()
}

/// The maps are not shipped, so a browser's tools should not ask for them.
fn without_source_map(source: &str) -> &str {
    source.rsplit_once("//# sourceMappingURL=").map_or(source, |(code, _)| code)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}
