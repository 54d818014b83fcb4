//! Finding, installing and running the programs that the tasks need.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, panic, thread};

use anyhow::{Context, Result, bail, ensure};

use crate::conda;

/// The checkout. `cargo run` names it at run time, which stays right when checkouts share a build folder.
pub fn root() -> PathBuf {
    let xtask = env::var_os("CARGO_MANIFEST_DIR").map_or_else(|| env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
    xtask.parent().map_or_else(PathBuf::new, Path::to_path_buf)
}

/// Where downloaded tools live, outside the checkout: `TOWER_CACHE`, else `~/.cache/tower`.
pub fn cache() -> Result<PathBuf> {
    let named = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = named("TOWER_CACHE")
        .or_else(|| named("XDG_CACHE_HOME").map(|cache| cache.join("tower")))
        .or_else(|| named("HOME").map(|home| home.join(".cache/tower")))
        .context("no folder for downloaded tools: set HOME or TOWER_CACHE")?;
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(std::path::absolute(folder)?)
}

/// Shows progress.
pub fn step(what: &str) {
    eprintln!("==> {what}");
}

/// A command that starts in the checkout.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    // `cargo run` describes xtask's own package in these. Build scripts that watch them would rerun.
    for (name, _) in env::vars_os() {
        let name = name.to_string_lossy();
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&*name);
        }
    }
    command
}

/// Runs a command with its output shown, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {}", describe(command)))?;
    ensure!(status.success(), "{} failed ({status})", describe(command));
    Ok(())
}

/// Runs a command and returns what it printed, trimmed.
pub fn output(command: &mut Command) -> Result<String> {
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {}", describe(command)))?;
    ensure!(output.status.success(), "{} failed ({})", describe(command), output.status);
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Runs both at once, the second on a new thread.
pub fn in_parallel<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), second.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}

/// The start of a command line, for an error.
pub fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args().take(4));
    format!("`{}`", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
}

/// The first program of this name on `PATH`.
pub fn find(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// `PATH` with these folders in front.
pub fn path_with(folders: &[PathBuf]) -> Result<OsString> {
    let rest = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(folders.iter().cloned().chain(env::split_paths(&rest)))?)
}

/// Installs `package-lock.json` into `node_modules` unless it is there, and returns that folder.
pub fn npm_install() -> Result<PathBuf> {
    npm_install_in(&root())
}

/// The same for the package in `folder`.
pub fn npm_install_in(folder: &Path) -> Result<PathBuf> {
    let modules = folder.join("node_modules");
    let stamp = modules.join(".tower-installed");
    let lock = fs::read(folder.join("package-lock.json")).context("cannot read package-lock.json")?;
    if fs::read(&stamp).is_ok_and(|installed| installed == lock) {
        return Ok(modules);
    }
    let mut npm = command("npm");
    npm.current_dir(folder).env("PATH", path_with(&node()?.into_iter().collect::<Vec<_>>())?);
    step("Installing the npm packages");
    run(npm.args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]))?;
    fs::write(stamp, lock)?;
    Ok(modules)
}

/// The folder to put on `PATH` for Node.js 20 or later; `None` when the machine's own will do.
pub fn node() -> Result<Option<PathBuf>> {
    let major = |version: String| version.trim_start_matches('v').split('.').next()?.parse::<u32>().ok();
    let installed = output(command("node").arg("--version")).ok().and_then(major);
    if installed.is_some_and(|major| major >= 20) && find("npm").is_some() {
        return Ok(None);
    }
    match conda::prefix("node", &["nodejs=22"]) {
        Ok(prefix) => Ok(Some(prefix.join("bin"))),
        Err(error) => bail!("Node.js 20 or later with npm is missing, and installing it failed: {error:#}"),
    }
}
