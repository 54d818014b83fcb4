//! The doctor's findings, each with its fix.

use leptos::prelude::*;
use tower_shared::health::{Finding, Level, Report};

use crate::{
    remote::Remote,
    ui::{self, Head, Tone, time},
};

pub fn page() -> AnyView {
    let head =
        Head::titled("Health", "Whether the clusters, the store and the channels are set up as Tower needs them.");
    let body = Remote::<Report>::new("/api/v1/health").view(|current| (move || current.with(report)).into_any());
    ui::stack(vec![head.view(), body])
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
    let areas = report.findings.chunk_by(|one, next| one.area == next.area).map(|findings| {
        ui::card(&findings[0].area, None, ui::rows(findings.iter().map(finding).collect::<Vec<_>>().into_any()))
    });
    ui::stack([summary.into_any()].into_iter().chain(areas).collect())
}

fn finding(finding: &Finding) -> AnyView {
    let tone = tone(finding.level);
    let fix = finding.fix.clone().map(|fix| view! { <p class="fix"><strong>"Fix: "</strong> {fix}</p> });
    view! {
        <li class="finding">
            {ui::badge(tone, Some(tone.icon()), finding.level.title())}
            <strong>{finding.check.clone()}</strong>
            <div class="stack tight">{ui::hint(&finding.detail)} {fix}</div>
        </li>
    }
    .into_any()
}
