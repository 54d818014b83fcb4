//! Keeps UTF-8 characters whole across reads.

/// Holds back a UTF-8 character that is split across reads, so that it lands whole in one event.
#[derive(Debug, Default)]
pub struct WholeCharacters {
    held: Vec<u8>,
}

impl WholeCharacters {
    /// What was held and `bytes`, but for an unfinished character at their end.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut whole = [&self.held[..], bytes].concat();
        let is_unfinished = |start: &usize| {
            str::from_utf8(&whole[*start..]).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
        };
        let end = (whole.len().saturating_sub(3)..whole.len()).find(is_unfinished).unwrap_or(whole.len());
        self.held = whole.split_off(end);
        whole
    }

    /// What is still held when the stream ends.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}
