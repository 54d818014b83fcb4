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

/// Files the event's notice, if it has one, so that it stands or falls with the step.
pub async fn enqueue(
    app: &App,
    tx: &mut Tx<'_>,
    session: &Session,
    event: &Event,
    known: &[Actor],
) -> sqlx::Result<()> {
    let Some(notice) = Notice::of_event(session, event) else { return Ok(()) };
    let mut owners = known.iter().filter(|actor| actor.owns(session.team.as_deref()));
    let other_owner_known = owners.any(|owner| owner.person.is_someone_else_than(&session.requester));
    let audience = Audience::of(notice.kind, session, other_owner_known);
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
