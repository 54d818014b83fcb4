//! The checks and the measurements. A check that fails does not hide the ones after it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::build::{self, Profile};
use crate::lab::{self, Lab, Toolbox};
use crate::tools::{command, find, output, root, run, step};
use crate::web::wasm_cargo;

const DENY_WARNINGS: [&str; 3] = ["--", "-D", "warnings"];

#[derive(Default)]
struct Tally {
    failed: Vec<String>,
}

impl Tally {
    fn check(&mut self, name: &str, check: impl FnOnce() -> Result<()>) {
        step(name);
        let started = Instant::now();
        match check() {
            Ok(()) => eprintln!("    {name}: passed in {} s", started.elapsed().as_secs()),
            Err(error) => {
                eprintln!("    {name}: FAILED: {error:#}");
                self.failed.push(name.to_owned());
            }
        }
    }

    fn finish(self) -> Result<()> {
        ensure!(self.failed.is_empty(), "these checks failed: {}", self.failed.join(", "));
        step("Every check passed");
        Ok(())
    }
}

pub fn lint() -> Result<()> {
    let mut tally = Tally::default();
    run_linters(&Toolbox::install()?, &mut tally);
    tally.finish()
}

pub fn test() -> Result<()> {
    let toolbox = prepare_for_browser()?;
    let mut tally = Tally::default();
    run_linters(&toolbox, &mut tally);
    // With the tests in the same build, every dependency is compiled once, with one set of features.
    build::tower(Profile::Dev, &["--all-targets"])?;
    tally.check("xtask's tests", || run(command("cargo").args(["test", "--package", "xtask"])));
    if env::var_os("TOWER_VECTORS").is_some() {
        tally.check("Outside test vectors", check_vectors);
    }
    lab::within(&toolbox, Profile::Dev, |lab| {
        tally.check("Rust tests", || lab.run(lab.command("cargo").args(["test", "--no-fail-fast"])));
        tally.check("Black-box tests", || lab.run(&mut playwright(lab)));
        tally.finish()
    })
}

pub fn faults() -> Result<()> {
    let toolbox = prepare_for_browser()?;
    build::tower(Profile::Dev, &[])?;
    lab::within(&toolbox, Profile::Dev, |lab| lab.run(playwright(lab).arg("tests/faults").env("TOWER_FAULTS", "all")))
}

pub fn bench(args: &[String]) -> Result<()> {
    let toolbox = prepare_for_browser()?;
    build::tower(Profile::Release, &[])?;
    lab::within(&toolbox, Profile::Release, |lab| lab.run(lab.command("node").arg("tests/bench/run.js").args(args)))
}

fn playwright(lab: &Lab) -> Command {
    let mut playwright = lab.command("playwright");
    playwright.arg("test");
    playwright
}

fn run_linters(toolbox: &Toolbox, tally: &mut Tally) {
    let tool = |program, args: &[&str]| run(toolbox.command(program).args(args));
    tally.check("rustfmt", || run(command("cargo").args(["fmt", "--all", "--check"])));
    tally.check("prettier", || tool("prettier", &["--check", "--log-level", "warn", "**/*.js"]));
    tally.check("eslint", || tool("eslint", &["--max-warnings", "0"]));
    tally.check("tsc", || tool("tsc", &[]));
    tally.check("shellcheck", || {
        let flags = ["--external-sources", "--check-sourced", "--source-path", "SCRIPTDIR"];
        run(toolbox.command("shellcheck").args(flags).args(shell_scripts()?))
    });
    tally.check("helm lint", || {
        tool("helm", &["lint", "--quiet", "--strict", "policies", "--values", "tests/lab/lint/policies.yaml"])?;
        tool("helm", &["lint", "--quiet", "--strict", "deploy/chart", "--values", "tests/lab/lint/gateway.yaml"])
    });
    tally.check("hadolint", || tool("hadolint", &["Dockerfile", "image/Dockerfile"]));
    tally.check("actionlint", || tool("actionlint", &[]));
    tally.check("cargo-deny", || tool("cargo-deny", &["--workspace", "--locked", "check", "licenses", "sources"]));
    tally.check("clippy", || {
        run(command("cargo").args(["clippy", "--all-targets"]).args(DENY_WARNINGS))?;
        run(command("cargo").args(["clippy", "--all-targets", "--package", "xtask"]).args(DENY_WARNINGS))
    });
    tally.check("clippy for wasm32", || {
        let packages = ["--package", "tower-frontend", "--package", "tower-worker"];
        let targets = ["--all-targets", "--target", "wasm32-unknown-unknown"];
        run(wasm_cargo()?.arg("clippy").args(packages).args(targets).args(DENY_WARNINGS))
    });
}

/// The tracked files that start as a shell script does. What they source is checked with them.
fn shell_scripts() -> Result<Vec<PathBuf>> {
    let is_script = |path: &PathBuf| fs::read(path).is_ok_and(|text| text.starts_with(b"#!/bin/"));
    Ok(output(command("git").arg("ls-files"))?.lines().map(|file| root().join(file)).filter(is_script).collect())
}

/// Runs each `shared/examples/*_vectors.rs`, which reads the folder that `TOWER_VECTORS` names.
fn check_vectors() -> Result<()> {
    let examples = fs::read_dir(root().join("shared/examples")).context("cannot list shared/examples")?;
    for name in examples.flatten().map(|example| example.file_name()) {
        if name.to_string_lossy().ends_with("_vectors.rs") {
            run(&mut command(Profile::Dev.folder().join("examples").join(Path::new(&name).with_extension(""))))?;
        }
    }
    Ok(())
}

fn prepare_for_browser() -> Result<Toolbox> {
    lab::check_host()?;
    let names = ["chromium", "chromium-browser", "google-chrome"];
    if env::var_os("TOWER_CHROMIUM").is_none() && names.into_iter().find_map(find).is_none() {
        step("Installing Chromium");
        let apt =
            |args: &[&str]| run(command("apt-get").env("DEBIAN_FRONTEND", "noninteractive").arg("-qq").args(args));
        apt(&["update"])
            .and_then(|()| apt(&["install", "-y", "--no-install-recommends", "chromium", "fonts-dejavu-core"]))
            .context("Chromium is missing: install it, or name its binary in TOWER_CHROMIUM")?;
    }
    Toolbox::install()
}
