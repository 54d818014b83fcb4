//! Begins, confirms and denies the logins of `kubectl tower`. They are in the database, so any replica takes each step.

use tower_shared::{
    audit::Draft,
    cli_login::{self, BeginLogin, Login, MAX_WAITING, MAX_WAITING_PER_ADDRESS, TOKEN_PREFIX},
    person::Person,
    refusal::Refusal,
};

use crate::{
    db::{self, Db, SignInId, Tx},
    ids::{new_id, new_token, token_hash},
};

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("This sign-in has expired, or never began. Run kubectl tower login again.")]
    NotFound,
    #[error("Too many sign-ins wait for a confirmation. Try again in five minutes.")]
    TooMany,
    #[error("You can't confirm a sign-in from a terminal. Open its link in a browser that is signed in.")]
    NotABrowser,
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Database(#[from] db::Error),
}

pub struct Begun {
    pub id: String,
    pub token: String,
    pub code: String,
}

pub async fn begin(db: &Db, asked: BeginLogin, address: String) -> Result<Begun, LoginError> {
    let (id, token, code) = (new_id(), format!("{TOKEN_PREFIX}{}", new_token()), cli_login::code(rand::random()));
    let login = Login::new(asked, address, code_hash(&id, &code), db.now())?;
    // Counted first by a read, so that a flood from callers who have not signed in holds up no write.
    let (from_address, in_all) = db.waiting_cli_logins(&login.address).await?;
    if from_address >= MAX_WAITING_PER_ADDRESS || in_all >= MAX_WAITING {
        return Err(LoginError::TooMany);
    }
    let mut tx = db.write().await?;
    if !tx.add_cli_login(&id, &token, &login, MAX_WAITING_PER_ADDRESS).await? {
        return Err(LoginError::TooMany);
    }
    tx.commit_quietly().await?;
    Ok(Begun { id, token, code })
}

/// The login that was looked up, unless it has expired.
pub fn unexpired(db: &Db, found: Option<Login>) -> Result<Login, LoginError> {
    found.filter(|login| !login.has_expired(db.now())).ok_or(LoginError::NotFound)
}

/// Signs the terminal in as `by`, for as long as the sign-in `browser` lasts.
pub async fn confirm(db: &Db, id: &str, code: &str, by: &Person, browser: Option<SignInId>) -> Result<(), LoginError> {
    let mut tx = db.write().await?;
    // Read in the transaction, so that a sign-out or a revocation either comes first or ends the new sign-in too.
    let Some(until) = tx.browser_sign_in_end(browser).await? else {
        tx.audit(Draft::refusal(by, "confirm_sign_in", LoginError::NotABrowser)).await?;
        tx.commit_quietly().await?;
        return Err(LoginError::NotABrowser);
    };
    let mut login = unexpired(db, tx.cli_login(id).await?)?;
    match login.confirm(by, &code_hash(id, code), until) {
        Ok(entry) => {
            tx.add_cli_sign_in(id, by, until).await?;
            save(tx, id, &login, Some(entry)).await
        }
        Err(refusal) => {
            let is_denied = matches!(refusal, Refusal::Forbidden(_));
            let entry = is_denied.then(|| login.describe(Draft::refusal(by, "confirm_sign_in", &refusal)));
            save(tx, id, &login, entry).await?;
            Err(refusal.into())
        }
    }
}

pub async fn deny(db: &Db, id: &str, by: &Person) -> Result<(), LoginError> {
    let mut tx = db.write().await?;
    let mut login = unexpired(db, tx.cli_login(id).await?)?;
    let entry = login.deny(by)?;
    save(tx, id, &login, Some(entry)).await
}

async fn save(mut tx: Tx<'_>, id: &str, login: &Login, entry: Option<Draft>) -> Result<(), LoginError> {
    tx.save_cli_login(id, login).await?;
    let Some(entry) = entry else { return Ok(tx.commit_quietly().await?) };
    tx.audit(entry).await?;
    Ok(tx.commit().await?)
}

fn code_hash(id: &str, code: &str) -> String {
    token_hash(&format!("{id} {}", cli_login::normalized(code)))
}
