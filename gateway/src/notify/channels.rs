//! The channels of the config, and how a notice is handed to each.

use std::{collections::BTreeSet, path::Path, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use tower_connectors::{
    backstage::{Backstage, Recipients},
    delivery::Undelivered,
    http,
    slack::Slack,
    webhook::Webhook,
};
use tower_shared::{
    catalog::EntityRef,
    notice::{Audience, routing::Route},
    request::check_name,
};

use super::Notifier;
use crate::{
    config::{BackstageChannelConfig, NotificationsConfig, RouteConfig, Secret, Service, SlackConfig, WebhookConfig},
    db::StoredNotice,
};

pub(super) const SEND_SECONDS: u32 = 10;
const SEND_TIMEOUT: Duration = Duration::from_secs(SEND_SECONDS as u64);
const MAX_ROUTES: usize = 500;

pub(super) struct Channel {
    /// Its key under `[notifications]`, and in the database.
    pub name: String,
    /// What Health calls it.
    pub title: String,
    pub route: Route,
    sender: Sender,
}

enum Sender {
    Slack(Slack),
    Webhook(Box<Webhook>),
    Backstage(Backstage),
}

pub(super) fn configured(config: &NotificationsConfig) -> anyhow::Result<Vec<Channel>> {
    ensure!(config.routes.len() <= MAX_ROUTES, "routes: at most {MAX_ROUTES} are allowed");
    let mut senders = Senders::default();
    let mut channels = Vec::new();
    for (title, sender) in senders.of(&config.slack, &config.webhook, &config.backstage)? {
        channels.push(Channel { name: title.to_lowercase(), title: title.into(), route: Route::default(), sender });
    }
    for (name, route) in &config.routes {
        channels.push(routed(name, route, &mut senders).with_context(|| format!("routes.{name}"))?);
    }
    Ok(channels)
}

fn routed(name: &str, config: &RouteConfig, senders: &mut Senders) -> anyhow::Result<Channel> {
    let RouteConfig { teams, kinds, fallback, slack, webhook, backstage } = config;
    check_name("name", name).map_err(|refusal| anyhow!("its {refusal}"))?;
    ensure!(!teams.as_ref().is_some_and(Vec::is_empty), "teams: is empty; leave it out for every team");
    ensure!(!kinds.as_ref().is_some_and(Vec::is_empty), "kinds: is empty; leave it out for every kind");
    ensure!(!(*fallback && teams.is_some()), "fallback: is for what no team's route takes, so it can't have `teams`");
    let Ok([(_, sender)]) = <[_; 1]>::try_from(senders.of(slack, webhook, backstage)?) else {
        bail!("needs exactly one of slack, webhook and backstage");
    };
    let teams = teams.as_ref().map(|teams| teams.iter().map(|team| team.trim().to_owned()).collect());
    let route = Route { teams, kinds: kinds.clone(), fallback: *fallback };
    Ok(Channel { name: format!("routes.{name}"), title: format!("Route {name}"), route, sender })
}

/// Makes senders. Those that trust the system's roots share a client, since each client loads all of them.
#[derive(Default)]
struct Senders {
    shared: Option<reqwest::Client>,
}

impl Senders {
    /// A sender for each table that is there, with its service's name.
    fn of(
        &mut self,
        slack: &Option<SlackConfig>,
        webhook: &Option<WebhookConfig>,
        backstage: &Option<BackstageChannelConfig>,
    ) -> anyhow::Result<Vec<(&'static str, Sender)>> {
        let mut senders = Vec::new();
        if let Some(SlackConfig { url, ca_file }) = slack {
            let Service { client, url } = self.service(url, ca_file.as_deref()).context("slack")?;
            senders.push(("Slack", Sender::Slack(Slack::new(client, url))));
        }
        if let Some(WebhookConfig { url, secret, ca_file }) = webhook {
            let Service { client, url } = self.service(url, ca_file.as_deref()).context("webhook")?;
            let webhook = Webhook::new(client, url, &secret.to_secret_string()).context("webhook: secret")?;
            senders.push(("Webhook", Sender::Webhook(Box::new(webhook))));
        }
        if let Some(BackstageChannelConfig { url, token, ca_file }) = backstage {
            let Service { client, url } = self.service(url, ca_file.as_deref()).context("backstage")?;
            senders.push(("Backstage", Sender::Backstage(Backstage::new(client, url, Some(token.to_secret_string())))));
        }
        Ok(senders)
    }

    fn service(&mut self, url: &Secret, ca_file: Option<&Path>) -> anyhow::Result<Service> {
        match (ca_file, &self.shared) {
            (Some(_), _) => Service::new(url, ca_file, SEND_TIMEOUT),
            (None, Some(client)) => Service::with_client(url, client.clone()),
            (None, None) => Service::with_client(url, self.shared.insert(http::client(SEND_TIMEOUT, None)?).clone()),
        }
    }
}

impl Channel {
    pub async fn send(&self, notifier: &Notifier, notice_id: i64, stored: &StoredNotice) -> Result<(), Undelivered> {
        let StoredNotice { notice, audience, .. } = stored;
        // The session's id keeps this unique across installations, and after a restore from a backup.
        let id = format!("tower-{}-{notice_id}", notice.session);
        let mut link = notifier.public_url.clone();
        link.set_path(&notice.path);
        match &self.sender {
            Sender::Slack(slack) => slack.send(notice, &link).await,
            Sender::Webhook(webhook) => {
                webhook.send(&id, notice, audience, &link, notifier.db.now().millis() / 1000).await
            }
            Sender::Backstage(backstage) => {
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
