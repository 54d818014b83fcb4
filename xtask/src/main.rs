//! `cargo xtask`: builds Tower, runs its lab and its checks.

mod build;
mod checks;
mod conda;
mod dist;
mod lab;
mod lint;
mod platforms;
mod process;
mod tools;
mod web;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::build::Profile;
use crate::platforms::Platform;

/// Builds Tower, runs its lab and its checks. Each task installs what it lacks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build everything, start the lab and print its URL. Ctrl-C removes it all
    Demo,
    /// Start or remove the lab in the background
    #[command(subcommand)]
    Lab(LabTask),
    /// Run rustfmt, clippy and the Rust tests, which needs neither root nor the lab
    Check,
    /// Run every check: the linters, the Rust tests, and the black-box tests in the lab
    Test {
        /// Run only the tests whose name or file holds this text, and no linter
        filter: Option<String>,
    },
    /// Run the linters alone, which needs neither root nor the lab
    Lint,
    /// Run the whole fault suite in the lab
    Faults,
    /// Run the slow tests on other platforms: an Ingress, an old Kubernetes, cgroup v2, Firefox and musl
    Platforms {
        /// Only these
        #[arg(value_enum)]
        names: Vec<Platform>,
    },
    /// Measure the release build beside its peers
    Bench {
        /// Passed on to tests/bench/run.js
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<String>,
    },
    /// Build the frontend
    Web,
    /// Make the release archive in target/dist
    Dist {
        #[arg(long, value_enum, default_value = "release")]
        profile: Profile,
    },
}

#[derive(Subcommand)]
enum LabTask {
    /// Start the lab, or bring a running one up to date
    Up,
    /// Stop the lab and remove all that it made
    Down,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Demo => lab::demo(),
        Task::Lab(LabTask::Up) => lab::up(),
        Task::Lab(LabTask::Down) => lab::down(),
        Task::Check => checks::check(),
        Task::Test { filter: None } => checks::test_all(),
        Task::Test { filter: Some(filter) } => checks::test_matching(&filter),
        Task::Lint => checks::lint(),
        Task::Faults => checks::faults(),
        Task::Platforms { names } => checks::platforms(&names),
        Task::Bench { args } => checks::bench(&args),
        Task::Web => web::build(),
        Task::Dist { profile } => dist::build(profile),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
