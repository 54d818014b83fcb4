//! A gateway with its stand-ins and its people.

use std::fs;
use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use p256::pkcs8::{EncodePrivateKey, LineEnding};
use serde_json::{Map, Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, SqliteConnection};
use tempfile::TempDir;
use tower_gateway::{App, Clock};
use tower_shared::person::Person;
use tower_shared::time::Time;

use super::gateway::Gateway;
use super::{Client, Reply, column, items, merge, text, until_true};
use crate::stand_ins::{Bucket, Cluster, Supervisor};

/// Longer than any test moves the clock.
const SIGN_IN_MINUTES: u32 = 365 * 24 * 60;

pub struct TestApp {
    /// In `shop-team`, which owns `shop`.
    pub owner: Client,
    /// In the same team.
    pub teammate: Client,
    pub admin: Client,
    /// A fallback reviewer.
    pub reviewer: Client,
    pub auditor: Client,
    /// Signed in, with no role.
    pub outsider: Client,
    /// Ground.
    pub dev: Cluster,
    /// Flight.
    pub prod: Cluster,
    pub bucket: Bucket,
    pub clock: Clock,
    pub url: String,
    config: Value,
    gateway: Option<Gateway>,
    /// Outlasts each run of the gateway, so that its port stays the same.
    listener: TcpListener,
    folder: TempDir,
}

impl TestApp {
    /// A running gateway with everyone signed in.
    pub async fn start() -> Self {
        Self::start_with(json!({})).await
    }

    /// The same, with `changes` merged into its config.
    pub async fn start_with(changes: Value) -> Self {
        let mut app = Self::prepare().await;
        app.configure(changes);
        app.run().await;
        app.sign_in_everyone().await;
        app
    }

    /// The stand-ins and a config, with no gateway yet and nobody signed in.
    pub async fn prepare() -> Self {
        let (dev, prod, bucket) = tokio::join!(Cluster::start("dev"), Cluster::start("prod"), Bucket::start());
        let (folder, listener) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        fs::write(folder.path().join("dev"), dev.kubeconfig().to_string()).unwrap();
        fs::write(folder.path().join("prod"), prod.kubeconfig().to_string()).unwrap();
        let signing_key = p256::ecdsa::SigningKey::from_slice(&[7; 32]).unwrap().to_pkcs8_pem(LineEnding::LF).unwrap();
        let config = json!({
            "listen": "127.0.0.1:0",
            "public_url": url,
            // No test here signs in through it.
            "oidc": { "issuer": url, "client_id": "tower" },
            "roles": { "admin": ["admins"], "fallback_reviewer": ["reviewers"], "auditor": ["auditors"] },
            "debug": { "image": format!("registry.example.test/debug@sha256:{}", "d".repeat(64)) },
            "clusters": [
                { "name": "dev", "tier": "ground", "kubeconfig": "dev" },
                { "name": "prod", "tier": "flight", "kubeconfig": "prod" },
            ],
            "store": { "endpoint": bucket.url, "bucket": "recordings", "access_key": "key", "secret_key": "secret" },
            "evidence": { "signing_key": *signing_key },
            "limits": { "requests_per_second": 10_000 },
        });
        // The binary, which some tests run on the same database, reads the real time.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis();
        let clock = Clock::manual(Time::from_millis(now.try_into().unwrap()));
        let [owner, teammate, admin, reviewer, auditor, outsider] = Default::default();
        let gateway = None;
        let mut app = Self {
            owner,
            teammate,
            admin,
            reviewer,
            auditor,
            outsider,
            dev,
            prod,
            bucket,
            clock,
            url,
            config,
            gateway,
            listener,
            folder,
        };
        app.configure(json!({}));
        app
    }

    /// The path of a file beside the config, such as `tower.toml` or `tower.db`.
    pub fn path(&self, file: &str) -> String {
        self.folder.path().join(file).display().to_string()
    }

    /// Merges `changes` into the config file, for the next run.
    pub fn configure(&mut self, changes: Value) {
        merge(&mut self.config, changes);
        fs::write(self.path("tower.toml"), toml::to_string(&self.config).unwrap()).unwrap();
    }

    /// Starts the gateway, or says why it does not start.
    pub async fn try_run(&mut self) -> anyhow::Result<()> {
        let (config, listener) = (self.path("tower.toml"), self.listener.try_clone()?);
        self.gateway = Some(Gateway::start(config.as_ref(), self.clock.clone(), listener).await?);
        Ok(())
    }

    pub async fn run(&mut self) {
        self.try_run().await.unwrap();
        self.anonymous().get("/readyz").await.ok();
    }

    pub async fn stop(&mut self) {
        self.gateway.take().unwrap().stop().await;
    }

    pub async fn crash(&mut self) {
        self.gateway.take().unwrap().crash().await;
    }

    pub async fn restart(&mut self, changes: Value) {
        self.stop().await;
        self.configure(changes);
        self.run().await;
    }

    /// The running gateway's own state.
    pub fn inner(&self) -> &App {
        &self.gateway.as_ref().unwrap().app
    }

    /// Moves the clock on, and fires the timers that are then due.
    pub async fn advance(&self, seconds: u64) {
        self.clock.advance(Duration::from_secs(seconds));
        if self.gateway.is_some() {
            tower_gateway::sessions::fire_timers(self.inner()).await;
        }
    }

    pub fn anonymous(&self) -> Client {
        Client { url: self.url.clone(), ..Client::default() }
    }

    /// Signs in an account. `NAME-alias` is a second account with the address of `NAME`, in another letter case.
    pub async fn sign_in(&self, name: &str, group: &str) -> Client {
        let mailbox = name.strip_suffix("-alias").map_or(name.to_owned(), str::to_uppercase);
        let email = Some(format!("{mailbox}@example.com"));
        let person =
            Person { issuer: "https://id.example.test".into(), subject: name.into(), name: name.into(), email };
        let token = self.inner().people.sign_in(person, vec![group.into()], SIGN_IN_MINUTES).await.unwrap();
        Client { name: name.into(), url: self.url.clone(), token }
    }

    /// Has admin make a token that lasts 30 days.
    pub async fn service_token(&self, name: &str, scope: &str) -> Client {
        let made = self.admin.post("tokens", json!({ "name": name, "scopes": [scope], "days": 30 })).await.ok();
        Client { name: format!("Service token {name}"), url: self.url.clone(), token: text(&made["secret"]).into() }
    }

    pub async fn sign_in_everyone(&mut self) {
        self.owner = self.sign_in("owner", "shop-team").await;
        self.teammate = self.sign_in("teammate", "shop-team").await;
        self.admin = self.sign_in("admin", "admins").await;
        self.reviewer = self.sign_in("reviewer", "reviewers").await;
        self.auditor = self.sign_in("auditor", "auditors").await;
        self.outsider = self.sign_in("outsider", "visitors").await;
    }

    pub fn everyone(&self) -> [&Client; 6] {
        [&self.outsider, &self.auditor, &self.reviewer, &self.teammate, &self.owner, &self.admin]
    }

    /// A request for a 15 minute copy of `api-0` on Flight, unless `fields` says otherwise.
    pub fn request_body(fields: Value) -> Value {
        let mut request = json!({
            "cluster": "prod", "namespace": "shop-prod", "pod": "api-0", "container": "app",
            "mode": "copy", "minutes": 15, "reason": "Checkout answers 502",
        });
        merge(&mut request, fields);
        request
    }

    /// Sends such a request.
    pub async fn try_request(&self, client: &Client, fields: Value) -> Reply {
        // Lists are ordered by this time.
        self.clock.advance(Duration::from_millis(1));
        client.post("sessions", Self::request_body(fields)).await
    }

    /// The same for a request that has to succeed. Gives the session's id.
    pub async fn request(&self, client: &Client, fields: Value) -> String {
        text(&self.try_request(client, fields).await.ok()["id"]).to_owned()
    }

    /// A session of owner's on Flight, approved by teammate, whose shell runs.
    pub async fn active_session(&self, fields: Value) -> (String, Supervisor) {
        let id = self.request(&self.owner, fields).await;
        self.teammate.step(&id, "approve").await;
        self.owner.step(&id, "start").await;
        let supervisor = self.shell_of(&id).await;
        (id, supervisor)
    }

    /// Waits until the shell of a session on Flight runs.
    pub async fn shell_of(&self, id: &str) -> Supervisor {
        self.admin.wait_for(id, json!({ "state": "active" })).await;
        let supervisor = self.prod.supervisor(id).await;
        until_true("the shell to start", async || supervisor.is_shell_running()).await;
        supervisor
    }

    /// Has admin break the glass on a pod that does not exist, and gives the session, which has failed to start.
    pub async fn break_glass(&self) -> String {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let pod = format!("gone-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        self.try_request(&self.admin, json!({ "pod": pod, "glass_broken": true })).await.assert_problem(404, &pod);
        let page = self.admin.read("sessions?glass_broken=true").await;
        text(&items(&page["sessions"]).find(|session| session["target"]["name"] == pod).unwrap()["id"]).to_owned()
    }

    /// For each person who has any, the kinds of their notices about a session, oldest first.
    pub async fn notified(&self, id: &str) -> Value {
        let mut kinds = Map::new();
        for client in self.everyone() {
            kinds.insert(client.name.clone(), column(&client.notices(id).await, "kind").into());
        }
        kinds.retain(|_, kinds| *kinds != json!([]));
        kinds.into()
    }

    /// Waits until every notice has been delivered or given up, after which no channel gets more.
    pub async fn outbox_empty(&self) {
        until_true("an empty outbox", async || self.count("outbox").await == 0).await;
    }

    /// Runs SQL on the gateway's database, through a connection of the test's own.
    pub async fn sql(&self, statements: &str) {
        let mut database = self.database().await;
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut database).await.unwrap();
        database.close().await.unwrap();
    }

    /// `SELECT COUNT(*) FROM` these rows.
    pub async fn count(&self, rows: &str) -> i64 {
        let (query, mut database) = (format!("SELECT COUNT(*) FROM {rows}"), self.database().await);
        let count = sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(&mut database).await.unwrap();
        database.close().await.unwrap();
        count
    }

    /// Makes every insert into a table fail, until [`Self::allow_inserts`].
    pub async fn refuse_inserts(&self, table: &str) {
        let action = "BEGIN SELECT RAISE(FAIL, 'disk full'); END";
        self.sql(&format!("CREATE TRIGGER refuse_{table} BEFORE INSERT ON {table} {action}")).await;
    }

    pub async fn allow_inserts(&self, table: &str) {
        self.sql(&format!("DROP TRIGGER refuse_{table}")).await;
    }

    async fn database(&self) -> SqliteConnection {
        let options = SqliteConnectOptions::new().filename(self.path("tower.db")).create_if_missing(true);
        options.busy_timeout(super::TIMEOUT).connect().await.unwrap()
    }
}
