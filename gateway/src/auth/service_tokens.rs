//! Makes, checks and revokes service tokens.

use tower_shared::{
    permit::AdminPermit,
    refusal::Refusal,
    service_token::{CreatedToken, NewToken, PREFIX, ServiceToken},
};

use crate::{
    db::{self, Db},
    ids::{new_id, new_token},
};

/// So that a busy reader costs one write a minute.
const LAST_USE_SECONDS: u32 = 60;

pub async fn create(db: &Db, permit: &AdminPermit, asked: NewToken) -> db::Result<Result<CreatedToken, Refusal>> {
    let by = &permit.actor().person;
    let mut tx = db.write().await?;
    tx.check_not_revoked(by).await?;
    let token = match asked.checked(new_id(), by, tx.service_tokens().await?.len(), db.now()) {
        Ok(token) => token,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let secret = format!("{PREFIX}{}", new_token());
    tx.add_service_token(&token, &secret).await?;
    tx.audit(token.created()).await?;
    tx.commit().await?;
    Ok(Ok(CreatedToken { token, secret }))
}

/// False when there is no such token.
pub async fn revoke(db: &Db, permit: &AdminPermit, id: &str) -> db::Result<bool> {
    let mut tx = db.write().await?;
    let Some(token) = tx.service_tokens().await?.into_iter().find(|token| token.id == id) else { return Ok(false) };
    tx.remove_service_token(&token, &permit.actor().person).await?;
    tx.commit().await?;
    Ok(true)
}

/// The token that has this secret, unless it has expired.
pub async fn authenticate(db: &Db, secret: &str) -> db::Result<Option<ServiceToken>> {
    let now = db.now();
    let Some(mut token) = db.service_token(secret).await?.filter(|token| now < token.expires_at) else {
        return Ok(None);
    };
    if token.last_used_at.is_none_or(|at| at.plus_seconds(LAST_USE_SECONDS) <= now) {
        token.last_used_at = Some(now);
        db.update_service_token(&token).await?;
    }
    Ok(Some(token))
}
