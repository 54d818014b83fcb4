//! The linters. Each is silent unless it finds something, so that they can run beside the tests.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::process::{command, npm_install_in, output, root};
use crate::tools::Tools;
use crate::web::wasm_cargo;

/// A linter's name and its command.
pub type Linter = (&'static str, Command);

/// rustfmt and clippy, which need nothing but Rust.
pub fn rust_linters() -> Result<Vec<Linter>> {
    let clippy =
        |cargo, selection| with_args(cargo, &format!("clippy --quiet --all-targets {selection} -- -D warnings"));
    // In the build's own profile, the macros and build scripts are compiled already.
    let for_browser = "--package tower-frontend --package tower-worker --target wasm32-unknown-unknown --profile web";
    Ok(vec![
        ("rustfmt", with_args(command("cargo"), "fmt --all --check")),
        ("clippy", clippy(command("cargo"), "--all-features")),
        ("clippy for xtask", clippy(command("cargo"), "--package xtask")),
        ("clippy for the browser", clippy(wasm_cargo()?, for_browser)),
    ])
}

/// Every linter, the quick ones first.
pub fn all_linters(tools: &Tools) -> Result<Vec<Linter>> {
    // tsc reads the types of the frontend's packages.
    npm_install_in(&root().join("frontend"))?;
    let tool = |program, args| with_args(tools.command(program), args);
    let mut shellcheck = tool("shellcheck", "--external-sources --check-sourced --source-path SCRIPTDIR");
    shellcheck.args(shell_scripts()?);
    let mut links = tool("lychee", "--offline --include-fragments --no-progress --quiet");
    links.args(output(command("git").args(["ls-files", "*.md"]))?.lines());
    let mut linters = vec![
        ("the docs' links", links),
        ("prettier", tool("prettier", "--check --log-level warn **/*.js")),
        ("eslint", tool("eslint", "--max-warnings 0")),
        ("tsc", tools.command("tsc")),
        ("shellcheck", shellcheck),
        ("the policies chart", tool("helm", "lint --quiet --strict policies --values tests/lint/policies.yaml")),
        ("the gateway chart", tool("helm", "lint --quiet --strict deploy/chart --values tests/lint/gateway.yaml")),
        ("the Dockerfiles", tool("node", "tests/lint/dockerfiles.js Dockerfile image/Dockerfile")),
        ("actionlint", tools.command("actionlint")),
        ("cargo-deny", tool("cargo-deny", "--log-level error --workspace --locked check licenses sources")),
    ];
    linters.extend(rust_linters()?);
    Ok(linters)
}

fn with_args(mut command: Command, args: &str) -> Command {
    command.args(args.split(' '));
    command
}

/// The tracked files that start as a shell script does. What they source is checked with them.
fn shell_scripts() -> Result<Vec<PathBuf>> {
    let is_script = |path: &PathBuf| fs::read(path).is_ok_and(|text| text.starts_with(b"#!/bin/"));
    Ok(output(command("git").arg("ls-files"))?.lines().map(|file| root().join(file)).filter(is_script).collect())
}
