//! Writes a screen as the escape sequences that draw it, leaving out the rows that have not changed.

use avt::{Color, Pen};

use super::clusters::is_stand_in;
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

    /// Nothing has been rendered, and nothing is to be highlighted.
    pub fn is_unused(&self) -> bool {
        self.size.is_none() && self.highlighted.is_empty()
    }

    /// Also gives the column and row of the highlighted match that is nearest to the cursor.
    pub fn render(&mut self, screen: &Screen) -> (String, Option<(u16, u16)>) {
        let size = screen.size();
        if self.size.replace(size) != Some(size) {
            self.rows.clear();
        }
        let mut style_changes = 0;
        let (highlights, found) = self.matches(screen);
        let rows: Vec<_> = (highlights.chunks(screen.cols()).enumerate())
            .map(|(number, highlights)| row(screen, number, highlights, &mut style_changes))
            .collect();
        let mut paint = NO_WRAPPING.to_owned();
        for (number, row) in rows.iter().enumerate().filter(|(number, row)| self.rows.get(*number) != Some(row)) {
            paint += &format!("\x1b[{}H\x1b[m\x1b[2K{row}", number + 1);
        }
        self.rows = rows;
        let cursor = screen.cursor();
        paint +=
            &format!("\x1b[{};{}H\x1b[?25{}", cursor.row + 1, cursor.col + 1, if cursor.visible { 'h' } else { 'l' });
        (paint, found)
    }

    /// For each cell, whether it is part of a match. A match may run on from a row that is filled to its edge.
    fn matches(&self, screen: &Screen) -> (Vec<bool>, Option<(u16, u16)>) {
        let (cols, rows) = (screen.cols(), usize::from(screen.size().rows));
        let mut highlights = vec![false; cols * rows];
        if self.highlighted.is_empty() {
            return (highlights, None);
        }
        let (mut shown, mut text) = (Vec::new(), String::new());
        for row in 0..rows {
            // A wide character that does not fit leaves the last cell empty.
            let has_gap = row + 1 < rows && screen.line(row + 1)[0].width() == 2 && screen.written(row).len() < cols;
            for (col, cell) in screen.line(row).cells()[..cols - usize::from(has_gap)].chunks(1).enumerate() {
                text.clear();
                screen.push_text(&mut text, cell);
                shown.extend(text.chars().map(|character| (fold_character(character), row * cols + col)));
            }
            shown.extend((!screen.is_filled(row)).then_some(('\n', row * cols)));
        }
        let is_match = |run: &&[(char, usize)]| run.iter().map(|(character, _)| character).eq(&self.highlighted);
        let starts = shown.windows(self.highlighted.len()).filter(is_match).map(|run| {
            run.iter().for_each(|&(_, cell)| highlights[cell] = true);
            run[0].1
        });
        let nearest = starts.min_by_key(|cell| (cell / cols).abs_diff(screen.cursor().row));
        (highlights, nearest.map(|cell| ((cell % cols) as u16, (cell / cols) as u16)))
    }
}

fn row(screen: &Screen, number: usize, highlights: &[bool], style_changes: &mut usize) -> String {
    let cells = screen.line(number).cells();
    let used = cells.iter().rposition(|cell| !cell.is_default()).map_or(0, |last| last + 1);
    let (mut row, mut current) = (String::new(), Some(Pen::default()));
    for (col, cell) in cells[..used].iter().enumerate().filter(|(_, cell)| cell.width() > 0) {
        let pen = if *style_changes < MAX_STYLE_CHANGES { *cell.pen() } else { Pen::default() };
        let wanted = (!highlights[col] || *style_changes >= MAX_STYLE_CHANGES).then_some(pen);
        if wanted != current {
            row += &wanted.map_or_else(|| HIGHLIGHT.to_owned(), style);
            (current, *style_changes) = (wanted, *style_changes + 1);
        }
        screen.push_text(&mut row, &cells[col..=col]);
        // The page's terminal may give a cell to a mark that it does not know.
        if is_stand_in(cell.char()) {
            row += &format!("\x1b[{}G", col + usize::from(cell.width()) + 1);
        }
    }
    row
}

pub fn style(pen: Pen) -> String {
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
