//! Plays casts that asciinema and its player wrote or test with.
//!
//! `TOWER_VECTORS` names a folder whose `casts/` holds these files from asciinema's `tests/casts` and
//! asciinema-player's `tests/assets`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tower_shared::cast::reader::Unreadable;
use tower_shared::playback::Playback;
use tower_shared::playback::message::Place;

/// Each file with its last size, and some text that it shows.
const CASES: [(&str, (u16, u16), &str); 5] = [
    ("demo.cast", (75, 18), "vim"),
    ("full-v2.cast", (80, 40), "żółć"),
    ("full-v3.cast", (80, 40), "żółć"),
    ("markers-input.cast", (80, 24), "done"),
    ("resizing.cast", (50, 10), "hello world!"),
];

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(env::var_os("TOWER_VECTORS").ok_or("TOWER_VECTORS is not set")?).join("casts");
    for (name, size, text) in CASES {
        let mut playback = play(&folder.join(name))?;
        let last = playback.show(Place::Time(u32::MAX)).ok_or("no last frame")?;
        assert_eq!((last.size.cols, last.size.rows), size, "{name}");
        assert_eq!(playback.progress().damage, None, "{name}");
        assert!(!playback.search(text).is_empty(), "{name} does not show {text}");
        println!("ok {name}");
    }
    let refusal = play(&folder.join("demo.json")).err().ok_or("v1 was not refused")?;
    assert_eq!(refusal.downcast_ref(), Some(&Unreadable::Version1));
    println!("ok demo.json");
    Ok(())
}

fn play(path: &Path) -> Result<Playback, Box<dyn Error>> {
    let cast = fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let mut playback = Playback::new(cast.len() as u64);
    playback.push(&cast)?;
    playback.finish()?;
    playback.index(u64::MAX);
    Ok(playback)
}
