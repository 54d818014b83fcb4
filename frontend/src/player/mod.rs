//! The recording player and the evidence checks.

use leptos::prelude::*;
use tower_shared::session::Session;

use crate::ui;

#[component]
pub fn Recording(session: Memo<Session>) -> impl IntoView {
    let digest = session.with_untracked(|session| session.recording.sha256.clone()).unwrap_or_default();
    ui::card("Recording", None, ui::padded(ui::code(&digest)))
}

#[component]
pub fn VerifyPage() -> impl IntoView {
    ui::empty("Use the command line", "Run tower verify on the evidence file.")
}
