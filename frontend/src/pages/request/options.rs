//! What the engineer wants to look at, and folded away under it the single options that this sets.

use leptos::prelude::*;
use tower_shared::{
    exposure,
    goal::Goal,
    request::{Mode, Options},
    tier::Tier,
};

use super::draft::Draft;
use crate::{
    pages::summary,
    ui::{self, Call, Choice, Field},
    viewer,
};

pub fn goals(draft: Draft) -> AnyView {
    let is_signed = untrack(|| draft.is_signed());
    let summary = |goal: Goal| if is_signed && goal == Goal::Crash { "Exit codes and events" } else { goal.summary() };
    let tiles = Goal::ALL.map(|goal| (Some(goal), Choice::new(goal.title(), summary(goal))));
    let choose = Callback::new(move |goal: Option<Goal>| goal.into_iter().for_each(|goal| draft.set_goal(goal)));
    let chosen = Memo::new(move |_| draft.goal());
    Choice::bound_tiles("What do you want to look at?", chosen.into(), choose, tiles.into())
}

/// The fold's title says what is chosen, so nobody has to open it to know.
pub fn folded(draft: Draft, options: Memo<Options>, call: Call) -> AnyView {
    let chosen = ui::dynamic(move || ui::text(summary::access(&options.get(), draft.toolbox().as_deref())));
    let parts = vec![
        modes(draft, options),
        checkboxes(draft, options),
        ui::show(move || draft.asks_for_identity(), move || identity(draft, call)),
        toolboxes(draft).into_any(),
    ];
    ui::fold("Options", chosen, Signal::stored(false), ui::stack(parts))
}

fn modes(draft: Draft, options: Memo<Options>) -> AnyView {
    let copy = Choice::new("Copy", "A new pod made from this one. It gets no traffic.");
    let live = Choice::new("Live", "A container inside this pod, beside the running app.");
    let (mode, choose) = (Signal::derive(move || options.get().mode), Callback::new(move |mode| draft.set_mode(mode)));
    Choice::bound_tiles("Mode", mode, choose, vec![(Mode::Copy, copy), (Mode::Live, live)])
}

fn checkboxes(draft: Draft, options: Memo<Options>) -> AnyView {
    let checkbox = move |choice: Choice, field: fn(&mut Options) -> &mut bool| {
        let change = Callback::new(move |checked| draft.change(|options| *field(options) = checked));
        choice.bound_checkbox(Signal::derive(move || *field(&mut options.get())), change)
    };
    let hold = move || {
        let hint = "The copy starts without the app, so it runs none of its code. The real pod keeps running.";
        checkbox(Choice::new("Hold the app in the copy", hint), |options| &mut options.hold)
    };
    let process_access = "Reads the app's files, environment and token, and can write to its files and signal it.";
    let volume_access = "Mounts the container's volumes read-only under /pod-volumes. \
        Files that only the app's user may read need process access.";
    let download = match viewer::me().debug.download_bytes {
        Some(limit) => {
            Choice::new("Download files", &format!("Each up to {}, and on the record.", exposure::size(limit)))
        }
        None => Choice::new("Download files", "").off_because(Some("Your operator has turned this off.".into())),
    };
    let keep_pod = move || {
        let hint = match draft.tier() {
            Tier::Ground => "It is not restarted at the end. The stopped debug container stays in its spec.",
            Tier::Flight => "Asks that it is not restarted at the end. The approver decides.",
        };
        checkbox(Choice::new("Keep the pod", hint), |options| &mut options.keep_pod)
    };
    let recycle = move || {
        let hint = "The app is then down until its replacement is ready.";
        checkbox(Choice::new("Restart even the last ready pod", hint), |options| &mut options.recycle_last_pod)
    };
    let may_recycle =
        move || draft.is_live() && !options.get().keep_pod && draft.tier_has(|request| request.recycle_last_pod = true);
    let must_hold = move || draft.is_signed() && options.get().hold;
    let choices = vec![
        ui::show(move || !(draft.is_live() || must_hold()), hold),
        checkbox(Choice::new("Process access", process_access), |options| &mut options.process_access),
        checkbox(Choice::new("Volume access", volume_access), |options| &mut options.volume_access),
        checkbox(download, |options| &mut options.download),
        ui::show(move || draft.is_live() && !draft.glass_broken.get(), keep_pod),
        ui::show(may_recycle, recycle),
    ];
    Choice::list("Access", choices)
}

fn identity(draft: Draft, call: Call) -> AnyView {
    let fields = vec![
        Field::new("User ID", draft.user).checked_by(call, "user").line("text"),
        Field::new("Group ID", draft.group).checked_by(call, "group").line("text"),
    ];
    let hint = "The pod does not say who the app runs as. Name both, other than 0, to read its files and environment.";
    ui::group("stack tight", vec![ui::group("field-pair", fields), ui::hint(hint)])
}

fn toolboxes(draft: Draft) -> Option<AnyView> {
    let toolboxes = &viewer::me().debug.toolboxes;
    let standard = (String::new(), Choice::new("Standard", "Network and process tools."));
    let others = toolboxes.iter().map(|one| (one.name.clone(), Choice::new(&one.name, &one.description)));
    (!toolboxes.is_empty())
        .then(|| Choice::tiles("Toolbox", draft.toolbox, [standard].into_iter().chain(others).collect()))
}
