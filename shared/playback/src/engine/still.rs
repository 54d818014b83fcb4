//! Describes a plain screen as rows of text, which the page shows while its terminal starts.

use avt::{Cell, Color};

use super::screen::Screen;
use crate::message::{Span, Still};

/// With more elements than this, the terminal would be as quick.
const MAX_SPANS: usize = 500;

/// `None` unless the page can make it look just as the terminal will: ASCII, in bold or not, in the 16 basic colours.
pub fn of(screen: &Screen) -> Option<Still> {
    let (size, cursor) = (screen.size(), screen.cursor());
    let rows: Vec<_> = (0..size.rows.into()).map(|row| spans(screen.line(row).cells())).collect::<Option<_>>()?;
    let cursor = ((cursor.col as u16).min(size.cols - 1), cursor.row as u16);
    (rows.iter().map(Vec::len).sum::<usize>() <= MAX_SPANS).then_some(Still { rows, cursor })
}

fn spans(cells: &[Cell]) -> Option<Vec<Span>> {
    let used = cells.iter().rposition(|cell| !cell.is_default()).map_or(0, |last| last + 1);
    cells[..used].chunk_by(|one, next| one.pen() == next.pen()).map(span).collect()
}

fn span(cells: &[Cell]) -> Option<Span> {
    let (pen, text) = (cells[0].pen(), cells.iter().map(Cell::char).collect::<String>());
    let colour = match pen.foreground() {
        None => None,
        Some(Color::Indexed(index @ 0..16)) => Some(index),
        Some(_) => return None,
    };
    let effects = [pen.is_faint(), pen.is_italic(), pen.is_underline(), pen.is_inverse(), pen.is_strikethrough()];
    let is_plain = text.is_ascii() && pen.background().is_none() && !effects.contains(&true);
    is_plain.then_some(Span { text, colour, bold: pen.is_bold() })
}
