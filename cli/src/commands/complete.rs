//! Completion: scripts for `kubectl-tower`, and the answers that kubectl asks a plugin for.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::Result;
use clap::{Arg, CommandFactory};
use tower_rules::api::{AppSummary, Queue};

use super::queue::own_sessions;
use crate::{
    api::Api,
    args::{Args, Shell},
    output::print,
};

const KUBECTL_SCRIPT: &str = "#!/bin/sh\nexec kubectl-tower __complete -- \"$@\"\n";
/// kubectl's last line says whether the shell may offer file names.
const WITH_FILES: &str = ":0";
const WITHOUT_FILES: &str = ":4";
const GATEWAY_TIMEOUT: Duration = Duration::from_secs(2);

pub fn print_script(shell: Shell) -> Result<()> {
    let shell = match shell {
        Shell::Kubectl => return Ok(io::stdout().write_all(KUBECTL_SCRIPT.as_bytes())?),
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
        Shell::Powershell => clap_complete::Shell::PowerShell,
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "kubectl-tower", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

#[derive(Debug, PartialEq, Eq)]
enum Wanted {
    Words(Vec<String>),
    Files,
    Namespaces,
    Clusters,
    OwnSessions,
    Requests,
}

/// `words` follow `kubectl tower`, and the last is the one being typed.
pub async fn answer_kubectl(words: &[String]) -> Result<()> {
    let (typed, before) = words.split_last().map_or(("", words), |(last, before)| (last.as_str(), before));
    let wanted = wanted(before, typed);
    let last_line = if wanted == Wanted::Files { WITH_FILES } else { WITHOUT_FILES };
    let found = tokio::time::timeout(GATEWAY_TIMEOUT, candidates(wanted)).await;
    let found = found.ok().and_then(Result::ok).unwrap_or_default();
    found.iter().filter(|word| word.starts_with(typed)).try_for_each(print)?;
    print(last_line)
}

fn wanted(before: &[String], typed: &str) -> Wanted {
    let mut root = Args::command();
    root.build();
    let Some(name) = before.first() else {
        let shown = root.get_subcommands().filter(|command| !command.is_hide_set());
        return Wanted::Words(shown.map(|command| command.get_name().into()).collect());
    };
    let Some(command) = root.find_subcommand(name) else { return Wanted::Words(Vec::new()) };
    let long = |arg: &Arg| arg.get_long().map(|long| format!("--{long}"));
    let awaits_value = |arg: &&Arg| {
        let names = [long(arg), arg.get_short().map(|short| format!("-{short}"))];
        arg.get_action().takes_values() && !arg.is_require_equals_set() && names.contains(&before.last().cloned())
    };
    let arg = match command.get_arguments().find(awaits_value) {
        None if typed.starts_with('-') => {
            return Wanted::Words(command.get_arguments().filter(|arg| !arg.is_hide_set()).filter_map(long).collect());
        }
        None => command.get_positionals().nth(usize::from(name == "cp" && before.len() > 1)),
        flag => flag,
    };
    match arg.map_or("", |arg| arg.get_id().as_str()) {
        "file" | "kubeconfig" | "certificate_authority" => Wanted::Files,
        "namespace" => Wanted::Namespaces,
        "cluster" => Wanted::Clusters,
        "session" if name == "approve" || name == "deny" => Wanted::Requests,
        "session" | "source" => Wanted::OwnSessions,
        _ => Wanted::Words(
            arg.iter().flat_map(|arg| arg.get_possible_values()).map(|one| one.get_name().into()).collect(),
        ),
    }
}

async fn candidates(wanted: Wanted) -> Result<Vec<String>> {
    let environments = async || -> Result<_> {
        Ok(Api::signed_in()?.get::<Vec<AppSummary>>("apps").await?.into_iter().flat_map(|app| app.environments))
    };
    let mut words: Vec<String> = match wanted {
        Wanted::Words(words) => words,
        Wanted::Files => Vec::new(),
        Wanted::Namespaces => environments().await?.map(|one| one.namespace).collect(),
        Wanted::Clusters => environments().await?.map(|one| one.cluster).collect(),
        Wanted::OwnSessions => own_sessions(&Api::signed_in()?).await?.into_iter().map(|one| one.id).collect(),
        Wanted::Requests => {
            Api::signed_in()?.get::<Queue>("queue").await?.to_approve.into_iter().map(|one| one.session.id).collect()
        }
    };
    words.sort();
    words.dedup();
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_place_on_the_line_gets_its_kind_of_word() {
        let at = |line: &str| {
            let mut words: Vec<_> = line.split(' ').map(String::from).collect();
            let typed = words.pop().unwrap();
            wanted(&words, &typed)
        };
        let offers = |line, word: &str| matches!(at(line), Wanted::Words(words) if words.contains(&word.into()));
        assert!(offers("de", "debug") && !offers("", "__complete"));
        assert!(offers("debug api --hold --", "--reason") && offers("debug --goal ", "network"));
        assert!(offers("queue -o ", "json") && offers("completions ", "zsh"));
        assert_eq!(
            ["debug api -n ", "deny ", "logs -f ", "cp k3v9:heap ", "end --note "].map(at),
            [Wanted::Namespaces, Wanted::Requests, Wanted::OwnSessions, Wanted::Files, Wanted::Words(Vec::new())]
        );
    }
}
