//! The checks and the measurements. A check that fails does not hide the ones after it.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::build::{self, Profile};
use crate::lab::{self, Lab};
use crate::lint::linters;
use crate::toolbox::Toolbox;
use crate::tools::{command, root, run, side_by_side, step};

/// The tests and the binary are built with one set of features, so that nothing is compiled twice.
const ALL_FEATURES: &str = "--all-features";

/// A check's name, and whether it passed.
type Outcome = (&'static str, bool);

fn check(name: &'static str, check: impl FnOnce() -> Result<()>) -> Outcome {
    let started = Instant::now();
    let result = check();
    match &result {
        Ok(()) => step(&format!("{name}: passed in {} s", started.elapsed().as_secs())),
        Err(error) => step(&format!("{name}: FAILED: {error:#}")),
    }
    (name, result.is_ok())
}

fn conclude(outcomes: &[Outcome]) -> Result<()> {
    let failed: Vec<_> = outcomes.iter().filter(|(_, passed)| !passed).map(|(name, _)| *name).collect();
    ensure!(failed.is_empty(), "these checks failed: {}", failed.join(", "));
    step("Every check passed");
    Ok(())
}

pub fn lint() -> Result<()> {
    let linters = linters(&Toolbox::install()?)?.into_iter();
    conclude(&linters.map(|(name, mut linter)| check(name, || run(&mut linter))).collect::<Vec<_>>())
}

pub fn test() -> Result<()> {
    let toolbox = prepare(Profile::Dev, &["--all-targets", ALL_FEATURES])?;
    let linters = linters(&toolbox)?;
    let mut outcomes = vec![check("xtask's tests", || run(command("cargo").args(["test", "--package", "xtask"])))];
    if env::var_os("TOWER_VECTORS").is_some() {
        outcomes.push(check("Outside test vectors", check_vectors));
    } else {
        step("Outside test vectors: not run, since TOWER_VECTORS names no folder of them");
    }
    lab::within(&toolbox, Profile::Dev, |lab| {
        let cargo_test = ["test", "--no-fail-fast", ALL_FEATURES];
        outcomes.push(check("Rust tests", || lab.run(lab.command("cargo").args(cargo_test))));
        // The black-box tests spend much of their time waiting, and the linters get only that time.
        let (black_box, linted) = side_by_side(
            || check("Black-box tests", || lab.run(&mut playwright(lab))),
            || {
                // On Linux this lowers one thread and its children. Should it fail, they only compete.
                let _ = rustix::process::nice(19);
                linters.into_iter().map(|(name, mut linter)| check(name, || lab.run(&mut linter))).collect::<Vec<_>>()
            },
        );
        outcomes.push(black_box);
        outcomes.extend(linted);
        conclude(&outcomes)
    })
}

pub fn faults() -> Result<()> {
    let toolbox = prepare(Profile::Dev, &[])?;
    lab::within(&toolbox, Profile::Dev, |lab| lab.run(playwright(lab).arg("tests/faults").env("TOWER_FAULTS", "all")))
}

pub fn bench(args: &[String]) -> Result<()> {
    let toolbox = prepare(Profile::Release, &[])?;
    lab::within(&toolbox, Profile::Release, |lab| lab.run(lab.command("node").arg("tests/bench/run.js").args(args)))
}

fn prepare(profile: Profile, cargo_args: &[&str]) -> Result<Toolbox> {
    lab::check_host()?;
    build::beside(Toolbox::install_with_browser, profile, cargo_args)
}

fn playwright(lab: &Lab) -> Command {
    let mut playwright = lab.command("playwright");
    playwright.arg("test");
    playwright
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
