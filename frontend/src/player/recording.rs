//! A sealed session's recording and evidence, for its record page.

use leptos::{prelude::*, task::spawn_local};
use tower_shared::access::Action;
use tower_shared::api::ActionBody;
use tower_shared::evidence::{CheckKind, Lock, Proof};
use tower_shared::playback::message::Request;
use tower_shared::session::{Anchor, Session};

use super::model::Player;
use super::{checks, controls, stage};
use crate::ui::{self, Button, Call, Icon, Term, Tone};
use crate::{api, clock, live, save, urls, viewer};

const NO_PROOF: &str = "The evidence could not be fetched.";

/// For anyone who may see the record. Those who may not play it get the checks that need no recording.
#[component]
pub fn Recording(session: Memo<Session>) -> impl IntoView {
    let first = session.get_untracked();
    let (id, may_play) = (first.id.clone(), viewer::may(&first, Action::Play));
    let player = Player::new(format!("tower-{id}"));
    let fetch =
        Request::Fetch { url: urls::session_action(&id, "recording"), bytes: first.recording.bytes.unwrap_or(0) };
    let start = move || player.start(&fetch, &[], controls::linked_moment());

    let trust = if first.signing.is_some() { "/api/v1/trust?approvers=true" } else { "/api/v1/trust" };
    let anchor = Memo::new(move |_| session.with(|session| session.recording.anchor));
    Effect::new(move || {
        spawn_local(prove(player, session.with_untracked(|session| session.id.clone()), trust, anchor, anchor.get()))
    });

    let body = if !may_play {
        let why_not = viewer::why_not(session, Action::Play).get_untracked().unwrap_or_default();
        vec![notices(player), ui::empty("You can't play this", &why_not)].into_any()
    } else if first.is_sensitive() {
        let gate = ui::show(move || !player.started.get(), move || gate(player, start.clone()));
        vec![gate, ui::show(move || player.started.get(), move || stage::view(player, true))].into_any()
    } else {
        // First, so that the recording is on its way while the page is built.
        start();
        stage::view(player, true)
    };
    let link = |route, label, extension| {
        let (href, name) = (Signal::stored(urls::session_action(&id, route)), format!("tower-{id}.{extension}"));
        may_play.then(|| save::link("button quiet", label, href, name)).into_any()
    };
    let transcript = transcript_button(player, Some(urls::session_action(&id, "transcript")));
    let downloads = ui::group("row push", vec![transcript, link("recording?save=true", "Recording file", "cast")]);
    let kinds = checks::OFFLINE.into_iter().chain([CheckKind::ObjectLock]).collect();
    let evidence_head = vec![anchor_badge(anchor), ui::group("push", vec![link("evidence", "Evidence file", "tar")])];
    ui::stack(vec![
        ui::card("Recording", Some(vec![checks::badge(player), downloads].into_any()), body),
        checks::card(player, kinds, evidence_head, note(session), false),
    ])
}

/// The bundle gains its proof when the record is anchored, so this runs again then.
///
/// It asks again while the gateway is unreachable, or the bucket, which is what knows the lock.
async fn prove(player: Player, session: String, trust: &str, anchor: Memo<Option<Anchor>>, asked_for: Option<Anchor>) {
    let url = urls::session_action(&session, "proof");
    let is_wanted = || anchor.try_get_untracked() == Some(asked_for) && !player.unchecked.is_disposed();
    let mut failures = 0;
    while is_wanted() {
        let answers = futures::future::try_join(api::get_text(&url), api::get_text(trust)).await;
        if !is_wanted() {
            return;
        }
        player.unchecked.maybe_update(|why| why.take_if(|why| why.starts_with(NO_PROOF)).is_some());
        let is_final = match answers {
            Ok((proof, trust)) => {
                let lock_is_unknown = matches!(api::parse(&proof), Ok(Proof { lock: Lock::Unknown { .. }, .. }));
                player.send(&Request::Prove { session: session.clone(), proof, trust, now: untrack(clock::now) });
                !lock_is_unknown
            }
            Err(failure) => {
                player.unchecked.write().get_or_insert_with(|| format!("{NO_PROOF} {failure}"));
                failure.is_refusal()
            }
        };
        if is_final {
            return;
        }
        failures += 1;
        live::long_backoff(failures).await;
    }
}

fn notices(player: Player) -> AnyView {
    ui::group("player-notices", vec![checks::alarm(player)])
}

/// Opening a record, perhaps on a shared screen, should not show secrets by itself.
fn gate(player: Player, start: impl Fn() + 'static) -> AnyView {
    let why = "Secrets may be on its screen. Each play goes into the audit log.";
    // Reduced motion holds back only what nobody asked for.
    let play = move || {
        start();
        if controls::linked_moment().is_none() {
            player.play();
        }
    };
    let button = Button::new("Play the recording").style("primary").icon(Icon::Play).on_click(play);
    vec![notices(player), ui::group("player-gate", vec![ui::empty("This recording is sensitive", why), button])]
        .into_any()
}

/// Saves nothing until the gateway has noted it at `audit_url`. A file from the viewer's own disk has none.
pub fn transcript_button(player: Player, audit_url: Option<String>) -> AnyView {
    let call = Call::default();
    let label = move || if player.making_transcript.get() { "Preparing…" } else { "Transcript" }.to_owned();
    let has_text = move || player.position.get() > 0 && player.unplayable.with(Option::is_none);
    ui::show(has_text, move || {
        let button = Button::changing(Signal::derive(label), Signal::stored("quiet")).icon(Icon::Download);
        let audit_url = audit_url.clone();
        let save = move || match audit_url.clone() {
            Some(url) => call.post(url, &ActionBody::default(), move |_| player.download_transcript()),
            None => player.download_transcript(),
        };
        (call.problem(), button.during(call).on_click(save)).into_any()
    })
}

/// The gateway's word on the anchor. The checks beside it are the browser's own.
fn anchor_badge(anchor: Memo<Option<Anchor>>) -> AnyView {
    let badge = move || match anchor.get() {
        Some(Anchor::Anchored) => ui::badge(Tone::Neutral, Some(Icon::Lock), "Anchored"),
        Some(Anchor::Pending) => ui::badge(Tone::Info, Some(Icon::Clock), "Anchor pending"),
        Some(Anchor::Failed) => ui::badge(Tone::Danger, Some(Icon::Stop), "Anchor failed"),
        None => ui::badge(Tone::Neutral, None, "No transparency log"),
    };
    Term::ANCHORED.explains(badge.into_any())
}

fn note(session: Memo<Session>) -> AnyView {
    let problem = move || {
        let problem = session.with(|session| session.recording.problem.clone());
        problem.map(|problem| ui::notice(Tone::Warn, ui::text(problem)))
    };
    let trust = "Checked in this browser, with keys that this Tower supplies. To rely on nothing of Tower's, \
        check the evidence file with cosign and sha256sum.";
    (problem, ui::hint(trust)).into_any()
}
