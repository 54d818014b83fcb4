//! The `tower` command. The gateway asks `tower_shared` what is allowed and what to do, and carries that out.

mod app;
mod assets;
mod audit;
mod auth;
mod catalog;
mod cluster;
mod conductor;
mod config;
mod db;
mod directory;
mod doctor;
mod history;
mod http;
mod lease;
mod metrics;
mod notify;
mod problem;
mod reap;
mod recording;
mod retry;
mod serve;
mod service;
mod sessions;
mod stream;
mod verify;

use std::{io::IsTerminal, path::PathBuf, process::ExitCode};

use anyhow::anyhow;
use clap::{Args, CommandFactory, Parser};
use tracing_subscriber::EnvFilter;
use url::Url;

use crate::{app::App, config::Config};

/// Break-glass debug access for Kubernetes: short, approved, recorded, and enforced by the cluster.
#[derive(Parser)]
#[command(name = "tower", version)]
enum Command {
    /// Run the gateway
    Serve {
        #[command(flatten)]
        config: ConfigFile,
        /// Where other replicas reach this one, in place of the config's `replica_url`
        #[arg(long, env = "TOWER_REPLICA_URL", value_name = "URL")]
        replica_url: Option<Url>,
    },
    /// Check the clusters, the store and the channels, and say how to fix what is wrong
    Doctor(ConfigFile),
    /// Check a session's evidence, or the audit log
    Verify(verify::Args),
    /// Delete grants and copies that have outlived their TTL
    Reap(reap::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
struct ConfigFile {
    /// The TOML config
    #[arg(long, short, env = "TOWER_CONFIG", default_value = "tower.toml", value_name = "FILE")]
    config: PathBuf,
}

#[tokio::main]
async fn main() -> ExitCode {
    run(Command::parse()).await.unwrap_or_else(|error| {
        eprintln!("tower: {error:#}");
        ExitCode::FAILURE
    })
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    // Some clients panic unless the process has chosen its TLS provider.
    rustls::crypto::aws_lc_rs::default_provider().install_default().map_err(|_| anyhow!("could not set up TLS"))?;
    start_logging(if matches!(command, Command::Serve { .. }) { "warn,tower=info" } else { "error" });
    match command {
        Command::Serve { config: ConfigFile { config }, replica_url } => {
            let mut config = Config::load(&config)?;
            config.replica_url = replica_url.or(config.replica_url);
            serve::run(App::new(config).await?).await.map(|()| ExitCode::SUCCESS)
        }
        Command::Doctor(ConfigFile { config }) => doctor::run(App::new(Config::load(&config)?).await?).await,
        Command::Verify(args) => verify::run(args).await,
        Command::Reap(args) => reap::run(args).await,
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Command::command(), "tower", &mut std::io::stdout());
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// Logs go to standard error: as text for a person, and as JSON lines for anything else.
fn start_logging(default_filter: &str) {
    let filter = EnvFilter::try_from_env("TOWER_LOG").unwrap_or_else(|_| EnvFilter::new(default_filter));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    if std::io::stderr().is_terminal() { logger.init() } else { logger.json().flatten_event(true).init() }
}
