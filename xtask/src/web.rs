//! Builds the frontend into a folder that the gateway embeds: `index.html`, and `assets/` named by content.

mod site;
mod toolchain;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

use self::site::{Site, fingerprint};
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
    add_program(&mut site, "app", "tower-frontend")?;
    add_program(&mut site, "worker", "tower-worker")?;

    let page = read_text(&root().join("index.html"))?;
    ensure!(page.contains(PLACEHOLDER), "index.html lacks {PLACEHOLDER}");
    site.finish(&page.replace(PLACEHOLDER, HEAD))
}

/// Adds `<name>.wasm`, its bindings, and `<name>.js`, which starts it: the page's CSP allows no inline script.
fn add_program(site: &mut Site, name: &str, package: &str) -> Result<()> {
    let generated = bindings(name, package)?;
    site.add(&format!("{name}.wasm"), &read(&generated.join(format!("{name}_bg.wasm")))?)?;

    // xterm-js-rs imports its classes by package name. The loader stands in for both packages.
    let mut script = read_text(&generated.join(format!("{name}.js")))?;
    for package in ["'xterm'", "\"xterm\"", "'xterm-addon-fit'", "\"xterm-addon-fit\""] {
        script = script.replace(&format!("from {package}"), "from \"/assets/xterm-loader.js\"");
    }
    site.add_linked(&format!("{name}-bindings.js"), &script)?;

    let start = format!(
        "import start from \"/assets/{name}-bindings.js\";\nawait start({{ module_or_path: \"/assets/{name}.wasm\" }});\n"
    );
    site.add_linked(&format!("{name}.js"), &start)
}

/// Runs wasm-bindgen on a package's module unless it has already, and returns the folder with the result.
fn bindings(name: &str, package: &str) -> Result<PathBuf> {
    let built = toolchain::target_dir().join(toolchain::TARGET).join("web");
    let module = read(&built.join(format!("{package}.wasm")))?;
    let folder = built.join(format!("{name}-bindings"));
    let (stamp, version) = (folder.join("source"), fingerprint(&module));
    if fs::read_to_string(&stamp).is_ok_and(|made_from| made_from == version) {
        return Ok(folder);
    }
    step(&format!("Generating the bindings of {package}"));
    Bindgen::new()
        .input_bytes(name, module)
        .web(true)?
        .typescript(false)
        .demangle(false)
        .remove_name_section(true)
        .remove_producers_section(true)
        .omit_default_module_path(true)
        .generate(&folder)
        .with_context(|| format!("wasm-bindgen failed on {package}"))?;
    fs::write(stamp, version)?;
    Ok(folder)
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
