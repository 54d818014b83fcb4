//! A Rust that can build for the browser: the user's own if it has the target or can get it, else conda-forge's.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::conda;
use crate::process::{cache, command, output, path_with, root, step};

pub const TARGET: &str = "wasm32-unknown-unknown";

/// The standard library works only with the compiler of its own release.
const CONDA_RUST: [&str; 2] = ["rust=1.96.*", "rust-std-wasm32-unknown-unknown=1.96.*"];

/// Apart from the native build's folder, since the compiler may differ and since a build script may be the caller.
pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into())).join("wasm")
}

/// `cargo`, with no arguments yet, from a toolchain that has [`TARGET`].
pub fn wasm_cargo() -> Result<Command> {
    let mut cargo = if has_target() || (!cache()?.join("rust/bin/cargo").exists() && rustup_adds_target()) {
        command("cargo")
    } else {
        let missing = format!("Rust's {TARGET} target is missing: run `rustup target add {TARGET}`");
        let bin = conda::prefix("rust", &CONDA_RUST).context(missing)?.join("bin");
        let mut cargo = command(bin.join("cargo"));
        cargo.env("PATH", path_with(&[bin])?).env_remove("CARGO").env_remove("RUSTC");
        cargo
    };
    cargo.env("CARGO_TARGET_DIR", target_dir());
    if let Some(folder) = env::var_os("TOWER_WASM_BUILD_DIR") {
        cargo.env("CARGO_BUILD_BUILD_DIR", folder);
    }
    Ok(cargo)
}

fn has_target() -> bool {
    let library = output(command("rustc").args(["--print", "target-libdir", "--target", TARGET]));
    library.is_ok_and(|folder| Path::new(&folder).is_dir())
}

fn rustup_adds_target() -> bool {
    step(&format!("Looking for Rust's {TARGET} target"));
    command("rustup").args(["target", "add", TARGET]).output().is_ok_and(|added| added.status.success()) && has_target()
}
