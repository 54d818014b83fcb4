//! The accounts that an admin has shut out.

use serde::{Deserialize, Serialize};
use sqlx::AnyConnection;
use tower_shared::{
    permit::AdminPermit,
    person::Person,
    revocation::{Account, Revocation},
    time::Time,
};

use super::{Change, Db, Error, KnownPerson, Result, Tx, from_json, to_json};
use crate::blocking;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    revocation: Revocation,
}

async fn accounts(conn: &mut AnyConnection) -> Result<Vec<Account>> {
    let query =
        "SELECT people.body, signed_in_at, revocations.body FROM people LEFT JOIN revocations USING (person_key)";
    let rows: Vec<(String, i64, Option<String>)> = sqlx::query_as(query).fetch_all(conn).await?;
    let account = |(known, signed_in_at, stored): (String, i64, Option<String>)| {
        Ok(Account {
            person: from_json::<KnownPerson>(&known)?.person,
            signed_in_at: Time::from_millis(signed_in_at),
            revocation: stored.as_deref().map(from_json::<Stored>).transpose()?.map(|stored| stored.revocation),
        })
    };
    blocking::run(move || rows.into_iter().map(account).collect()).await
}

impl Db {
    /// Every account that has ever signed in.
    pub async fn accounts(&self, _: &AdminPermit) -> Result<Vec<Account>> {
        accounts(&mut *self.pool.acquire().await?).await
    }

    /// In lower case.
    pub async fn revoked_emails(&self) -> Result<Vec<String>> {
        Ok(sqlx::query_scalar("SELECT email FROM revocations WHERE email <> ''").fetch_all(&self.pool).await?)
    }
}

impl Tx<'_> {
    pub async fn accounts(&mut self) -> Result<Vec<Account>> {
        accounts(self.conn()).await
    }

    /// Whether this account is revoked, or another with its verified address.
    pub async fn is_revoked(&mut self, person: &Person) -> Result<bool> {
        let query = sqlx::query("SELECT 1 FROM revocations WHERE person_key = $1 OR (email = $2 AND email <> '')");
        let query = query.bind(person.key()).bind(person.email_key().unwrap_or_default());
        Ok(query.fetch_optional(self.conn()).await?.is_some())
    }

    /// Fails with [`Error::Revoked`]. Writes take turns, so this stops a call that was under way at the revocation.
    pub async fn check_not_revoked(&mut self, person: &Person) -> Result<()> {
        if self.is_revoked(person).await? { Err(Error::Revoked) } else { Ok(()) }
    }

    /// Shuts an account out, and ends its sign-ins.
    pub async fn revoke(&mut self, person: &Person, revocation: Revocation) -> Result<()> {
        // Any page may name them as an approver, and their own sockets have to close.
        self.note(Change::Everything);
        sqlx::query("INSERT INTO revocations (person_key, email, body) VALUES ($1, $2, $3)")
            .bind(person.key())
            .bind(person.email_key().unwrap_or_default())
            .bind(to_json(&Stored { format: 1, revocation })?)
            .execute(self.conn())
            .await?;
        sqlx::query("DELETE FROM sign_ins WHERE person_key = $1").bind(person.key()).execute(self.conn()).await?;
        Ok(())
    }

    pub async fn restore(&mut self, person: &Person) -> Result<()> {
        self.note(Change::Everything);
        sqlx::query("DELETE FROM revocations WHERE person_key = $1").bind(person.key()).execute(self.conn()).await?;
        Ok(())
    }
}
