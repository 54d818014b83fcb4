//! Drives `tests/lab/lab`, after installing and building what it needs.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::build::{self, Profile};
use crate::process::{command, describe, root, run};
use crate::tools::Tools;

const POLL: Duration = Duration::from_millis(100);

/// A running lab. From its start on, Ctrl-C ends the current command and not this process, which has to clean up.
pub struct Lab<'a> {
    tools: &'a Tools,
    profile: Profile,
    interrupted: Arc<AtomicBool>,
}

impl Lab<'_> {
    /// A command that finds the lab and the binary that it was started with.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.tools.command(program);
        command.env("TOWER_LAB_JSON", root().join("target/lab/lab.json"));
        command.env("TOWER_LAB_PROFILE", self.profile.folder_name()).env("TOWER_BIN", self.profile.binary());
        command
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// Runs a command, and passes on a signal that was sent to this process alone.
    pub fn run(&self, command: &mut Command) -> Result<()> {
        ensure!(!self.is_interrupted(), "interrupted");
        let mut child = command.spawn().with_context(|| format!("cannot run {}", describe(command)))?;
        loop {
            if self.is_interrupted() {
                kill_process(Pid::from_child(&child), Signal::INT)?;
                child.wait()?;
                bail!("interrupted");
            }
            if let Some(status) = child.try_wait()? {
                ensure!(status.success(), "{} failed ({status})", describe(command));
                return Ok(());
            }
            thread::sleep(POLL);
        }
    }
}

/// Fails before any long build where the lab cannot run.
pub fn check_host() -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the lab needs Linux");
    ensure!(
        geteuid().is_root(),
        "the lab needs root: run `sudo env \"PATH=$PATH\" RUSTUP_HOME=~/.rustup cargo xtask ...`"
    );
    Ok(())
}

fn script() -> std::path::PathBuf {
    root().join("tests/lab/lab")
}

fn prepare() -> Result<Tools> {
    check_host()?;
    build::with_tools(Tools::install, Profile::Dev, &[])
}

fn start(tools: &Tools, profile: Profile) -> Result<Lab<'_>> {
    let lab = Lab { tools, profile, interrupted: Arc::default() };
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&lab.interrupted))?;
    }
    lab.run(lab.command(script()).arg("up"))?;
    Ok(lab)
}

pub fn up() -> Result<()> {
    start(&prepare()?, Profile::Dev).map(drop)
}

pub fn down() -> Result<()> {
    check_host()?;
    // In a process group of its own, a second Ctrl-C cannot leave the job half done.
    run(command(script()).arg("down").process_group(0))
}

/// Runs `work` in the lab. A lab that this checkout had running before is updated and left running.
pub fn with_lab(tools: &Tools, profile: Profile, work: impl FnOnce(&Lab) -> Result<()>) -> Result<()> {
    let was_running = command(script()).arg("running").status()?.success();
    let outcome = work(&start(tools, profile)?);
    if was_running {
        return outcome;
    }
    if outcome.is_err() {
        let _ = command(script()).arg("keep-logs").status();
    }
    outcome.and(down())
}

pub fn demo() -> Result<()> {
    let tools = prepare()?;
    let lab = start(&tools, Profile::Dev)?;
    let printed = print_welcome();
    while printed.is_ok() && !lab.is_interrupted() {
        thread::sleep(POLL);
    }
    printed.and(down())
}

fn print_welcome() -> Result<()> {
    let facts: serde_json::Value = serde_json::from_slice(&fs::read(root().join("target/lab/lab.json"))?)?;
    let url = facts["url"].as_str().context("lab.json has no url")?;
    println!("\nOpen {url} and sign in as `owner`. Checkout fails in the app `shop`: find out why.");
    let client = Profile::Dev.folder().join("kubectl-tower");
    println!("Or from another terminal:");
    println!("  {} login {url}", client.display());
    println!("  {} debug deploy/api -n shop-dev --reason \"Checkout answers 502\"", client.display());
    println!(
        "Approvals for the app `ledger` are signed. As `ledger-teammate`, make a passkey at {url}/passkeys and \
         paste its lines into `sudo tests/lab/lab passkey`. Then request a session as `ledger-owner`."
    );
    if env::var_os("TOWER_LAB_REKOR").is_none() {
        println!("The transparency log here is a stand-in.");
    }
    println!("Ctrl-C removes the lab.");
    Ok(())
}
