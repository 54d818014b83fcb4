//! `tower verify`: checks a session's evidence with no network, and the audit log's chain.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::ArgGroup;
use tower_shared::audit::Head;
use tower_shared::evidence::{self, Check, CheckKind, Outcome, Record, SignerKey, Trust, TrustedApprover, TrustedRoot};
use tower_shared::statement::Passkey;

use super::{audit, evidence_files};
use crate::clock::Clock;
use crate::config::{Config, read_text};
use crate::db::Db;
use crate::recording::Signer;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("subject").required(true).multiple(true).args(["evidence", "audit", "audit_file"])))]
pub struct Args {
    /// A session's evidence: the tar, its three files, or a folder with them
    #[arg(value_name = "EVIDENCE")]
    evidence: Vec<PathBuf>,
    /// A public key of Tower's, in PEM; repeat it for retired keys
    #[arg(long, value_name = "FILE")]
    key: Vec<PathBuf>,
    /// An approver's `publicKey` from the policies chart; the evidence must then be signed with one of these
    #[arg(long, value_name = "KEY", requires = "evidence", value_parser = approver_key)]
    approver_key: Vec<TrustedApprover>,
    /// The Sigstore trusted root that pins the log's key
    #[arg(long, value_name = "FILE")]
    trusted_root: Option<PathBuf>,
    /// Accept a record that no log holds
    #[arg(long)]
    allow_unanchored: bool,
    /// A gateway's config, for its keys, trusted root and database
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Check the audit log in the config's database
    #[arg(long, requires = "config", conflicts_with = "audit_file")]
    audit: bool,
    /// Check an export of the audit log, in JSON lines
    #[arg(long, value_name = "FILE")]
    audit_file: Option<PathBuf>,
    /// An entry that the audit log must hold, noted earlier; may be repeated
    #[arg(long, value_name = "SEQ:HASH")]
    head: Vec<Head>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let checks_audit = args.audit || args.audit_file.is_some();
    ensure!(checks_audit || args.head.is_empty(), "--head needs --audit or --audit-file");
    let config = args.config.as_deref().map(Config::load).transpose()?;
    let mut known_heads = args.head.clone();
    let (mut not_passed, mut unanchored, mut approver_unchecked) = (Vec::new(), false, false);

    if !args.evidence.is_empty() {
        let trust = trust_of(&args, config.as_ref())?;
        let files = evidence_files::read(&args.evidence)?;
        let mut checks = evidence::verify(&files.evidence(), &trust);
        if !args.approver_key.is_empty() {
            demand_a_given_key(&mut checks);
        }
        approver_unchecked = checks.iter().any(|check| is(check, CheckKind::SignedBy, Outcome::Missing));
        checks.iter().for_each(|check| report(check.outcome, check.kind.name(), &check.detail));
        unanchored = checks.iter().any(|check| is(check, CheckKind::InclusionProof, Outcome::Missing));
        let excused = |check: &Check| {
            check.outcome == Outcome::Missing
                && (check.kind == CheckKind::SignedBy || (args.allow_unanchored && unanchored))
        };
        not_passed
            .extend(checks.iter().filter(|check| !check.passed() && !excused(check)).map(|check| check.kind.name()));

        let signed = checks.iter().any(|check| is(check, CheckKind::Signature, Outcome::Passed));
        if let (true, Ok(record)) = (signed, Record::parse(&files.record)) {
            describe(&record);
            known_heads.push(record.audit_head);
        }
    }

    if checks_audit && !check_audit_log(args.audit_file.as_deref(), config.as_ref(), known_heads).await? {
        not_passed.push(AUDIT_LOG);
    }

    if not_passed.is_empty() {
        let limits = [(unanchored, "not anchored"), (approver_unchecked, "not who signed: give --approver-key")];
        let limits: Vec<_> = limits.into_iter().filter_map(|(applies, limit)| applies.then_some(limit)).collect();
        println!("Verified{}{}.", if limits.is_empty() { "" } else { ", but " }, limits.join(", and "));
        return Ok(ExitCode::SUCCESS);
    }
    println!("NOT verified: {}.", not_passed.join(", "));
    Ok(ExitCode::FAILURE)
}

const AUDIT_LOG: &str = "Audit log";

fn is(check: &Check, kind: CheckKind, outcome: Outcome) -> bool {
    check.kind == kind && check.outcome == outcome
}

/// Takes a key as it is pasted from the chart's values, with or without its quotes.
fn approver_key(text: &str) -> Result<TrustedApprover, String> {
    let public_key = text.trim().trim_matches(['"', '\'']).trim_end_matches('=').to_owned();
    let passkey = Passkey { public_key, origin: String::new() };
    passkey.check_key().map_err(|_| "expected a `publicKey` from the policies chart: a P-256 key in base64url")?;
    Ok(TrustedApprover { public_key: passkey.public_key, account: None })
}

/// Whoever holds Tower's key could leave the approval out of a record, or sign one with a key of their own.
fn demand_a_given_key(checks: &mut Vec<Check>) {
    let found = checks.iter().position(|check| check.kind == CheckKind::SignedBy).map(|at| checks.remove(at));
    let failed = |detail: &str| Check { kind: CheckKind::SignedBy, outcome: Outcome::Failed, detail: detail.into() };
    checks.push(match found {
        None => failed("the record has no signed approval"),
        Some(check) if check.outcome == Outcome::Missing => {
            failed("the approval was signed with none of the given keys")
        }
        Some(check) => check,
    });
}

fn trust_of(args: &Args, config: Option<&Config>) -> anyhow::Result<Trust> {
    let mut trust = match config {
        Some(config) => Signer::new(&config.evidence).with_context(|| config.place_of("evidence"))?.trust(),
        None => Trust::default(),
    };
    for path in &args.key {
        let pem = read_text(path)?;
        SignerKey::from_pem(&pem).with_context(|| format!("--key {}", path.display()))?;
        trust.signer_keys.push(pem);
    }
    if let Some(path) = &args.trusted_root {
        let text = read_text(path)?;
        TrustedRoot::parse(text.as_bytes()).with_context(|| format!("--trusted-root {}", path.display()))?;
        trust.trusted_root = Some(text);
    }
    trust.approvers.clone_from(&args.approver_key);
    ensure!(!trust.signer_keys.is_empty(), "give Tower's public key with --key, or a gateway's config with --config");
    Ok(trust)
}

async fn check_audit_log(export: Option<&Path>, config: Option<&Config>, known: Vec<Head>) -> anyhow::Result<bool> {
    let result = match export {
        Some(path) => audit::verify_file(path, known).await?,
        None => {
            let config = config.context("--audit needs --config")?;
            let db = Db::open_read_only(&config.database_url(), Clock::system()).await;
            audit::verify_database(&db.with_context(|| config.place_of("database"))?, known).await?
        }
    };
    match &result {
        Ok(head) => report(Outcome::Passed, AUDIT_LOG, &format!("the chain is whole up to {head}")),
        Err(fault) => report(Outcome::Failed, AUDIT_LOG, &fault.to_string()),
    }
    Ok(result.is_ok())
}

fn report(outcome: Outcome, name: &str, detail: &str) {
    let label = match outcome {
        Outcome::Passed => "ok",
        Outcome::Failed => "FAILED",
        Outcome::Missing => "missing",
    };
    println!("{label:<8}{name}: {}", one_line(detail));
}

fn describe(record: &Record) {
    let target = &record.target;
    let approval = match &record.approval {
        Some(approval) => format!("{} ({})", approval.by.name, approval.by.key()),
        None if record.glass_broken => "nobody: the glass was broken".into(),
        None => "nobody: none was needed".into(),
    };
    let whole = if record.recording.complete { "complete" } else { "INCOMPLETE" };
    println!();
    for (name, value) in [
        ("Session", record.session.clone()),
        ("Requested by", format!("{} ({})", record.requester.name, record.requester.key())),
        ("Reason", record.reason.clone()),
        ("Approved by", approval),
        ("Pod", format!("{}/{}/{} ({})", target.cluster, target.namespace, target.pod, record.options.mode.as_str())),
        ("Time", format!("{} to {} ({})", record.started_at, record.ended_at, record.end_title())),
        ("Recording", format!("{} bytes, {whole}", record.recording.bytes)),
        ("Programs", record.tracing_title()),
    ] {
        println!("{name:<14}{}", one_line(&value));
    }
    println!();
}

/// Text from the evidence must not move the cursor, or pass for a line of the report.
fn one_line(text: &str) -> String {
    let hidden = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn quoted_text_stays_on_its_line() {
        assert_eq!(super::one_line("é\nVerified.\x1b[2J"), "é\\nVerified.\\u{1b}[2J");
    }
}
