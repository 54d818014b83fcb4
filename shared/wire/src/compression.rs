//! Compresses large pieces of output or of a download with LZ4, each by itself.
//!
//! Anyone who reads the container's log sees each report's length, and a compressed length depends on the content. So
//! input, command lines and output of the size of a screen are never compressed, and the rest is padded to coarse steps.

use lz4_flex::block;

use crate::codec::{Reader, Writer};
use crate::{MAX_REPORT_LOAD, WireError};

const SMALLEST_PIECE: usize = 16 * 1024;
const PADDING_STEP: usize = 1024;

/// The codec for one report. Its pieces may expand to [`MAX_REPORT_LOAD`] bytes together, as if none were compressed.
pub struct Compression {
    room: usize,
}

impl Compression {
    pub fn for_report() -> Self {
        Self { room: MAX_REPORT_LOAD }
    }

    /// The piece's length, its LZ4 block and the padding. `None` if the piece is to go as it is.
    pub fn compress(&mut self, piece: &[u8]) -> Option<Vec<u8>> {
        let room = self.room.checked_sub(piece.len()).filter(|_| piece.len() >= SMALLEST_PIECE)?;
        let mut out = Writer::default();
        out.number(piece.len() as u64).bytes(&block::compress(piece));
        let padded = Some(out.0.len().next_multiple_of(PADDING_STEP)).filter(|&padded| padded < piece.len())?;
        out.0.resize(padded, 0);
        self.room = room;
        Some(out.0)
    }

    /// Checks the stated length before it allocates.
    pub fn decompress(&mut self, mut from: Reader) -> Result<Vec<u8>, WireError> {
        let length = from.narrow()?;
        self.room = self.room.checked_sub(length).ok_or(WireError::Malformed)?;
        let mut piece = vec![0; length];
        match block::decompress_into(from.bytes()?, &mut piece) {
            Ok(written) if written == length => Ok(piece),
            _ => Err(WireError::Malformed),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{DownloadEvent, Event, EventKind, Feature, Features, Report};

    use super::*;

    fn report_of(pieces: &[&[u8]]) -> Report {
        let download = pieces.iter().map(|piece| (1, DownloadEvent::Data(piece.to_vec()))).collect();
        Report { download, ..Report::default() }
    }

    fn decompress(stated: usize, block: &[u8]) -> Result<Vec<u8>, WireError> {
        let mut out = Writer::default();
        out.number(stated as u64).bytes(block);
        Compression::for_report().decompress(Reader(&out.0))
    }

    fn report_with(kind: EventKind) -> Report {
        Report { latest: 1, events: vec![Event { micros: 0, kind }], ..Report::default() }
    }

    #[test]
    fn large_pieces_are_compressed_for_a_gateway_that_can_read_them() {
        let text = b"status=200\n".repeat(4000);
        for report in [report_of(&[&text]), report_with(EventKind::Output(text.clone()))] {
            assert!(report.encode().len() < 2 * PADDING_STEP);
            assert!(report.encode_for(Features::NONE.with(Feature::Download)).ends_with(&text));
            assert_eq!(Report::decode(&report.encode()), Ok(report));
        }
    }

    #[test]
    fn input_and_small_output_are_never_compressed() {
        let (small, large) = (vec![b'x'; SMALLEST_PIECE - 1], vec![b'x'; 2 * SMALLEST_PIECE]);
        assert!(report_with(EventKind::Output(small.clone())).encode().ends_with(&small));
        assert!(report_with(EventKind::Input(large.clone())).encode().ends_with(&large));
    }

    #[test]
    fn a_length_shows_only_whole_steps() {
        let length = |guess: &str| {
            let piece = format!("{}token=8f3a61c07be2 {guess}{}", "-".repeat(9000), "-".repeat(9000));
            report_of(&[piece.as_bytes()]).encode().len()
        };
        assert_eq!(length("token=8f3a61c07be2"), length("token=5d94e0b7a31c"));
    }

    #[test]
    fn a_block_must_have_exactly_its_stated_length() {
        let block = block::compress(&[7; 5000]);
        assert_eq!(decompress(5000, &block), Ok(vec![7; 5000]));
        for (stated, block) in [(4999, &block[..]), (5001, &block), (usize::MAX, &block), (5000, &block[..9])] {
            assert_eq!(decompress(stated, block), Err(WireError::Malformed));
        }
    }

    #[test]
    fn a_report_never_expands_beyond_what_it_could_hold_uncompressed() {
        let piece = vec![0; MAX_REPORT_LOAD / 2 + 1];
        let (header, one) = (report_of(&[]).encode(), report_of(&[&piece]).encode());
        assert_eq!(Report::decode(&[&one, &one[header.len()..]].concat()), Err(WireError::Malformed));
        let two = report_of(&[&piece, &piece]);
        assert_eq!(Report::decode(&two.encode()), Ok(two));
    }
}
