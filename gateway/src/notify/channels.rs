//! The channels of the config, and how a notice is handed to each.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Context;
use tower_connectors::{
    backstage::{Backstage, Recipients},
    delivery::Undelivered,
    slack::Slack,
    webhook::Webhook,
};
use tower_shared::{catalog::EntityRef, notice::Audience};

use super::Notifier;
use crate::{
    config::{BackstageChannelConfig, NotificationsConfig, Service, SlackConfig, WebhookConfig},
    db::StoredNotice,
};

pub(super) const SEND_SECONDS: u32 = 10;

pub(super) fn configured(config: &NotificationsConfig) -> anyhow::Result<Vec<Channel>> {
    let timeout = Duration::from_secs(SEND_SECONDS.into());
    let mut channels = Vec::new();
    if let Some(SlackConfig { url, ca_file }) = &config.slack {
        let Service { client, url } = Service::new(url, ca_file.as_deref(), timeout).context("slack")?;
        channels.push(Channel::Slack(Slack::new(client, url)));
    }
    if let Some(WebhookConfig { url, secret, ca_file }) = &config.webhook {
        let Service { client, url } = Service::new(url, ca_file.as_deref(), timeout).context("webhook")?;
        let webhook = Webhook::new(client, url, &secret.to_secret_string()).context("webhook: secret")?;
        channels.push(Channel::Webhook(Box::new(webhook)));
    }
    if let Some(BackstageChannelConfig { url, token, ca_file }) = &config.backstage {
        let Service { client, url } = Service::new(url, ca_file.as_deref(), timeout).context("backstage")?;
        channels.push(Channel::Backstage(Backstage::new(client, url, Some(token.to_secret_string()))));
    }
    Ok(channels)
}

pub(super) enum Channel {
    Slack(Slack),
    Webhook(Box<Webhook>),
    Backstage(Backstage),
}

impl Channel {
    /// Its key in the config and in the database.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Slack(_) => "slack",
            Self::Webhook(_) => "webhook",
            Self::Backstage(_) => "backstage",
        }
    }

    pub fn title(&self) -> &'static str {
        match self {
            Self::Slack(_) => "Slack",
            Self::Webhook(_) => "Webhook",
            Self::Backstage(_) => "Backstage",
        }
    }

    pub async fn send(&self, notifier: &Notifier, notice_id: i64, stored: &StoredNotice) -> Result<(), Undelivered> {
        let StoredNotice { notice, audience, .. } = stored;
        // The session's id keeps this unique across installations, and after a restore from a backup.
        let id = format!("tower-{}-{notice_id}", notice.session);
        let mut link = notifier.public_url.clone();
        link.set_path(&notice.path);
        match self {
            Self::Slack(slack) => slack.send(notice, &link).await,
            Self::Webhook(webhook) => {
                webhook.send(&id, notice, audience, &link, notifier.db.now().millis() / 1000).await
            }
            Self::Backstage(backstage) => {
                backstage.notify(&id, notice, &recipients(notifier, audience).await?, &link).await
            }
        }
    }
}

/// Backstage knows a team by its name, and a person only through the catalog's user with their address.
async fn recipients(notifier: &Notifier, audience: &Audience) -> Result<Recipients, Undelivered> {
    if audience.everyone {
        return Ok(Recipients::Everyone);
    }
    let known = notifier.people.known().await;
    let known = known.map_err(|error| Undelivered::ForNow { detail: error.to_string(), retry_after: None })?;
    let people = known.iter().filter(|actor| audience.includes(actor)).map(|actor| &actor.person);
    let teams = audience.teams().into_iter().filter_map(|team| EntityRef::of_team(team).ok());
    let users = people.chain(&audience.person).flat_map(|person| notifier.catalog.users_of(person));
    let include: BTreeSet<EntityRef> = users.chain(teams).collect();
    if include.is_empty() {
        return Err(Undelivered::ForGood("the catalog has no user with the recipient's e-mail address".into()));
    }
    let exclude = audience.except.iter().flat_map(|person| notifier.catalog.users_of(person)).collect();
    Ok(Recipients::Entities { include, exclude })
}
