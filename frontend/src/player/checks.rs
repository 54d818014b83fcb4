//! What the browser found: the verdict, the checks, and what the signed record says.

use leptos::prelude::*;
use tower_shared::evidence::{Check, CheckKind, Outcome, Signed, Standing, record};

use super::model::Player;
use crate::ui::{self, Icon, Term, Tone, time};

pub const OFFLINE: [CheckKind; 4] =
    [CheckKind::RecordingHash, CheckKind::Signature, CheckKind::InclusionProof, CheckKind::Checkpoint];

fn is_reading(player: Player) -> bool {
    player.started.get() && player.unchecked.with(Option::is_none)
}

/// The recording has not been asked for, so its hash is not known, and nothing has gone wrong.
fn is_unplayed(player: Player) -> bool {
    !player.started.get() && player.unchecked.with(Option::is_none)
}

pub fn standing(player: Player) -> Memo<Standing> {
    Memo::new(move |_| {
        player.report.with(|report| match report {
            Some(report) => report.standing(is_reading(player)),
            None if player.no_evidence.get() || player.unchecked.with(Option::is_some) => Standing::Partial,
            None => Standing::Checking,
        })
    })
}

fn find(player: Player, kind: CheckKind) -> Option<Check> {
    player.report.with(|report| report.as_ref()?.check(kind).cloned())
}

pub fn badge(player: Player) -> AnyView {
    let standing = standing(player);
    let passed = move |kind| find(player, kind).is_some_and(|check| check.passed());
    let badge = move || {
        let (name, tone, icon, label) = match standing.get() {
            Standing::Checking => ("checking", Tone::Neutral, Icon::Clock, "Checking…"),
            Standing::Verified => ("verified", Tone::Ok, Icon::Check, "Verified"),
            Standing::Partial
                if passed(CheckKind::Signature)
                    && find(player, CheckKind::SignedBy).is_some_and(|check| !check.passed()) =>
            {
                ("partial", Tone::Warn, Icon::Warning, "Passkey not checked")
            }
            Standing::Partial if is_unplayed(player) && OFFLINE[1..].iter().all(|&kind| passed(kind)) => {
                ("unplayed", Tone::Neutral, Icon::Lock, "Signed and anchored")
            }
            Standing::Partial
                if passed(CheckKind::Signature) && (is_unplayed(player) || passed(CheckKind::RecordingHash)) =>
            {
                ("partial", Tone::Warn, Icon::Warning, "Signed, not anchored")
            }
            Standing::Partial => ("partial", Tone::Warn, Icon::Warning, "Not verified"),
            Standing::Failed => ("failed", Tone::Danger, Icon::Stop, "Failed its checks"),
        };
        let signed = player.report.with(|report| report.as_ref()?.signed.clone());
        let incomplete = signed.is_some_and(|signed| !signed.complete);
        view! {
            <span class="row" data-standing=name>{ui::badge(tone, Some(icon), label)}</span>
            {incomplete.then(|| ui::badge(Tone::Warn, Some(Icon::Warning), "Incomplete"))}
        }
    };
    view! { <span class="row" role="status">{badge}</span> }.into_any()
}

/// Names each failed check above the screen, and says why the checks could not be finished.
pub fn alarm(player: Player) -> AnyView {
    let failed = Memo::new(move |_| {
        let checks = player.report.with(|report| report.as_ref().map(|report| report.checks.clone()));
        checks.into_iter().flatten().filter(|check| check.outcome == Outcome::Failed).collect::<Vec<_>>()
    });
    let alarm = move || {
        let failed = failed.get();
        let title = match failed.first()?.kind {
            CheckKind::RecordingHash => "This recording does not match its record.",
            CheckKind::ObjectLock => "This recording is not protected from deletion.",
            _ => "This evidence does not hold.",
        };
        let names: Vec<_> = failed.iter().map(|check| check.kind.name()).collect();
        let body = view! {
            <strong>{title}</strong>
            <p>{format!("Failed: {}. Keep the evidence, and tell whoever runs Tower.", names.join(", "))}</p>
        };
        Some(ui::group("player-alarm", vec![ui::notice(Tone::Danger, body.into_any())]))
    };
    let unchecked = move || player.unchecked.get().map(|why| ui::notice(Tone::Danger, ui::text(why)));
    (alarm, unchecked).into_any()
}

/// The checks that passed fold into one line, and the others stay in view. `note` comes under them.
pub fn card(
    player: Player,
    kinds: Vec<CheckKind>,
    beside_title: Vec<AnyView>,
    note: AnyView,
    record_open: bool,
) -> AnyView {
    let sorted = Memo::new(move |_| {
        kinds.iter().partition::<Vec<CheckKind>, _>(|&&kind| find(player, kind).is_some_and(|check| check.passed()))
    });
    // Only some records have it, and it stays in view because it names a person.
    let signed_by = Memo::new(move |_| find(player, CheckKind::SignedBy).map(|check| check.kind));
    let list = move |kinds: Vec<CheckKind>| {
        let rows: Vec<_> = kinds.into_iter().map(|kind| row(player, kind)).collect();
        (!rows.is_empty()).then(|| view! { <ul class="checks">{rows}</ul> })
    };
    let passed = ui::show(
        move || sorted.with(|(passed, _)| !passed.is_empty()),
        move || {
            let names = move || sorted.get().0.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ");
            ui::fold("Passed", names.into_any(), false.into(), (move || list(sorted.get().0)).into_any())
        },
    );
    let signed = move || match player.report.with(|report| report.as_ref().map(|report| report.signed.clone())) {
        Some(Some(signed)) => statement(signed),
        Some(None) => ui::hint("Nothing is shown from the record, since its signature does not hold."),
        None => ui::hint("This appears once the signature has been checked."),
    };
    let body = view! {
        <div class="evidence">
            {move || list(signed_by.get().into_iter().chain(sorted.get().1).collect())}
            {passed}
            <div role="group" aria-label="The signed record">
                {ui::fold("The signed record", ui::text("Who, why and when"), record_open.into(), signed.into_any())}
            </div>
            {ui::terms(Term::OF_EVIDENCE)}
            {note}
        </div>
    };
    ui::card("Evidence", Some(beside_title.into_any()), body.into_any())
}

fn row(player: Player, kind: CheckKind) -> AnyView {
    let row = move || {
        let check = find(player, kind);
        let to_come =
            is_reading(player) || (player.report.with(Option::is_none) && player.unchecked.with(Option::is_none));
        let (outcome, tone, icon, label) = match check.as_ref().map(|check| check.outcome) {
            Some(Outcome::Passed) => ("passed", Tone::Ok, Icon::Check, "Passed"),
            Some(Outcome::Failed) => ("failed", Tone::Danger, Icon::Stop, "Failed"),
            None if to_come => ("checking", Tone::Neutral, Icon::Clock, "Checking…"),
            None if is_unplayed(player) => ("missing", Tone::Neutral, Icon::Clock, "Not played"),
            Some(Outcome::Missing) | None => ("missing", Tone::Warn, Icon::Warning, "Not checked"),
        };
        let detail = match check {
            Some(check) => check.detail,
            None if is_unplayed(player) && !to_come => "the recording is hashed when it is played".into(),
            None => String::new(),
        };
        view! {
            <li data-check=key(kind) data-outcome=outcome>
                <strong>{kind.name()}</strong>
                {ui::badge(tone, Some(icon), label)}
                {ui::hint(detail)}
            </li>
        }
    };
    row.into_any()
}

fn key(kind: CheckKind) -> String {
    kind.name().to_ascii_lowercase().replace(' ', "_")
}

fn statement(signed: Signed) -> AnyView {
    let named = |words: String| view! { <bdi>{words}</bdi> }.into_any();
    let recording = if signed.complete { "Complete" } else { "Incomplete: it lacks some of what the shell showed" };
    let download = |download: &record::Download| {
        let state = if download.complete { "" } else { ", broke off" };
        let size = ui::text(format!(", {} bytes{state}, SHA-256 ", download.bytes));
        ("Download", vec![ui::code(&download.path), size, ui::code(&download.sha256.to_string())].into_any())
    };
    let downloads: Vec<_> = signed.downloads.iter().map(download).collect();
    let mut facts = vec![
        ("Session", ui::code(&signed.session)),
        ("Requested by", named(signed.requester)),
        ("Reason", ui::written(&signed.reason)),
        ("Approved by", named(signed.approval)),
        ("Pod", ui::code(&signed.pod)),
        ("Access", ui::text(signed.access)),
        ("Started", time::moment(signed.started_at)),
        ("Ended", time::moment(signed.ended_at)),
        ("Ending", named(signed.ending)),
        ("Recording", ui::text(recording)),
        ("Programs", ui::text(signed.programs)),
    ];
    facts.extend(downloads);
    ui::facts(facts)
}
