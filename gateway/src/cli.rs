//! The `tower` command line.

mod audit;
mod evidence_files;
mod init;
mod output;
mod reap;
mod verify;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;
use clap::{Args, CommandFactory, Parser};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tower_shared::health::Level;
use url::Url;

use crate::{app::App, clock::Clock, config::Config, doctor, server};

/// Break-glass debug access for Kubernetes: short, approved, recorded, and enforced by the cluster.
#[derive(Parser)]
#[command(name = "tower", version)]
enum Command {
    /// Write a config, a signing key and both charts' values
    Init(Box<init::Args>),
    /// Run the gateway
    Serve {
        #[command(flatten)]
        config: ConfigFile,
        /// Where other replicas reach this one, in place of the config's `replica_url`
        #[arg(long, env = "TOWER_REPLICA_URL", value_name = "URL")]
        replica_url: Option<Url>,
    },
    /// Check sign-in, the clusters, the store and the channels, and say how to fix what is wrong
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
pub async fn main() -> ExitCode {
    run(Command::parse()).await.unwrap_or_else(|error| {
        eprintln!("tower: {error:#}");
        ExitCode::FAILURE
    })
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    crate::install_tls_provider();
    let _logs =
        output::start_logging(if matches!(command, Command::Serve { .. }) { "warn,tower=info" } else { "error" });
    match command {
        Command::Init(args) => init::run(*args).await,
        Command::Serve { config: ConfigFile { config }, replica_url } => {
            let mut config = Config::load(&config)?;
            config.replica_url = replica_url.or(config.replica_url);
            serve(config).await.map(|()| ExitCode::SUCCESS)
        }
        Command::Doctor(ConfigFile { config }) => {
            let report = doctor::report_without_serving(Config::load(&config)?).await?;
            println!("{report}");
            Ok(if report.level() == Level::Failure { ExitCode::FAILURE } else { ExitCode::SUCCESS })
        }
        Command::Verify(args) => verify::run(args).await,
        Command::Reap(args) => reap::run(args).await,
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Command::command(), "tower", &mut std::io::stdout());
            Ok(ExitCode::SUCCESS)
        }
    }
}

async fn serve(config: Config) -> anyhow::Result<()> {
    let app = App::new(config, Clock::system()).await?;
    let _audit_entries = output::print_audit_entries(&app.db);
    let address = app.config.listen;
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("{}: cannot use {address}", app.config.place_of("listen")))?;
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, shutdown) = (signal(kind)?, app.shutdown.clone());
        tokio::spawn(async move { signals.recv().await.map(|()| shutdown.cancel()) });
    }
    tracing::info!(%address, url = %app.config.public_url, "serving");
    server::run(app, listener).await
}
