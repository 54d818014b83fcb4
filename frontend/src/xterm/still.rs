//! A recording's first screen as plain text, placed as xterm.js will place it. Opening a terminal and drawing on it
//! for the first time take longer than all the rest of the page.

use leptos::prelude::document;
use tower_shared::playback::message::{Span, Still};
use tower_shared::terminal::Size;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::HtmlElement;

use super::{PALETTE, fitting_font_size};

/// Dropping it removes it.
pub struct StillScreen(HtmlElement);

impl StillScreen {
    /// Covers `parent`. `None` if the cursor would be out of view, since the terminal then opens panned to it.
    pub fn show(parent: &HtmlElement, size: Size, still: &Still) -> Option<Self> {
        let screen = Self(rows(still).ok()?);
        screen.0.set_class_name("player-still");
        let style = screen.0.style();
        style.set_property("width", &format!("{}ch", size.cols)).ok()?;
        // In whole hundredths, which keeps the code that prints fractions out of the download.
        let hundredths = (fitting_font_size(parent, size) * 100.0) as u32;
        style.set_property("font-size", &format!("{hundredths}e-2px")).ok()?;
        parent.append_child(&screen.0).ok()?;

        let (col, row) = still.cursor;
        let right = screen.0.offset_width() * i32::from(col + 1) / i32::from(size.cols);
        let bottom = screen.0.offset_height() * i32::from(row + 1) / i32::from(size.rows);
        (right <= parent.client_width() && bottom <= parent.client_height()).then_some(screen)
    }
}

impl Drop for StillScreen {
    fn drop(&mut self) {
        self.0.remove();
    }
}

fn rows(still: &Still) -> Result<HtmlElement, JsValue> {
    let rows = element("div")?;
    for spans in &still.rows {
        let row = rows.append_child(&element("div")?.into())?;
        for part in spans {
            row.append_child(&span(part)?.into())?;
        }
    }
    Ok(rows)
}

fn span(Span { text, colour, bold }: &Span) -> Result<HtmlElement, JsValue> {
    let span = element(if *bold { "b" } else { "span" })?;
    span.set_text_content(Some(text));
    // xterm.js draws bold text in the bright half of the palette.
    if let Some((_, colour)) = colour.and_then(|index| PALETTE.get(usize::from(if *bold { index | 8 } else { index })))
    {
        span.style().set_property("color", colour)?;
    }
    Ok(span)
}

fn element(tag: &str) -> Result<HtmlElement, JsValue> {
    document().create_element(tag).map(JsCast::unchecked_into)
}
