//! `login` and `logout`.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tokio::time::{sleep, timeout};
use tower_rules::cli_login::{BeginLogin, BegunLogin, LIFETIME_SECONDS, LoginState, LoginView};
use url::Url;

use super::summary;
use crate::{
    api::{Api, Failure, Me},
    args::Login,
    browser,
    output::{duration, say},
    sign_in::{self, SignIn},
};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const MAX_PEM_BYTES: u64 = 1 << 20;

pub async fn login(args: Login) -> Result<()> {
    let path = sign_in::path()?;
    // A file that cannot be read is about to be replaced.
    let earlier = SignIn::load(&path).ok().flatten();
    let url = match (&args.url, &earlier) {
        (Some(text), _) => sign_in::gateway_url(text, args.allow_http)?,
        (None, Some(earlier)) => earlier.url.clone(),
        (None, None) => bail!("Give Tower's address: kubectl tower login https://tower.example.com"),
    };
    let (same, other): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|earlier| earlier.url == url);
    let mut stored = same.into_iter().next().unwrap_or_else(|| SignIn::new(url, None));
    if let Some(file) = &args.certificate_authority {
        stored.certificate_authority = Some(read_pem(file)?);
    }
    let api = Api::new(&stored)?;
    if !stored.token.is_empty() {
        match api.get::<Me>("me").await {
            Ok(Me { actor, .. }) => {
                stored.save(&path)?;
                say(format!("Already signed in as {}. To change that, log out first.", summary::person(&actor.person)));
                return Ok(());
            }
            Err(failure) => ensure!(failure.is_signed_out(), failure),
        }
    }

    let BegunLogin { token, url: link, code } = begin(&api).await?;
    let link = Url::parse(&link).ok().filter(|link| matches!(link.scheme(), "http" | "https"));
    let link = link.context("Tower gave no link to confirm on. Check its public_url.")?;
    say(format!("Open {link}"));
    say(format!("and type this code there: {code}"));
    if !args.no_browser {
        browser::open(&link);
    }
    stored.token.clone_from(&token);
    let api = api.with_token(token);
    let confirmed = timeout(Duration::from_secs((LIFETIME_SECONDS + 30).into()), confirmation(&api)).await;
    let until = confirmed.ok().context("Tower stopped answering. Check your network, and log in again.")??.until;
    stored.save(&path)?;
    let Me { actor, now, .. } = api.get("me").await?;
    let left = duration(now.seconds_until(until.unwrap_or(now)));
    say(format!("Signed in to {} as {}, for {left}.", api.origin(), summary::person(&actor.person)));
    for replaced in other {
        if let Err(error) = end(&replaced).await {
            say(format!("The sign-in to {} is forgotten, but was not ended. {error:#}", replaced.url));
        }
    }
    Ok(())
}

async fn begin(api: &Api) -> Result<BegunLogin> {
    let host = hostname::get().unwrap_or_default().to_string_lossy().replace(char::is_whitespace, "-");
    let begun = api.post("/auth/cli", &BeginLogin { host }).await;
    ensure!(
        !begun.as_ref().is_err_and(Failure::is_not_found),
        "{} takes no sign-in from a terminal. Check the address, or have Tower upgraded.",
        api.origin()
    );
    Ok(begun?)
}

async fn confirmation(api: &Api) -> Result<LoginView> {
    loop {
        sleep(POLL_INTERVAL).await;
        match api.get::<LoginView>("/auth/cli").await {
            Ok(login) if login.state == LoginState::Confirmed => return Ok(login),
            Ok(login) => ensure!(login.state == LoginState::Waiting, "The sign-in was denied. Log in again to retry."),
            Err(failure) => ensure!(failure.is_transient(), failure),
        }
    }
}

fn read_pem(file: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(file).and_then(|file| file.take(MAX_PEM_BYTES + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("Cannot read {}", file.display()))?;
    ensure!(bytes.len() as u64 <= MAX_PEM_BYTES, "{} is over 1 MiB. Give only Tower's authority.", file.display());
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The file stays until the gateway has ended the sign-in, so that a failed logout can be tried again.
pub async fn logout() -> Result<()> {
    let path = sign_in::path()?;
    let Some(stored) = SignIn::load(&path)? else {
        say("You are not signed in.");
        return Ok(());
    };
    end(&stored).await.context("You are still signed in")?;
    fs::remove_file(&path).with_context(|| format!("Signed out, but cannot remove {}", path.display()))?;
    say("Signed out.");
    Ok(())
}

async fn end(stored: &SignIn) -> Result<()> {
    Ok(Api::new(stored)?.post("/auth/logout", &json!({})).await?)
}
