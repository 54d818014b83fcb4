//! Copies what a recording ran into the database, for search.
//!
//! It is part of the seal, so a sealed recording is always indexed, from the very bytes that are signed. A seal that
//! runs again writes the same batches over the old ones.

use tower_shared::{
    cast::trace::events_in,
    history::{Batch, Batcher},
};

use crate::db::{self, Db};

#[derive(Default)]
pub(super) struct Indexer {
    /// The start of a line whose end has not come yet.
    unfinished: Vec<u8>,
    batcher: Batcher,
    full: Vec<Batch>,
    saved: u32,
}

impl Indexer {
    /// Takes the next bytes of the cast.
    pub fn read(&mut self, bytes: &[u8]) {
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        if whole > 0 {
            self.unfinished.extend_from_slice(&bytes[..whole]);
            let events = events_in(&self.unfinished);
            self.full.extend(events.filter_map(|(millis, trace)| self.batcher.push(millis, trace)));
            self.unfinished.clear();
        }
        self.unfinished.extend_from_slice(&bytes[whole..]);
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
