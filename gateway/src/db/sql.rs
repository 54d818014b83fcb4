//! Builds a query whose shape depends on a caller's filters. sqlx's own builder writes `?`, which PostgreSQL does not take.

use std::collections::HashMap;

use sqlx::{Any, AssertSqlSafe, FromRow, any::AnyRow};

use super::{Db, Result};

/// The values that one query binds. Text from a caller is only ever bound.
pub(super) struct Sql<'a> {
    db: &'a Db,
    values: Vec<Value>,
    places: HashMap<Value, usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Value {
    Text(String),
    Number(i64),
}

impl<'a> Sql<'a> {
    pub fn new(db: &'a Db) -> Self {
        Self { db, values: Vec::new(), places: HashMap::new() }
    }

    pub fn is_postgres(&self) -> bool {
        self.db.postgres
    }

    /// Returns its placeholder.
    pub fn text(&mut self, text: &str) -> String {
        self.bind(Value::Text(text.into()))
    }

    pub fn number(&mut self, number: i64) -> String {
        self.bind(Value::Number(number))
    }

    pub fn texts(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
        texts.into_iter().map(|text| self.text(text.as_ref())).collect()
    }

    /// Where `text` is in `column`, counted from 1, or 0. Unlike in LIKE, no character has a meaning.
    pub fn position(&mut self, column: &str, text: &str) -> String {
        format!("{}({column}, {})", if self.db.postgres { "strpos" } else { "instr" }, self.text(text))
    }

    pub fn contains(&mut self, column: &str, text: &str) -> String {
        format!("{} > 0", self.position(column, text))
    }

    pub async fn fetch<R>(self, query: String) -> Result<Vec<R>>
    where
        R: for<'r> FromRow<'r, AnyRow> + Send + Unpin,
    {
        let mut query = sqlx::query_as::<Any, R>(AssertSqlSafe(query));
        for value in self.values {
            query = match value {
                Value::Text(text) => query.bind(text),
                Value::Number(number) => query.bind(number),
            };
        }
        Ok(query.fetch_all(&self.db.pool).await?)
    }

    /// For a query of one text column.
    pub async fn fetch_texts(self, query: String) -> Result<Vec<String>> {
        Ok(self.fetch(query).await?.into_iter().map(|(text,)| text).collect())
    }

    /// A value is bound once however often it is named, since a query may have only so many.
    fn bind(&mut self, value: Value) -> String {
        let place = self.places.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len()
        });
        format!("${place}")
    }
}
