//! The parts that every screen shares.

mod button;
mod call;
mod choice;
mod dialog;
pub mod file;
mod focus;
mod form;
mod icon;
mod keyboard;
mod list;
mod page;
mod surface;
mod term;
pub mod time;

pub use button::{Button, copy_button, copy_link_button, link, link_button};
pub use call::Call;
pub use choice::Choice;
pub use dialog::dialog;
pub use focus::{focus, keep_focus};
pub use form::{Field, form};
pub use icon::Icon;
pub use keyboard::shortcut_key;
pub use list::{dynamic, item, keyed, remount, rows, show};
pub use page::{Head, columns, explained_tier, set_title, tier_badge};
pub use surface::{
    Tone, badge, card, code, empty, facts, fold, group, hint, loading, notice, padded, row, stack, subsection, text,
    written,
};
pub use term::{Term, terms};

/// An id that no other element of the page has.
fn fresh_id() -> String {
    use std::sync::atomic::{AtomicU32, Ordering};
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("id-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}
