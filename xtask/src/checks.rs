//! The checks and the measurements. A check that fails does not hide the ones after it.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::build::{self, Profile};
use crate::lab::{self, Lab};
use crate::lint::{Linter, all_linters, rust_linters};
use crate::platforms::Platform;
use crate::process::{command, in_parallel, output, root, run, step};
use crate::tools::Tools;

/// The tests and the binary are built with one set of features, so that nothing is compiled twice.
const ALL_FEATURES: &str = "--all-features";

/// A check's name, and whether it passed.
type Outcome = (String, bool);

fn run_check(name: &str, check: impl FnOnce() -> Result<()>) -> Outcome {
    let started = Instant::now();
    let result = check();
    match &result {
        Ok(()) => step(&format!("{name}: passed in {} s", started.elapsed().as_secs())),
        Err(error) => step(&format!("{name}: FAILED: {error:#}")),
    }
    (name.to_owned(), result.is_ok())
}

fn summarize(outcomes: &[Outcome]) -> Result<()> {
    let failed: Vec<_> = outcomes.iter().filter(|(_, passed)| !passed).map(|(name, _)| name.as_str()).collect();
    ensure!(failed.is_empty(), "these checks failed: {}", failed.join(", "));
    step("Every check passed");
    Ok(())
}

fn run_linters(linters: Vec<Linter>) -> Vec<Outcome> {
    linters.into_iter().map(|(name, mut linter)| run_check(name, || run(&mut linter))).collect()
}

/// `cargo test` for the crates that make up Tower.
fn cargo_test() -> Command {
    let mut cargo = command("cargo");
    cargo.args(["test", "--no-fail-fast", ALL_FEATURES]);
    cargo
}

fn run_rust_tests() -> Vec<Outcome> {
    vec![
        run_check("xtask's tests", || run(command("cargo").args(["test", "--package", "xtask"]))),
        run_check("Rust tests", || run(&mut cargo_test())),
    ]
}

pub fn lint() -> Result<()> {
    summarize(&run_linters(all_linters(&Tools::install()?)?))
}

/// The checks that need neither root nor the lab.
pub fn check() -> Result<()> {
    let mut outcomes = run_linters(rust_linters()?);
    outcomes.extend(run_rust_tests());
    summarize(&outcomes)
}

pub fn test_all() -> Result<()> {
    let tools = prepare(Profile::Dev, &["--all-targets", ALL_FEATURES])?;
    let linters = all_linters(&tools)?;
    let mut outcomes = run_rust_tests();
    if env::var_os("TOWER_VECTORS").is_some() {
        outcomes.push(run_check("Outside test vectors", check_vectors));
    } else {
        step("Outside test vectors: not run, since TOWER_VECTORS names no folder of them");
    }
    lab::with_lab(&tools, Profile::Dev, |lab| {
        // The black-box tests spend much of their time waiting, and the linters get only that time.
        let (black_box, linted) = in_parallel(
            || run_check("Black-box tests", || lab.run(&mut playwright(lab))),
            || {
                // On Linux this lowers one thread and its children. Should it fail, they only compete.
                let _ = rustix::process::nice(19);
                linters
                    .into_iter()
                    .map(|(name, mut linter)| run_check(name, || lab.run(&mut linter)))
                    .collect::<Vec<_>>()
            },
        );
        outcomes.push(black_box);
        outcomes.extend(linted);
        summarize(&outcomes)
    })
}

/// Runs the Rust tests whose path holds `filter`, and the black-box tests whose file or title does.
///
/// Both runners pass when nothing matches, so the matches are counted first: a mistyped filter must not look green.
pub fn test_matching(filter: &str) -> Result<()> {
    let tools = prepare(Profile::Dev, &["--all-targets", ALL_FEATURES])?;
    let listed = output(cargo_test().args(["--quiet", "--", "--list", filter]))?;
    let mut outcomes = Vec::new();
    if listed.lines().any(|line| line.ends_with(": test")) {
        outcomes.push(run_check("Rust tests", || run(cargo_test().args(["--", filter]))));
    }
    let grep = [format!("--grep={}", escape_regex(filter)), "--pass-with-no-tests".into()];
    lab::with_lab(&tools, Profile::Dev, |lab| {
        if !output(playwright(lab).args(&grep).arg("--list"))?.contains("Total: 0 tests") {
            outcomes.push(run_check("Black-box tests", || lab.run(playwright(lab).args(&grep))));
        }
        ensure!(!outcomes.is_empty(), "no test's name or file holds {filter:?}");
        summarize(&outcomes)
    })
}

/// A JavaScript regular expression that matches `text` itself.
fn escape_regex(text: &str) -> String {
    let escape = |character| r"\^$.*+?()[]{}|/".contains(character).then_some('\\');
    text.chars().flat_map(|character| escape(character).into_iter().chain([character])).collect()
}

pub fn faults() -> Result<()> {
    let tools = prepare(Profile::Dev, &[])?;
    lab::with_lab(&tools, Profile::Dev, |lab| lab.run(playwright(lab).arg("tests/faults").env("TOWER_FAULTS", "all")))
}

/// Runs the tests of these platforms, or of all when none is named.
pub fn platforms(named: &[Platform]) -> Result<()> {
    let tools = prepare(Profile::Dev, &[])?;
    lab::with_lab(&tools, Profile::Dev, |lab| {
        let chosen = if named.is_empty() { Platform::value_variants() } else { named };
        let check = |platform: &Platform| {
            run_check(&platform.name(), || {
                ensure!(!lab.is_interrupted(), "interrupted");
                platform.prepare()?;
                lab.run(lab.command(root().join("tests/platforms/run")).arg(platform.name()))
            })
        };
        summarize(&chosen.iter().map(check).collect::<Vec<_>>())
    })
}

pub fn bench(args: &[String]) -> Result<()> {
    let tools = prepare(Profile::Release, &[])?;
    lab::with_lab(&tools, Profile::Release, |lab| lab.run(lab.command("node").arg("tests/bench/run.js").args(args)))
}

fn prepare(profile: Profile, cargo_args: &[&str]) -> Result<Tools> {
    lab::check_host()?;
    build::with_tools(Tools::install_with_browser, profile, cargo_args)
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_filter_is_plain_text() {
        assert_eq!(super::escape_regex("api/glass.spec (é)"), r"api\/glass\.spec \(é\)");
    }
}
