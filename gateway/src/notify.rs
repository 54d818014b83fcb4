//! Tells people what happened: in the inbox, and on the channels of the config.

mod channels;
mod health;
mod outbox;

use std::sync::Arc;

use channels::Channel;
use tower_shared::{
    event::Event,
    notice::{self, Audience, Notice, NoticeKind, routing},
    person::Actor,
    session::Session,
};
use url::Url;

use crate::{
    auth::People,
    catalog::Catalog,
    config::Config,
    db::{self, Change, Db, Tx},
};

/// How long broken glass is left to [`Notifier::announce_now`], which can only wait for a try that it makes itself.
const ANNOUNCE_HEAD_START_SECONDS: u32 = 5;

pub struct Notifier {
    db: Db,
    people: Arc<People>,
    catalog: Arc<Catalog>,
    public_url: Url,
    channels: Vec<Channel>,
}

impl Notifier {
    pub fn new(config: &Config, db: Db, people: Arc<People>, catalog: Arc<Catalog>) -> anyhow::Result<Self> {
        let channels = channels::configured(&config.notifications)?;
        Ok(Self { db, people, catalog, public_url: config.public_url.clone(), channels })
    }

    /// Files the event's notice, if it has one, so that it stands or falls with the step.
    pub async fn enqueue(&self, tx: &mut Tx<'_>, session: &Session, event: &Event, known: &[Actor]) -> db::Result<()> {
        if notice::outdates_notices(session, event.kind) {
            tx.note(Change::NoticesOf(session.id.clone()));
        }
        let Some(notice) = Notice::of_event(session, event) else { return Ok(()) };
        let teams = session.teams();
        let listed: Vec<_> = teams.iter().flat_map(|team| self.people.catalog_members(team)).collect();
        let is_other_owner =
            |actor: &Actor| actor.owns_any(&teams) && actor.person.is_someone_else_than(&session.requester);
        let audience = Audience::of(notice.kind, session, known.iter().chain(&listed).any(is_other_owner));
        let id = tx.add_notice(&notice, audience).await?;
        let wait = if notice.kind == NoticeKind::GlassBroken { ANNOUNCE_HEAD_START_SECONDS } else { 0 };
        for channel in routing::select(&self.channels, |channel| &channel.route, notice.kind, &teams) {
            tx.queue_delivery(&channel.name, id, &notice, self.db.now().plus_seconds(wait)).await?;
        }
        Ok(())
    }
}
