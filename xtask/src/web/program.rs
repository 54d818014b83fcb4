//! Turns what the compiler made of the app and of the worker into files that a browser can run.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use wasm_bindgen_cli_support::Bindgen;
use wasm_encoder::{RawSection, SectionId};

use super::site::{Site, fingerprint};
use super::{read, read_text, toolchain};
use crate::process::step;

/// The splitter's name for the part that `frontend/src/shell/screens.rs` declares.
const SCREENS: &str = "split_screens.wasm";
const SCREENS_LOADER: &str = "screens-loader.js";

/// The splitter's loader and the bindings import each other, and two files cannot each be named by a hash of the
/// other. So the loader is handed what it would import.
const LOADER_IMPORT: &str = r#"import { initSync } from "./main.js";"#;
const LOADER_CONNECT: &str = "let initSync;\nexport const connect = (given) => (initSync = given);";

/// The page's CSP allows no inline script, so each program has a file that starts it.
const START_APP: &str = r#"import start, { initSync } from "/assets/app-bindings.js";
import { connect } from "/assets/screens-loader.js";
connect(initSync);
// Any page but the home page will ask for this, so both downloads run together.
if (location.pathname !== "/") {
  const preload = { rel: "preload", as: "fetch", crossOrigin: "anonymous", href: "/assets/screens.wasm" };
  document.head.append(Object.assign(document.createElement("link"), preload));
}
await start({ module_or_path: "/assets/app.wasm" });
"#;
const START_WORKER: &str = r#"import start from "/assets/worker-bindings.js";
await start({ module_or_path: "/assets/worker.wasm" });
"#;

/// Adds the app in two parts: `app.wasm` with the home page, and `screens.wasm` with the rest.
pub fn add_app(site: &mut Site) -> Result<()> {
    let generated = generate("app", "tower-frontend", |module, folder| bind("app", split(&module, folder)?, folder))?;
    site.add("screens.wasm", &without_custom_sections(&read(&generated.join(SCREENS))?)?)?;

    let loader = read_text(&generated.join(SCREENS_LOADER))?;
    let loader = loader.strip_prefix(LOADER_IMPORT).context("the splitter's loader starts with an unknown import")?;
    let loader = loader.replace(&format!("./{SCREENS}"), "/assets/screens.wasm");
    site.add_linked(SCREENS_LOADER, &format!("{LOADER_CONNECT}{loader}"))?;
    add(site, "app", &generated, START_APP)
}

pub fn add_worker(site: &mut Site) -> Result<()> {
    let generated = generate("worker", "tower-worker", |module, folder| bind("worker", module, folder))?;
    add(site, "worker", &generated, START_WORKER)
}

/// Adds `<name>.wasm`, its bindings, and `<name>.js`.
fn add(site: &mut Site, name: &str, generated: &Path, start: &str) -> Result<()> {
    site.add(&format!("{name}.wasm"), &read(&generated.join(format!("{name}_bg.wasm")))?)?;

    // xterm-js-rs imports its classes by package name. The loader stands in for both packages.
    let mut script = read_text(&generated.join(format!("{name}.js")))?;
    for package in ["'xterm'", "\"xterm\"", "'xterm-addon-fit'", "\"xterm-addon-fit\""] {
        script = script.replace(&format!("from {package}"), "from \"/assets/xterm-loader.js\"");
    }
    script = script.replace(&format!("from \"./{SCREENS_LOADER}\""), &format!("from \"/assets/{SCREENS_LOADER}\""));
    site.add_linked(&format!("{name}-bindings.js"), &script)?;
    site.add_linked(&format!("{name}.js"), start)
}

/// Has `make` fill a folder from a package's module, unless it has already, and returns the folder.
fn generate(name: &str, package: &str, make: impl FnOnce(Vec<u8>, &Path) -> Result<()>) -> Result<PathBuf> {
    let built = toolchain::target_dir().join(toolchain::TARGET).join("web");
    let module = read(&built.join(format!("{package}.wasm")))?;
    let folder = built.join(format!("{name}-bindings"));
    let (stamp, version) = (folder.join("source"), fingerprint(&module));
    if !fs::read_to_string(&stamp).is_ok_and(|made_from| made_from == version) {
        step(&format!("Generating the bindings of {package}"));
        make(module, &folder).with_context(|| format!("cannot generate the bindings of {package}"))?;
        fs::write(stamp, version)?;
    }
    Ok(folder)
}

/// Writes the screens' part and its loader, and returns the rest of the module.
fn split(module: &[u8], folder: &Path) -> Result<Vec<u8>> {
    let (main, loader) = (folder.join("main.wasm"), format!("./{SCREENS_LOADER}"));
    let mut options = wasm_split_cli_support::Options::new(module);
    (options.output_dir, options.main_out_path, options.link_name) = (folder, &main, &loader);
    let parts = wasm_split_cli_support::transform(options).map_err(|error| anyhow!("{error:#}"))?.split_modules;
    ensure!(parts == [folder.join(SCREENS)], "the app should split into {SCREENS} alone, not {parts:?}");
    read(&main)
}

fn bind(name: &str, module: Vec<u8>, folder: &Path) -> Result<()> {
    let mut bindgen = Bindgen::new();
    bindgen.input_bytes(name, module).web(true)?.typescript(false).demangle(false).omit_default_module_path(true);
    // The screens' part calls the rest through the function table, which is one of the linker's exports.
    bindgen.keep_lld_exports(true).remove_name_section(true).remove_producers_section(true).generate(folder)
}

/// Leaves out the functions' names, as [`bind`] does.
fn without_custom_sections(module: &[u8]) -> Result<Vec<u8>> {
    let mut kept = wasm_encoder::Module::new();
    for payload in wasmparser::Parser::new(0).parse_all(module) {
        if let Some((id, range)) = payload?.as_section().filter(|(id, _)| *id != SectionId::Custom as u8) {
            kept.section(&RawSection { id, data: &module[range.start as usize..range.end as usize] });
        }
    }
    Ok(kept.finish())
}
