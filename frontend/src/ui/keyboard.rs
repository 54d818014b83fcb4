//! Shortcuts under any keyboard layout.

use web_sys::KeyboardEvent;

/// The key that a shortcut is matched with: the character typed, or where a layout has a letter of another alphabet,
/// the character that a US keyboard has in that place. So Ctrl+М under a Russian layout is Ctrl+V.
pub fn shortcut_key(event: &KeyboardEvent) -> String {
    let (key, code) = (event.key(), event.code());
    if key.is_ascii() {
        return key;
    }
    let place = match code.as_str() {
        "Comma" => ",",
        "Period" => ".",
        "Slash" => "/",
        "BracketLeft" => "[",
        "BracketRight" => "]",
        "Minus" => "-",
        "Equal" => "=",
        code => code.strip_prefix("Key").or(code.strip_prefix("Digit")).unwrap_or(&key),
    };
    place.to_ascii_lowercase()
}
