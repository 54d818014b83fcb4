//! The recording's size limit, in `tower-rules`, agrees with the cast's writer, in `tower-evidence`.

use tower_rules::fixtures::at;
use tower_shared::{cast::writer, limits::Times, terminal::SessionLimits};

#[test]
fn the_worst_output_fits_into_the_room() {
    let mut bytes = vec![0; SessionLimits::new(Times::default(), 6400, None, at(0)).room() as usize];
    bytes[0] = 0xff;
    let mut cast = Vec::new();
    writer::output(&mut cast, 0, &bytes);
    assert!(cast.len() <= 6400, "{}", cast.len());
}
