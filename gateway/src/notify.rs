//! Tells people what happened: in the inbox, and on the channels of the config.

mod channels;
mod health;
mod inbox;
mod outbox;

pub use channels::{Channels, NotificationsConfig};
pub use health::findings;
pub use inbox::routes;
pub use outbox::{attempt_now, run_forever};
use serde::{Deserialize, Serialize};
use tower_shared::{
    event::Event,
    notice::{Audience, FORMAT, Notice},
    person::Actor,
    session::Session,
};

use crate::{
    app::App,
    db::{Tx, to_json},
};

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    notice: Notice,
    audience: Audience,
}

/// Files the event's notice, if it has one, so that it stands or falls with the step. `known` have signed in lately.
pub async fn enqueue(
    app: &App,
    tx: &mut Tx<'_>,
    session: &Session,
    event: &Event,
    known: &[Actor],
) -> sqlx::Result<()> {
    let Some(notice) = Notice::of_event(session, event) else { return Ok(()) };
    let audience = Audience::of(notice.kind, session, knows_another_owner(app, session, known));
    let stored = Stored { format: FORMAT, notice, audience };
    let id: i64 = sqlx::query_scalar(
        "INSERT INTO notices (id, body) SELECT COALESCE(MAX(id), 0) + 1, $1 FROM notices RETURNING id",
    )
    .bind(to_json(&stored)?)
    .fetch_one(tx.conn())
    .await?;
    inbox::add(tx, id, &stored).await?;
    outbox::add(app, tx, id, &stored.notice).await
}

fn knows_another_owner(app: &App, session: &Session, known: &[Actor]) -> bool {
    let Some(team) = session.team.as_deref() else { return false };
    let signed_in = known.iter().filter(|actor| actor.owns(Some(team))).map(|actor| &actor.person);
    signed_in.chain(&app.catalog.members_of(team)).any(|owner| owner.is_someone_else_than(&session.requester))
}
