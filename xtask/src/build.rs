//! Builds the `tower` binary with its frontend.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::process::{command, in_parallel, root, run, step};
use crate::web;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Profile {
    /// Quick to build. It reads the frontend from the checkout, so it works on this machine only
    Dev,
    Release,
}

impl Profile {
    fn name(self) -> &'static str {
        match self {
            Profile::Dev => "dev",
            Profile::Release => "release",
        }
    }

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

/// Builds the frontend and the binaries. In a development build, `install` runs in parallel with the compiler.
pub fn with_tools<T>(install: impl FnOnce() -> Result<T>, profile: Profile, cargo_args: &[&str]) -> Result<T> {
    let install_then_web = || install().and_then(|installed| web::build().map(|()| installed));
    let build = |cargo: &mut Command| {
        step("Building the gateway");
        run(cargo.arg("build").args(["--profile", profile.name()]).args(cargo_args))
    };
    if profile == Profile::Dev {
        let (installed, built) = in_parallel(install_then_web, || build(&mut command("cargo")));
        return installed.and_then(|installed| built.map(|()| installed));
    }
    // A release build embeds the frontend, and would build it a second time unless told where it is.
    let installed = install_then_web()?;
    let frontend = env::var_os("TOWER_WEB_DIR").unwrap_or_else(|| "target/web".into());
    build(command("cargo").env("TOWER_WEB_DIR", frontend)).map(|()| installed)
}
