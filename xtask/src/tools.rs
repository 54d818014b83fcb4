//! The programs of `environment.yml` and `package.json`, and a browser.

use std::env;
use std::ffi::{OsStr, OsString};
use std::process::Command;

use anyhow::{Context, Result};

use crate::conda;
use crate::process::{command, find, node, npm_install, path_with, run, step};

pub struct Tools {
    path: OsString,
}

impl Tools {
    pub fn install() -> Result<Self> {
        let mut folders = vec![conda::environment(|_| true)?.join("bin"), npm_install()?.join(".bin")];
        folders.extend(node()?);
        Ok(Self { path: path_with(&folders)? })
    }

    pub fn install_with_browser() -> Result<Self> {
        let names = ["chromium", "chromium-browser", "google-chrome"];
        if env::var_os("TOWER_CHROMIUM").is_none() && names.into_iter().find_map(find).is_none() {
            step("Installing Chromium");
            apt(&["update"])
                .and_then(|()| apt(&["install", "-y", "--no-install-recommends", "chromium", "fonts-dejavu-core"]))
                .context("Chromium is missing: install it, or name its binary in TOWER_CHROMIUM")?;
        }
        Self::install()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = command(program);
        command.env("PATH", &self.path);
        command
    }
}

fn apt(args: &[&str]) -> Result<()> {
    run(command("apt-get").env("DEBIAN_FRONTEND", "noninteractive").args(["-qq", "-o", "Dpkg::Use-Pty=0"]).args(args))
}
