//! Runs the gateway: in this process, or as the `tower` binary.

use std::path::Path;
use std::thread;

use tokio::process::Command;
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};
use tower_gateway::config::Config;
use tower_gateway::{App, Clock, server};

/// A gateway on a runtime of its own. Ending that runtime stops every task where it is, as a crash would.
pub struct Gateway {
    pub app: App,
    kill: DropGuard,
    thread: thread::JoinHandle<()>,
}

impl Gateway {
    pub async fn start(config: &Path, clock: Clock, listener: std::net::TcpListener) -> anyhow::Result<Self> {
        tower_gateway::install_tls_provider();
        let config = Config::load(config)?;
        let (kill, (started, app)) = (CancellationToken::new(), oneshot::channel());
        let killed = kill.clone();
        let run = async move || {
            let made = App::new(config, clock).await;
            let app = made.as_ref().ok().cloned();
            drop(started.send(made));
            if let Some(app) = app {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                killed.run_until_cancelled(server::run(app, listener)).await.transpose().unwrap();
            }
        };
        let runtime = || tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        // The stack of a program's main thread.
        let thread = thread::Builder::new().stack_size(8 << 20).spawn(move || runtime().block_on(run()))?;
        Ok(Self { app: app.await??, kill: kill.drop_guard(), thread })
    }

    /// Shuts it down as SIGTERM would.
    pub async fn stop(self) {
        self.app.shutdown.cancel();
        join(self.thread).await;
    }

    pub async fn crash(self) {
        drop(self.kill);
        join(self.thread).await;
    }
}

async fn join(thread: thread::JoinHandle<()>) {
    tokio::task::spawn_blocking(|| thread.join()).await.unwrap().expect("the gateway failed");
}

pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// The `tower` binary, which is killed when its handle is dropped.
pub fn tower_command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tower"));
    command.args(args).kill_on_drop(true);
    command
}

/// Runs the `tower` binary to its end.
pub async fn tower(args: &[&str]) -> Output {
    let output = tokio::time::timeout(super::TIMEOUT, tower_command(args).output()).await.expect("no exit").unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output { code: output.status.code(), stdout, stderr }
}
