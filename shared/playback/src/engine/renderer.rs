//! Writes a screen as the escape sequences that draw it, leaving out the rows that have not changed.

use avt::{Cell, Color, Pen};

use super::screen::Screen;
use super::text::fold_character;
use tower_rules::terminal::Size;

/// Each change of style is an element in the page. Past this many on one screen, the rest is drawn plain.
const MAX_STYLE_CHANGES: usize = 12_000;
const HIGHLIGHT: &str = "\x1b[0;30;103m";
/// If the page's terminal finds a character wider than avt does, the row is cut and the others stay in place.
const NO_WRAPPING: &str = "\x1b[?7l";

#[derive(Default)]
pub struct Renderer {
    size: Option<Size>,
    rows: Vec<String>,
    highlighted: Vec<char>,
}

impl Renderer {
    pub fn highlight(&mut self, query: &str) {
        self.highlighted = query.chars().map(fold_character).collect();
    }

    pub fn render(&mut self, screen: &Screen) -> String {
        let size = screen.size();
        if self.size.replace(size) != Some(size) {
            self.rows.clear();
        }
        let mut style_changes = 0;
        let rows: Vec<_> =
            (0..size.rows.into()).map(|row| self.row(screen.line(row).cells(), &mut style_changes)).collect();
        let mut paint = NO_WRAPPING.to_owned();
        for (number, row) in rows.iter().enumerate().filter(|(number, row)| self.rows.get(*number) != Some(row)) {
            paint += &format!("\x1b[{}H\x1b[m\x1b[2K{row}", number + 1);
        }
        self.rows = rows;
        let cursor = screen.cursor();
        paint
            + &format!("\x1b[{};{}H\x1b[?25{}", cursor.row + 1, cursor.col + 1, if cursor.visible { 'h' } else { 'l' })
    }

    fn row(&self, cells: &[Cell], style_changes: &mut usize) -> String {
        let used = cells.iter().rposition(|cell| !cell.is_default()).map_or(0, |last| last + 1);
        let cells: Vec<_> = cells[..used].iter().filter(|cell| cell.width() > 0).collect();
        let (mut row, mut current, mut highlighted_until) = (String::new(), Some(Pen::default()), 0);
        for (offset, cell) in cells.iter().enumerate() {
            if self.match_starts(&cells[offset..]) {
                highlighted_until = offset + self.highlighted.len();
            }
            let pen = if *style_changes < MAX_STYLE_CHANGES { *cell.pen() } else { Pen::default() };
            let wanted = (offset >= highlighted_until || *style_changes >= MAX_STYLE_CHANGES).then_some(pen);
            if wanted != current {
                row += &wanted.map_or_else(|| HIGHLIGHT.to_owned(), style);
                (current, *style_changes) = (wanted, *style_changes + 1);
            }
            row.push(cell.char());
        }
        row
    }

    fn match_starts(&self, cells: &[&Cell]) -> bool {
        let shown = cells.iter().map(|cell| fold_character(cell.char())).take(self.highlighted.len());
        !self.highlighted.is_empty() && shown.eq(self.highlighted.iter().copied())
    }
}

fn style(pen: Pen) -> String {
    let mut sequence = "\x1b[0".to_owned();
    let attributes = [
        (pen.is_bold(), ";1"),
        (pen.is_faint(), ";2"),
        (pen.is_italic(), ";3"),
        (pen.is_underline(), ";4"),
        (pen.is_inverse(), ";7"),
        (pen.is_strikethrough(), ";9"),
    ];
    sequence.extend(attributes.into_iter().filter_map(|(set, code)| set.then_some(code)));
    for (code, colour) in [(38, pen.foreground()), (48, pen.background())] {
        match colour {
            Some(Color::Indexed(index)) => sequence += &format!(";{code};5;{index}"),
            Some(Color::RGB(rgb)) => sequence += &format!(";{code};2;{};{};{}", rgb.r, rgb.g, rgb.b),
            None => {}
        }
    }
    sequence + "m"
}
