//! Opens and closes the request panel. Which one is open is in the URL, so an alert can link to it and Back closes it.

use leptos::prelude::*;
use leptos_router::{
    NavigateOptions,
    hooks::{use_navigate, use_query_map},
};
use tower_shared::{
    api::{Environment, SessionView},
    pod::{PodFacts, Stage},
    request::Mode,
    session::Session,
    workload,
};

use crate::{live, pages::request, remote::Remote, ui, urls, viewer};

/// What a query can open the panel on: a pod, a workload's most troubled pod, or what an earlier session looked at.
/// The first that it has counts.
const SUBJECTS: [&str; 3] = ["pod", "workload", "again"];

fn subject() -> Memo<Option<(&'static str, String)>> {
    let query = use_query_map();
    Memo::new(move |_| SUBJECTS.into_iter().find_map(|name| Some((name, query.read().get(name)?))))
}

/// Opens the panel on a pod, or closes it. Closing takes back the step that opening added to the browser's history.
pub fn chooser(environment: Memo<Environment>) -> Callback<Option<String>> {
    let (navigate, subject) = (use_navigate(), subject());
    let (added_a_step, next) = (StoredValue::new(false), RwSignal::new(None::<String>));
    let go = Callback::new(move |pod: Option<String>| {
        let Environment { cluster, namespace, .. } = environment.get_untracked();
        let (here, replace) = (urls::environment(&cluster, &namespace), pod.is_none());
        added_a_step.set_value(!replace);
        let url = pod.map_or(here, |pod| urls::request(&cluster, &namespace, &pod));
        navigate(&url, NavigateOptions { replace, scroll: false, ..NavigateOptions::default() });
    });
    // Going back takes a moment, and would undo an opening that came before it was done.
    Effect::new(move || {
        if let (None, Some(pod)) = (subject.get(), next.get()) {
            next.set(None);
            go.run(Some(pod));
        }
    });
    Callback::new(move |pod: Option<String>| match pod {
        Some(_) => next.set(pod),
        None if subject.get_untracked().is_none() => {}
        None if added_a_step.get_value() => {
            added_a_step.set_value(false);
            let _ = window().history().and_then(|history| history.back());
        }
        None => go.run(None),
    })
}

/// The panel stays on the pod that it opened on.
pub fn view(environment: Memo<Environment>, pods: Memo<Vec<PodFacts>>, choose: Callback<Option<String>>) -> AnyView {
    let (subject, dismiss) = (subject(), Callback::new(move |()| choose.run(None)));
    let open = move |pod: Option<String>, workload: &str, earlier: Option<&Session>| {
        let Some(pod) = pod.or_else(|| Some(workload::most_troubled(&pods.get(), workload)?.name.clone())) else {
            let body = ui::empty("No such workload", "No pod here belongs to it. Close this panel to see the others.");
            return ui::dialog("confirm", format!("Debug {workload}"), ().into_any(), dismiss, body);
        };
        // A poll may have left the quotas, budgets and policies that the panel explains a minute old.
        live::refresh();
        request::panel(environment, pods, pod, earlier, dismiss)
    };
    let again = move |view: Memo<SessionView>| {
        let (earlier, here) = (view.get().session, environment.get());
        // A link could name any session. Only the viewer's own, in this environment, fills anything in.
        let fits =
            viewer::is(&earlier.requester) && earlier.cluster == here.cluster && earlier.namespace == here.namespace;
        open(pod_for(&earlier, pods.get()), earlier.target.workload().1, fits.then_some(&earlier))
    };
    ui::remount(
        move || subject.get().map(|(name, value)| format!("{name}={value}")),
        move |_| match subject.get().unwrap_or_default() {
            ("pod", name) => open(Some(name), "", None),
            ("workload", name) => open(None, &name, None),
            (_, id) => Remote::new(urls::session_api(&id)).view(again),
        },
    )
}

/// The pod that `earlier` looked at, unless it is going or about to be recycled. Then another of its workload.
fn pod_for(earlier: &Session, mut pods: Vec<PodFacts>) -> Option<String> {
    let is_doomed =
        earlier.options.mode == Mode::Live && earlier.had_shell() && !earlier.keeps_pod() && !earlier.cleanup.done;
    pods.retain(|pod| pod.stage != Stage::Terminating && !(is_doomed && pod.uid == earlier.target.uid));
    let same = pods.iter().find(|pod| pod.name == earlier.target.name);
    same.or_else(|| workload::most_troubled(&pods, earlier.target.workload().1)).map(|pod| pod.name.clone())
}
