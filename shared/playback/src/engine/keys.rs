//! Splits what a terminal sent into keys, and tells them from what the terminal said by itself.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key<'a> {
    /// An answer to a program's question, or a change of focus.
    Report,
    Mouse,
    PasteStart,
    PasteEnd,
    /// One character, or one key's escape sequence.
    Other(&'a str),
}

/// No answer that is known here is longer.
const LONGEST: usize = 64;

pub fn parse(mut input: &str) -> impl Iterator<Item = Key<'_>> {
    std::iter::from_fn(move || {
        let first = input.chars().next()?.len_utf8();
        let escaped = sequence(&input[..input.floor_char_boundary(LONGEST)]);
        let (key, length) = escaped.unwrap_or((Key::Other(&input[..first]), first));
        input = &input[length..];
        Some(key)
    })
}

fn sequence(input: &str) -> Option<(Key<'_>, usize)> {
    match input.as_bytes() {
        [0x1b, b'[', rest @ ..] => {
            let length = 3 + rest.iter().position(|byte| !(b' '..=b'?').contains(byte))?;
            Some((control_sequence(input.get(..length).filter(|_| rest[length - 3] >= b'@')?), length))
        }
        [0x1b, b'O', b'A'..=b'Z', ..] => Some((Key::Other(&input[..3]), 3)),
        [0x1b, kind @ (b']' | b'P'), ..] => {
            let end = 2 + input[2..].find(['\x07', '\x1b'])?;
            let terminator = ["\x07", "\x1b\\"].into_iter().find(|terminator| input[end..].starts_with(terminator))?;
            is_answer(*kind, &input[2..end]).then_some((Key::Report, end + terminator.len()))
        }
        _ => None,
    }
}

fn control_sequence(sequence: &str) -> Key<'_> {
    match &sequence.as_bytes()[2..] {
        b"200~" => Key::PasteStart,
        b"201~" => Key::PasteEnd,
        [b'<', .., b'M' | b'm'] => Key::Mouse,
        // The focus, the cursor's place, a status, the window, the terminal's kind, a mode, and the keyboard's flags.
        b"I" | b"O" | [_, .., b'R' | b'n' | b't'] | [b'?' | b'>', .., b'c'] | [.., b'$', b'y'] | [b'?', .., b'u'] => {
            Key::Report
        }
        _ => Key::Other(sequence),
    }
}

/// Only the forms that terminals answer in, or a command could be typed inside one to keep it out of the list.
fn is_answer(kind: u8, text: &str) -> bool {
    let only = |text: &str, others: &str| text.chars().all(|c| c.is_ascii_hexdigit() || others.contains(c));
    if kind == b']' {
        return text.split_once(";rgb:").is_some_and(|(which, colour)| only(which, ";") && only(colour, "/"));
    }
    match text.split_at_checked(3) {
        Some(("0$r" | "1$r", setting)) => only(setting, ";: \"mpqr"),
        Some(("0+r" | "1+r", capability)) => only(capability, "="),
        _ => text.strip_prefix(">|").is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || ".()".contains(c))),
    }
}
