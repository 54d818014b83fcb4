//! The request panel where approvals are signed: who can sign, and the one touch that breaks the glass.

use leptos::{prelude::*, task::spawn_local};
use tower_shared::{
    approvers::Approver,
    lifecycle::{self, OpenContext, Opening},
    passkeys::Reservation,
    request::Request,
    session::Session,
};

use super::draft::Draft;
use crate::{
    api::{self, Failure},
    clock,
    pages::signing,
    ui::{self, Call, Tone},
    viewer, webauthn,
};

/// The page's statement needs a session id and key before the click, or the passkey's prompt would come too late.
#[derive(Clone, Copy)]
pub struct Glass {
    draft: Draft,
    /// What has to be reserved: the request without its texts, while the glass is ticked and the viewer could sign.
    wanted: Memo<Option<Request>>,
    answer: RwSignal<Option<Result<Reservation, Failure>>>,
    /// Counts the reservations asked for, so that only the last one's answer is kept.
    asked: StoredValue<u32>,
}

impl Glass {
    pub fn new(draft: Draft) -> Self {
        let wanted = Memo::new(move |_| {
            let is_needed = draft.glass_broken.get() && !glass_passkeys(draft).is_empty();
            is_needed.then(|| Request { reason: "-".into(), ticket: None, ..draft.request() })
        });
        let glass = Self { draft, wanted, answer: RwSignal::new(None), asked: StoredValue::new(0) };
        // A StatefulSet's new pod has the old one's name.
        let uid = Memo::new(move |_| draft.pod.with(|pod| pod.uid.clone()));
        // A memo follows its sources only once it has been read, so `track` would not do.
        Effect::watch(move || (wanted.get(), uid.get()), move |_, _, _| glass.reserve(), true);
        glass
    }

    fn reserve(self) {
        let (Some(wanted), Some(before)) = (self.wanted.try_get_untracked(), self.asked.try_get_value()) else {
            return;
        };
        self.asked.set_value(before + 1);
        self.answer.set(None);
        let Some(wanted) = wanted else { return };
        spawn_local(async move {
            let answer = api::post("/api/v1/reservations", api::json(&wanted)).await.and_then(|body| api::parse(&body));
            if self.asked.try_get_value() == Some(before + 1) {
                self.answer.set(Some(answer));
            }
        });
    }

    /// The session that breaking the glass would open, made from the pod that the panel shows.
    fn session(self) -> Result<Session, String> {
        let request = self.wanted.get().ok_or("Breaking the glass here needs a listed passkey.")?;
        let Reservation { id, signing } = match self.answer.get() {
            Some(answer) => {
                answer.map_err(|failure| format!("{failure} Untick the glass and tick it to try again."))?
            }
            None => return Err("Preparing what you will sign…".into()),
        };
        let (me, environment, target) = (viewer::me(), self.draft.environment.get(), Some(self.draft.pod.get()));
        let opening = Opening { id, request, by: &me.actor, environment, target, image: &me.image };
        let context = OpenContext { settings: &me.debug, app_unknown: false };
        let opened = lifecycle::open_with(opening, context, &me.times, untrack(clock::now));
        let (session, _) = opened.map_err(|refusal| Failure::from(refusal).detail)?;
        Ok(Session { signing: Some(signing), ..session })
    }

    fn needs_a_touch(self) -> bool {
        self.draft.is_signed() && self.draft.glass_broken.get()
    }

    pub fn obstacle(self) -> Option<String> {
        self.needs_a_touch().then(|| self.session().err()).flatten()
    }

    /// Calls `send` with the request, signed first if it has to be. Call it in the click itself.
    pub fn sign(self, request: Request, call: Call, send: impl FnOnce(Request) + 'static) {
        if !untrack(|| self.needs_a_touch()) {
            return send(request);
        }
        let Some(statement) = untrack(|| signing::statement(&self.session().ok()?)) else { return };
        call.after(webauthn::sign(statement, untrack(|| glass_passkeys(self.draft))), move |signed| {
            send(Request { signature: Some(signed), ..request });
            // The gateway uses the reservation up, also if the start fails.
            self.reserve();
        });
    }

    pub fn view(self) -> AnyView {
        let draft = self.draft;
        let session = Memo::new(move |_| self.session().ok().map(|session| (session.id.clone(), session.target.uid)));
        let signers = move || {
            let names = draft.signers.get().unwrap_or_default().names_for(&viewer::me().actor.person);
            let has_passkey = !glass_passkeys(draft).is_empty();
            match draft.glass_broken.get() {
                true if has_passkey => ui::text("You sign with your passkey."),
                true => signing::no_passkey("You have no passkey that is listed to break the glass here.".into()),
                false if names.is_empty() => {
                    let nobody = "Nobody else has a passkey listed for this app, so nobody can approve yet.";
                    ui::notice(Tone::Warn, ui::text(nobody))
                }
                false => ui::facts(vec![("Can sign", ui::text(names.join(", ")))]),
            }
        };
        let statement = move || {
            session.get()?;
            let statement = untrack(|| signing::statement(&self.session().ok()?));
            statement.map(|statement| signing::facts(&statement, false))
        };
        ui::show(
            move || draft.is_signed(),
            move || {
                let modes = "A live session, or a held copy without process access. No logs.";
                view! {
                    <section class="stack tight signers" aria-label="Signed approvals">
                        <h3>"Approvals are signed here"</h3>
                        {ui::dynamic(signers)}
                        {ui::facts(vec![("Allowed", ui::text(modes))])}
                        {ui::dynamic(move || statement().into_any())}
                    </section>
                }
                .into_any()
            },
        )
    }
}

fn glass_passkeys(draft: Draft) -> Vec<Approver> {
    let listed = draft.signers.get().unwrap_or_default().approvers;
    signing::own(&listed).filter(|one| one.break_glass).cloned().collect()
}
