//! Builds the `tower` binary with its frontend.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use crate::tools::{command, root, run, step};
use crate::web;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Profile {
    /// Quick to build. It reads the frontend from the checkout, so it works on this machine only
    Dev,
    Release,
}

impl Profile {
    pub fn folder_name(self) -> &'static str {
        match self {
            Profile::Dev => "debug",
            Profile::Release => "release",
        }
    }

    pub fn folder(self) -> PathBuf {
        root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into())).join(self.folder_name())
    }

    pub fn binary(self) -> PathBuf {
        self.folder().join("tower")
    }
}

pub fn tower(profile: Profile, cargo_args: &[&str]) -> Result<()> {
    web::build()?;
    step("Building the gateway");
    let mut cargo = command("cargo");
    cargo.arg("build").args(cargo_args);
    if profile == Profile::Release {
        // Without this, the gateway's build script would build the frontend a second time.
        cargo
            .arg("--release")
            .env("TOWER_WEB_DIR", env::var_os("TOWER_WEB_DIR").unwrap_or_else(|| "target/web".into()));
    }
    run(&mut cargo)
}
