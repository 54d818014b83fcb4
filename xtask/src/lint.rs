//! The linters. Each is silent unless it finds something, so that they can run beside the tests.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::toolbox::Toolbox;
use crate::tools::{command, npm_install_in, output, root};
use crate::web::wasm_cargo;

/// Every linter by name, the quick ones first.
pub fn linters(toolbox: &Toolbox) -> Result<Vec<(&'static str, Command)>> {
    // tsc reads the types of the frontend's packages.
    npm_install_in(&root().join("frontend"))?;
    let with = |mut command: Command, args: &str| {
        command.args(args.split(' '));
        command
    };
    let tool = |program, args| with(toolbox.command(program), args);
    let clippy = |cargo, selection| with(cargo, &format!("clippy --quiet --all-targets {selection} -- -D warnings"));

    let mut shellcheck = tool("shellcheck", "--external-sources --check-sourced --source-path SCRIPTDIR");
    shellcheck.args(shell_scripts()?);
    // In the build's own profile, the macros and build scripts are compiled already.
    let for_browser = "--package tower-frontend --package tower-worker --target wasm32-unknown-unknown --profile web";
    Ok(vec![
        ("rustfmt", with(command("cargo"), "fmt --all --check")),
        ("prettier", tool("prettier", "--check --log-level warn **/*.js")),
        ("eslint", tool("eslint", "--max-warnings 0")),
        ("tsc", toolbox.command("tsc")),
        ("shellcheck", shellcheck),
        ("the policies chart", tool("helm", "lint --quiet --strict policies --values tests/lint/policies.yaml")),
        ("the gateway chart", tool("helm", "lint --quiet --strict deploy/chart --values tests/lint/gateway.yaml")),
        ("the Dockerfiles", tool("node", "tests/lint/dockerfiles.js Dockerfile image/Dockerfile")),
        ("actionlint", toolbox.command("actionlint")),
        ("cargo-deny", tool("cargo-deny", "--log-level error --workspace --locked check licenses sources")),
        ("clippy", clippy(command("cargo"), "--all-features")),
        ("clippy for xtask", clippy(command("cargo"), "--package xtask")),
        ("clippy for the browser", clippy(wasm_cargo()?, for_browser)),
    ])
}

/// The tracked files that start as a shell script does. What they source is checked with them.
fn shell_scripts() -> Result<Vec<PathBuf>> {
    let is_script = |path: &PathBuf| fs::read(path).is_ok_and(|text| text.starts_with(b"#!/bin/"));
    Ok(output(command("git").arg("ls-files"))?.lines().map(|file| root().join(file)).filter(is_script).collect())
}
