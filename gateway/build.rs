//! Finds or builds the frontend that the binary embeds, and names its folder in `TOWER_WEB_DIR`.
//!
//! A debug binary reads that folder as it runs, so it builds without one. A release binary never does.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=TOWER_WEB_DIR");
    match frontend() {
        Ok(folder) => println!("cargo::rustc-env=TOWER_WEB_DIR={}", folder.display()),
        Err(problem) => println!("cargo::error={problem}"),
    }
}

fn frontend() -> Result<PathBuf, String> {
    let variable = |name| env::var_os(name).map(PathBuf::from).ok_or(format!("{name} is not set"));
    let root = variable("CARGO_MANIFEST_DIR")?.join("..");
    let given = variable("TOWER_WEB_DIR").ok().map(|folder| root.join(folder));
    if env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some() {
        return Ok(given.unwrap_or_else(|| root.join("target/web")));
    }
    let folder = match given {
        Some(folder) => {
            println!("cargo::rerun-if-changed={}", folder.display());
            folder
        }
        None => build(&root, &variable("CARGO")?, &variable("OUT_DIR")?)?,
    };
    if !folder.join("index.html").is_file() {
        return Err(format!("there is no frontend in {}: run `cargo xtask web`", folder.display()));
    }
    Ok(folder)
}

/// Runs `cargo xtask web` in a target folder of its own, because the cargo that called us has locked the usual one.
fn build(root: &Path, cargo: &Path, out: &Path) -> Result<PathBuf, String> {
    for source in ["frontend", "shared", "xtask", "index.html", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    let folder = out.join("web");
    let mut xtask = Command::new(cargo);
    xtask.current_dir(root).args(["run", "--quiet", "--package", "xtask", "--", "web"]).env("TOWER_WEB_DIR", &folder);
    xtask.env("CARGO_TARGET_DIR", out.join("target")).env("CARGO_BUILD_BUILD_DIR", out.join("target"));
    xtask.env("TOWER_WASM_BUILD_DIR", out.join("target/wasm"));
    // These describe the native build, and would misdirect the one for the browser.
    for native in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "CARGO_BUILD_TARGET", "RUSTC_WORKSPACE_WRAPPER"] {
        xtask.env_remove(native);
    }
    let result = xtask.output().map_err(|error| format!("cannot run cargo to build the frontend: {error}"))?;
    if result.status.success() {
        return Ok(folder);
    }
    let log = String::from_utf8_lossy(&result.stderr);
    eprintln!("{log}");
    let cause = log.lines().rev().find_map(|line| line.strip_prefix("error: ")).unwrap_or("run `cargo xtask web`");
    Err(format!("cannot build the frontend: {cause}"))
}
