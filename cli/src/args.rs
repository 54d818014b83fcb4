//! The command line.

use std::path::PathBuf;

use clap::{
    ArgAction, Parser, Subcommand, ValueEnum,
    builder::{PossibleValue, PossibleValuesParser, TypedValueParser},
};
use tower_rules::{
    goal::Goal,
    limits::LENGTHS_IN_MINUTES,
    request::{Mode, Request, check_name},
};

/// Short, approved and recorded access to running pods, through Tower.
#[derive(Parser)]
#[command(name = "kubectl-tower", bin_name = "kubectl tower", version)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Sign in, through a browser on this machine or any other
    Login(Login),
    /// End this machine's sign-in
    Logout,
    /// Request a session on a pod or a workload, wait for its approval, and open its shell
    #[command(after_help = "Example:\n  kubectl tower debug deploy/api -n shop-prod --reason \"Checkout answers 502\"")]
    Debug(Box<Debug>),
    /// Open a session's shell. Waits for its approval and starts it, if need be
    Attach {
        #[command(flatten)]
        session: OwnSession,
        /// Start on this pod of the same release, if the approved one is gone
        #[arg(long)]
        pod: Option<String>,
    },
    /// Give a session more time, once
    Extend(OwnSession),
    /// End a session, or withdraw a request
    End {
        #[command(flatten)]
        session: OwnSession,
        #[arg(long)]
        note: Option<String>,
    },
    /// List what waits for you, and what is running
    Queue {
        #[arg(short, long, value_enum, default_value = "table", value_name = "FORMAT")]
        output: Format,
    },
    /// Show someone's request, and approve it
    Approve {
        #[command(flatten)]
        decision: Decision,
        /// Do not restart the pod after a live session. The default is what the request asks for
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
        keep_pod: Option<bool>,
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
    /// Deny someone's request
    Deny(Decision),
    /// Print the log of a running session's pod
    Logs(Logs),
    /// Copy a file out of a running session that was requested with --download
    Cp {
        /// Without SESSION, your one open session. A relative path starts at the shell's directory
        #[arg(value_name = "SESSION:PATH", value_parser = remote_file)]
        source: (Option<String>, String),
        /// A file or a folder
        file: PathBuf,
    },
    /// Print a completion script
    Completions { shell: Shell },
    /// Answers kubectl's questions while it completes a command line
    #[command(name = "__complete", hide = true, disable_help_flag = true)]
    Complete {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        words: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct Login {
    /// Tower's address. The default is that of the last sign-in
    pub url: Option<String>,
    /// Only print the link
    #[arg(long)]
    pub no_browser: bool,
    /// Trust the certificates in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE")]
    pub certificate_authority: Option<PathBuf>,
    /// Allow an unencrypted connection to another machine
    #[arg(long)]
    pub allow_http: bool,
}

#[derive(clap::Args)]
pub struct Debug {
    /// POD, TYPE/NAME or TYPE NAME. Of a workload, the most troubled pod is taken
    #[arg(required = true, num_args = 1..=2)]
    pub target: Vec<String>,
    /// What is wrong, and what you need to look at
    #[arg(long)]
    pub reason: String,
    /// A link to the incident or the ticket
    #[arg(long, value_name = "URL")]
    pub ticket: Option<String>,
    /// 15, 30 or 60
    #[arg(long, default_value_t = LENGTHS_IN_MINUTES[0])]
    pub minutes: u32,
    /// The default is the pod's default container, else one that is failing, else the first
    #[arg(short, long)]
    pub container: Option<String>,
    /// Start without approval. Everyone is told. Give the namespace to confirm
    #[arg(long, value_name = "NAMESPACE")]
    pub break_glass: Option<String>,
    /// Print what the request would expose, and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print the session's id, and leave the rest to `attach`
    #[arg(long, conflicts_with = "dry_run")]
    pub detach: bool,
    #[command(flatten, next_help_heading = "Where")]
    pub place: Place,
    #[command(flatten, next_help_heading = "Access")]
    pub access: Access,
    /// kubectl's -i and -t, which are always in force.
    #[arg(short = 'i', long = "stdin", short_alias = 't', alias = "tty", hide = true, action = ArgAction::Count)]
    _interactive: u8,
}

#[derive(clap::Args)]
pub struct Place {
    /// The default is the context's
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The cluster's name in Tower. The default is the only one with the namespace, else the context's
    #[arg(long)]
    pub cluster: Option<String>,
    /// The default is kubectl's current context
    #[arg(long)]
    pub context: Option<String>,
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Access {
    /// Ask for the least access that serves this, in place of the flags for mode and access
    #[arg(long, value_parser = goals(), conflicts_with_all = ["live", "hold", "process_access", "volume_access"])]
    pub goal: Option<Goal>,
    /// Debug the pod itself and not a copy. The pod is restarted afterwards
    #[arg(long)]
    live: bool,
    /// Do not start the app in the copy. The default is true on Flight
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    hold: Option<bool>,
    /// See the app's processes, environment and files
    #[arg(long)]
    process_access: bool,
    /// Mount the app's volumes, read-only
    #[arg(long)]
    volume_access: bool,
    /// Allow `cp`
    #[arg(long)]
    download: bool,
    /// Ask that the pod is not restarted after a live session
    #[arg(long)]
    keep_pod: bool,
    /// On Ground, restart the pod even if it is the last ready one
    #[arg(long)]
    recycle_last_pod: bool,
    /// The app's user, for process access to a pod that does not state it
    #[arg(long, value_name = "UID")]
    run_as_user: Option<i64>,
    /// The app's group, likewise
    #[arg(long, value_name = "GID")]
    run_as_group: Option<i64>,
    /// Run this approved image in place of the standard one
    #[arg(long, value_name = "NAME")]
    toolbox: Option<String>,
}

impl Debug {
    /// What the flags ask for. Its cluster, namespace, pod and container are still to be filled in.
    pub fn request(&self) -> Request {
        let access = &self.access;
        Request {
            mode: if access.live { Mode::Live } else { Mode::Copy },
            minutes: self.minutes,
            reason: self.reason.clone(),
            ticket: self.ticket.clone(),
            hold: access.hold,
            process_access: access.process_access,
            volume_access: access.volume_access,
            recycle_last_pod: access.recycle_last_pod,
            glass_broken: self.break_glass.is_some(),
            download: access.download,
            keep_pod: access.keep_pod,
            user: access.run_as_user,
            group: access.run_as_group,
            toolbox: access.toolbox.clone(),
            ..Request::default()
        }
    }
}

#[derive(clap::Args)]
pub struct OwnSession {
    /// Its id or its link. The default is your one open session
    #[arg(value_parser = session_id)]
    pub session: Option<String>,
}

#[derive(clap::Args)]
pub struct Decision {
    /// The request's id or its link
    #[arg(value_parser = session_id)]
    pub session: String,
    /// The requester sees it
    #[arg(long)]
    pub note: Option<String>,
}

#[derive(clap::Args)]
pub struct Logs {
    #[command(flatten)]
    pub session: OwnSession,
    /// The default is the session's
    #[arg(short, long)]
    pub container: Option<String>,
    /// The run before the last restart
    #[arg(short, long)]
    pub previous: bool,
    /// Go on printing new lines
    #[arg(short, long)]
    pub follow: bool,
    /// How many of the last lines: 1 to 10000
    #[arg(long, default_value_t = tower_rules::logs::DEFAULT_LOG_LINES, value_name = "LINES")]
    pub tail: u32,
    /// Read the session's copy in place of the pod
    #[arg(long)]
    pub copy: bool,
    /// Do not escape control characters. For saving to a file
    #[arg(long)]
    pub raw: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    /// For `kubectl tower`, in any shell: save it on PATH as kubectl_complete-tower
    Kubectl,
    Bash,
    Zsh,
    Fish,
    Powershell,
}

fn goals() -> impl TypedValueParser<Value = Goal> {
    let names = PossibleValuesParser::new(Goal::ALL.map(|goal| PossibleValue::new(goal.as_str()).help(goal.summary())));
    names.try_map(|name| Goal::ALL.into_iter().find(|goal| goal.as_str() == name).ok_or("there is no such goal"))
}

/// The id goes into a URL's path, so it is checked.
fn session_id(text: &str) -> Result<String, &'static str> {
    let in_link = text.split_once("/sessions/").and_then(|(_, rest)| rest.split(['/', '?', '#']).next());
    let id = in_link.unwrap_or(text).trim().to_lowercase();
    check_name("session", &id).map(|()| id).map_err(|_| "give a session's id or link, as `kubectl tower queue` lists")
}

fn remote_file(text: &str) -> Result<(Option<String>, String), String> {
    let (session, path) = text.split_once(':').ok_or("files are only copied out of a session, as SESSION:PATH FILE")?;
    tower_rules::download::check_path(path).map_err(|refusal| refusal.to_string())?;
    Ok((Some(session).filter(|id| !id.is_empty()).map(session_id).transpose()?, path.to_owned()))
}

/// clap's complaint and its tip, without the usage that follows them.
pub fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let parts = text.split("\n\n").take_while(|part| !part.starts_with("Usage:") && !part.starts_with("For more"));
    let parts: Vec<_> = parts.map(|part| part.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    format!("{}. Add --help to see how.", parts.join("; "))
}

#[cfg(test)]
mod tests;
