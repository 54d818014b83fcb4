//! The doctor's findings: what fails, with its fix, and then what passes.

use leptos::prelude::*;
use tower_shared::health::{Finding, Level, Report};

use crate::{
    remote::Remote,
    ui::{self, Head, Term, Tone, time},
};

pub fn page() -> AnyView {
    let head = Head::titled(
        "Health",
        "Whether sign-in, the clusters, the recording bucket and the notification channels work as Tower needs them to.",
    );
    let body = Remote::<Report>::new("/api/v1/health").view(|current| (move || current.with(report)).into_any());
    ui::stack(vec![head.view(), ui::terms(Term::OF_OPERATION), body])
}

fn tone(level: Level) -> Tone {
    match level {
        Level::Ok => Tone::Ok,
        Level::Warning => Tone::Warn,
        Level::Failure => Tone::Danger,
    }
}

fn report(report: &Report) -> AnyView {
    let [passed, warnings, failures] = [Level::Ok, Level::Warning, Level::Failure].map(|level| report.count(level));
    let verdict = match report.level() {
        Level::Ok => format!("All {passed} checks pass. "),
        _ => format!("{failures} failing, {warnings} with a warning, {passed} passing. "),
    };
    let tone = tone(report.level());
    let summary = view! {
        <div class=format!("notice {}", tone.class())>
            {tone.icon().view()}
            <div>
                <strong>{verdict}</strong>
                "Checked "
                {time::ago(report.checked_at)}
                {if report.whole { "." } else { ". Admins and auditors also see the details and the fixes." }}
            </div>
        </div>
    };
    let at = |level| report.findings.iter().filter(move |finding| finding.level == level);
    let problems =
        [("Failing", Level::Failure), ("Warnings", Level::Warning)].into_iter().filter_map(|(title, level)| {
            let rows: Vec<_> = at(level).map(|one| finding(one, format!("{}: {}", one.area, one.check))).collect();
            (!rows.is_empty()).then(|| ui::card(title, None, ui::rows(rows.into_any())))
        });
    let passing: Vec<_> = at(Level::Ok).collect();
    let areas = passing.chunk_by(|one, next| one.area == next.area).map(|findings| {
        let area = &findings[0].area;
        let rows: Vec<_> = findings.iter().map(|one| finding(one, one.check.clone())).collect();
        // Or a card of passing checks would say that its area is well.
        let others = report.findings.iter().filter(|one| one.area == *area).count() - findings.len();
        let others = (others > 0).then(|| ui::hint(format!("{others} more above, not passing")));
        ui::card(area, others, ui::rows(rows.into_any()))
    });
    ui::stack([summary.into_any()].into_iter().chain(problems).chain(areas).collect())
}

fn finding(finding: &Finding, name: String) -> AnyView {
    let tone = tone(finding.level);
    let fix = finding.fix.as_deref().map(|fix| view! { <p class="fix"><strong>"Fix: "</strong> {with_code(fix)}</p> });
    view! {
        <li class="finding">
            {ui::badge(tone, Some(tone.icon()), finding.level.title())}
            <strong>{name}</strong>
            <div class="stack tight">{ui::hint(&finding.detail)} {fix}</div>
        </li>
    }
    .into_any()
}

/// A fix is also printed by `tower doctor`, so it marks what to type with backticks.
fn with_code(text: &str) -> Vec<AnyView> {
    text.split('`')
        .enumerate()
        .map(|(index, part)| if index % 2 == 1 { ui::code(part) } else { ui::text(part) })
        .collect()
}
