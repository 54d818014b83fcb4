//! Checks and plays files from the viewer's own disk. They go to the worker and nowhere else.

use leptos::{ev::DragEvent, prelude::*, task::spawn_local};
use tower_shared::playback::message::Request;
use web_sys::{File, FileList, HtmlInputElement};

use super::model::Player;
use super::{checks, recording, stage};
use crate::api;
use crate::ui::{self, Icon};

#[component]
pub fn VerifyPage() -> impl IntoView {
    let (files, choices) = (StoredValue::new_local(Vec::new()), RwSignal::new(0_u32));
    let choose = move |list: Option<FileList>| {
        let chosen: Vec<_> = list.iter().flat_map(|list| (0..list.length()).filter_map(|at| list.get(at))).collect();
        if !chosen.is_empty() {
            files.set_value(chosen);
            *choices.write() += 1;
        }
    };
    let picked = move |event| {
        let input = event_target::<HtmlInputElement>(&event);
        choose(input.files());
        // Or choosing the same file again, after changing it, would do nothing.
        input.set_value("");
    };

    // Anywhere on the page, since a drop that just missed would make the browser leave it.
    let dragging = RwSignal::new(false);
    let drag = move |event: DragEvent| {
        event.prevent_default();
        dragging.set(event.type_() == "dragover");
        if event.type_() == "drop" {
            choose(event.data_transfer().and_then(|transfer| transfer.files()));
        }
    };
    for name in ["dragover", "dragleave", "drop"] {
        let listener =
            window_event_listener_untyped(name, move |event| drag(wasm_bindgen::JsCast::unchecked_into(event)));
        on_cleanup(move || listener.remove());
    }

    let class = move || {
        ["drop-zone", if dragging.get() { "over" } else { "" }, if choices.get() > 0 { "used" } else { "" }].join(" ")
    };
    let zone = view! {
        <label class=class>
            {Icon::Lock.view()}
            <strong>"Drop an evidence file here, or choose one"</strong>
            <span class="hint">"The evidence file from a session's record, or the three files in it. A recording alone plays unchecked."</span>
            <input class="sr-only" type="file" multiple on:change=picked />
        </label>
    };
    let choice = move || Some(choices.get()).filter(|count| *count > 0).map(|count| count.to_string());
    ui::stack(vec![zone.into_any(), ui::remount(choice, move |_| opened(files.get_value()))])
}

fn opened(files: Vec<File>) -> AnyView {
    let names = files.iter().map(File::name).collect::<Vec<_>>().join(", ");
    let stem = names.split(['.', ',']).next().unwrap_or_default();
    let player = Player::new(stem.to_owned());
    let stage = stage::view(player, false);
    spawn_local(async move {
        match api::get_text("/api/v1/trust?approvers=true").await {
            _ if player.started.is_disposed() => {}
            Ok(trust) => player.start(&Request::Open { trust }, &files, None),
            Err(failure) => player.unchecked.set(Some(format!("Tower's keys could not be fetched. {failure}"))),
        }
    });
    let head = vec![
        checks::badge(player),
        ui::code(&names),
        ui::group("row push", vec![recording::transcript_button(player, None)]),
    ];
    let note = "Checked in this browser, with keys that this Tower supplies. A file cannot show its object lock.";
    let evidence = move || checks::card(player, checks::OFFLINE.into(), Vec::new(), ui::hint(note), true);
    ui::stack(vec![
        ui::card("Recording", Some(head.into_any()), stage),
        ui::show(move || player.report.with(Option::is_some), evidence),
    ])
}
