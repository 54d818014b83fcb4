//! One line of input, as its keys spell it.

use crate::engine::keys::Key;

const MAX_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Typed {
    pub text: String,
    /// History, completion or cursor keys were used, so only the screen knows the text.
    pub edited: bool,
    /// What stood before the cursor at the first key, if that may be a prompt.
    pub prompt: Option<String>,
    /// What stood after the cursor then. zsh and fish can have a second prompt there.
    pub right_prompt: String,
    /// It came in one piece with the line before.
    pub pasted: bool,
    /// The guess that was made when it was echoed with no prompt before it.
    pub echo: Option<usize>,
    /// Inside a bracketed paste, where Enter and Tab are text.
    pub in_paste: bool,
}

impl Typed {
    /// Gives whether the key ends the line.
    pub fn press(&mut self, key: Key) -> bool {
        match key {
            Key::PasteStart | Key::PasteEnd => self.in_paste = key == Key::PasteStart,
            Key::Other("\r" | "\n") if !self.in_paste => return true,
            Key::Other(_) if self.text.len() >= MAX_BYTES => self.edited = true,
            Key::Other("\r" | "\n") => self.text.push('\n'),
            Key::Other("\t") if self.in_paste => self.text.push('\t'),
            Key::Other("\x7f" | "\x08") => drop(self.text.pop()),
            Key::Other(text) if !text.starts_with(char::is_control) => self.text.push_str(text),
            _ => self.edited = true,
        }
        false
    }

    pub fn is_blank(&self) -> bool {
        !self.edited && self.text.trim().is_empty()
    }

    /// If `shown` ends with the echo of this line, what stands before that in its first line.
    pub fn before_echo<'a>(&self, shown: &'a str) -> Option<&'a str> {
        let mut rest = Some(shown).filter(|_| !self.edited && !self.is_blank())?;
        for character in visible(&self.text).rev() {
            rest = rest.trim_end().strip_suffix(character)?;
        }
        Some(rest.rsplit_once('\n').map_or(rest, |(_, line)| line))
    }

    /// The text to list for what stood after the prompt. The keys have the exact spacing, where the two agree.
    pub fn best_text<'a>(&'a self, shown: &'a str) -> &'a str {
        let mut keys = visible(&self.text);
        let starts_alike = visible(shown).all(|character| keys.next() == Some(character));
        // The rest of a bracketed paste may not have been drawn yet.
        let is_all = keys.next().is_none() || (self.text.contains('\n') && !shown.trim().is_empty());
        if starts_alike && is_all && !self.edited { &self.text } else { shown }
    }
}

/// Shells indent, wrap and expand tabs as they like, so spaces are not compared.
fn visible(text: &str) -> impl DoubleEndedIterator<Item = char> {
    text.chars().filter(|character| !character.is_whitespace())
}
