//! What approving and breaking the glass share where approvals are signed: the statement, and who can sign it.

use leptos::prelude::*;
use tower_shared::{approvers::Approver, lifecycle::TOUCH_SECONDS, session::Session, signing, statement::Statement};

use crate::{
    clock,
    ui::{self, Tone},
    viewer, webauthn,
};

/// What signing now would sign. It is made here, from the session that the page shows.
pub fn statement(session: &Session) -> Option<Statement> {
    let start_by = signing::start_by(session.glass_broken, &viewer::me().times, untrack(clock::now));
    signing::statement(session, start_by.plus_seconds(TOUCH_SECONDS))
}

/// Those of `listed` that are the viewer's and were made at this address.
pub fn own(listed: &[Approver]) -> impl Iterator<Item = &Approver> {
    listed.iter().filter(|one| one.belongs_to(&viewer::me().actor.person) && one.origin == webauthn::origin())
}

/// Those of them that the cluster would take for this statement.
pub fn usable(listed: &[Approver], statement: &Statement) -> Vec<Approver> {
    own(listed).filter(|one| one.may_sign(statement).is_ok()).cloned().collect()
}

/// Tells someone who has no such passkey how to get one.
pub fn no_passkey(cause: String) -> AnyView {
    let parts = vec![
        ui::text(format!("{cause} ")),
        ui::link("/passkeys".into(), "Make a passkey"),
        ui::text(", and have its lines added to the cluster's policies chart."),
    ];
    ui::notice(Tone::Warn, parts.into_any())
}

/// The statement's facts that the rest of the page does not show, and folded away its whole text.
pub fn facts(statement: &Statement, is_signed: bool) -> AnyView {
    let volumes = statement
        .volumes
        .iter()
        .map(|volume| ui::group("", vec![ui::code(&volume.name), ui::text(" from "), ui::code(&volume.source)]));
    let volumes = if statement.volumes.is_empty() { ui::text("None") } else { volumes.collect::<Vec<_>>().into_any() };
    let mut lines = statement.to_args();
    // That is set at the moment of signing.
    lines.retain(|line| is_signed || !line.starts_with("--start-by="));
    let text = view! { <pre class="lines">{lines.join("\n")}</pre> }.into_any();
    ui::group(
        "stack tight signed-facts",
        vec![
            ui::facts(vec![
                ("Shell's user", ui::text(format!("{}, group {}", statement.user, statement.group))),
                ("Pod's account", ui::code(&statement.service_account)),
                ("Volumes", volumes),
                ("Downloads", ui::text(if statement.download { "Allowed" } else { "Not allowed" })),
            ]),
            ui::fold("The statement", ui::text("Exactly what is signed"), false.into(), text),
        ],
    )
}
