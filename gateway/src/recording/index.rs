//! Copies what a recording ran into the database, for search.
//!
//! It is part of the seal, so a sealed recording is always indexed, from the very bytes that are signed. A seal that
//! runs again writes the same batches over the old ones.

use tower_shared::{
    cast::trace::Trace,
    history::{Batch, Batcher},
};

use crate::db::{self, Db};

#[derive(Default)]
pub(super) struct Indexer {
    batcher: Batcher,
    full: Vec<Batch>,
    saved: u32,
}

impl Indexer {
    pub fn add(&mut self, millis: u32, event: Trace) {
        self.full.extend(self.batcher.push(millis, event));
    }

    /// Call it once the bytes read so far have passed their check.
    pub async fn save_full_batches(&mut self, db: &Db, id: &str) -> db::Result<()> {
        for batch in std::mem::take(&mut self.full) {
            db.save_command_batch(id, self.saved, &batch).await?;
            self.saved += 1;
        }
        Ok(())
    }

    pub async fn finish(mut self, db: &Db, id: &str) -> db::Result<()> {
        self.full.extend(std::mem::take(&mut self.batcher).finish());
        self.save_full_batches(db, id).await
    }
}
