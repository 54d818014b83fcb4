//! Signals as descriptors, for `poll`.

use std::io::Read;
use std::os::unix::net::UnixStream;

/// A socket that becomes readable when the signal arrives.
pub fn pipe(signal: i32) -> std::io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;
    signal_hook::low_level::pipe::register(signal, writer)?;
    Ok(reader)
}

pub fn clear(mut pipe: &UnixStream) {
    while pipe.read(&mut [0; 64]).is_ok_and(|count| count > 0) {}
}
