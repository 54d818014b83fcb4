//! The emulated terminal.

mod snapshot;

use avt::parser::{EdScope, Function, Parser};
use avt::terminal::{BufferType, Cursor, Terminal};
use avt::util::TextUnwrapper;
use avt::{Cell, Line};

pub use self::snapshot::Snapshot;
use super::clusters::{Clusters, is_mark};
use tower_rules::terminal::Size;

/// Filling this many cells takes about as long as printing one character.
const CELLS_PER_WORK: u64 = 8;
const MAX_ROWS_ABOVE: usize = 1000;
const FIRST_MARK: char = '\u{300}';
const INSERT: &str = "\x1b[4h";
const REPLACE: &str = "\x1b[4l";

pub struct Screen {
    parser: Parser,
    terminal: Terminal,
    clusters: Clusters,
    /// Behind a full-screen program, the shell's screen keeps the size that it had until the program ends.
    primary_size: Size,
    /// Rows that a resize pushed off the shell's screen, and those that scrolled off since. A later resize can bring
    /// them back. No others are kept, so a flood's snapshots stay small.
    rows_above: usize,
    /// A copy of those rows, since avt hides them while a full-screen program runs.
    drawn_above: Option<String>,
    inserting: bool,
}

impl Default for Screen {
    fn default() -> Self {
        Self::new(Size::default(), Clusters::default())
    }
}

impl Screen {
    fn new(size: Size, clusters: Clusters) -> Self {
        Self {
            parser: Parser::new(),
            terminal: Terminal::new((size.cols.into(), size.rows.into()), Some(0)),
            clusters,
            primary_size: size,
            rows_above: 0,
            drawn_above: None,
            inserting: false,
        }
    }

    /// The screen at the start of the same recording.
    pub fn blank(&self) -> Self {
        Self::new(Size::default(), self.clusters.clone())
    }

    pub fn feed(&mut self, text: &str) {
        for character in text.chars() {
            if let Some(function) = self.parse(character) {
                self.execute(function);
            }
        }
    }

    #[inline]
    pub fn parse(&mut self, character: char) -> Option<Function> {
        // avt would print DEL, which terminals ignore.
        if character == '\x7f' { None } else { self.parser.feed(character) }
    }

    #[inline]
    pub fn execute(&mut self, function: Function) {
        match function {
            Function::Print(character) if character < FIRST_MARK => self.put(character),
            Function::Print(mark) if is_mark(mark) => self.add_mark(mark),
            Function::Print(character) => self.put(self.clusters.escape(character)),
            _ => self.control(function),
        }
    }

    #[inline]
    fn put(&mut self, held: char) {
        let may_wrap = self.cursor().col + 1 >= self.cols();
        self.terminal.execute(Function::Print(held));
        if may_wrap {
            self.tidy();
        }
    }

    /// Prints the character before the cursor again, with the mark.
    fn add_mark(&mut self, mark: char) {
        let cursor = self.cursor();
        let cells = &self.line(cursor.row).cells()[..cursor.col];
        let Some(col) = cells.iter().rposition(|cell| cell.width() > 0) else { return };
        let Some(marked) = self.clusters.with_mark(cells[col].char(), mark) else { return };
        self.feed_unchecked(if self.inserting { REPLACE } else { "" });
        self.terminal.execute(Function::Cha(col as u16 + 1));
        self.terminal.execute(Function::Print(marked));
        if self.cursor().col != cursor.col {
            self.terminal.execute(Function::Cha(cursor.col as u16 + 1));
        }
        self.feed_unchecked(if self.inserting { INSERT } else { "" });
    }

    fn control(&mut self, mut function: Function) {
        use Function::*;
        match function {
            // More than a row of repeats adds nothing that a program needs, and costs without bound.
            Rep(count) => function = Rep(count.min(self.size().cols)),
            Sm(_) if is(&function, INSERT) => self.inserting = true,
            Rm(_) if is(&function, REPLACE) => self.inserting = false,
            Decstr | Ris => self.inserting = false,
            Decset(_) if self.must_draw_above() => self.drawn_above = Some(self.draw_above()),
            Ed(EdScope::SavedLines) if !self.is_full_screen() => self.forget_rows_above(),
            _ => {}
        }
        self.terminal.execute(function);
        self.tidy();
    }

    /// For this module's own sequences, which must reach avt as they are.
    fn feed_unchecked(&mut self, output: &str) {
        for function in output.chars().filter_map(|character| self.parser.feed(character)) {
            self.terminal.execute(function);
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.terminal.resize(size.cols.into(), size.rows.into());
        self.tidy();
    }

    /// Drops the rows that have left the screen and are not to be kept.
    fn tidy(&mut self) {
        if self.is_full_screen() {
            return drop(self.terminal.gc());
        }
        if self.primary_size != self.size() {
            self.primary_size = self.size();
            self.use_blank_rows();
            (self.rows_above, self.drawn_above) = (self.count_rows_above(), None);
        } else if self.rows_above > 0 && self.rows_above != self.count_rows_above() {
            (self.rows_above, self.drawn_above) = (self.count_rows_above(), None);
        }
        if !(1..=MAX_ROWS_ABOVE).contains(&self.rows_above) {
            self.forget_rows_above();
        }
    }

    fn forget_rows_above(&mut self) {
        (self.rows_above, self.drawn_above) = (0, None);
        drop(self.terminal.gc());
    }

    /// Where narrowing makes more rows, avt pushes out the top ones. xterm.js first uses up the blank ones below.
    fn use_blank_rows(&mut self) {
        let (cols, rows) = self.terminal.size();
        let blank = (self.cursor().row + 1..rows).rev().take_while(|&row| self.written(row).is_empty()).count();
        let spare = blank.min(self.count_rows_above().saturating_sub(self.rows_above));
        if spare > 0 {
            self.terminal.resize(cols, rows - spare);
            self.terminal.resize(cols, rows);
        }
    }

    fn count_rows_above(&self) -> usize {
        self.terminal.lines().size_hint().0 - self.terminal.size().1
    }

    fn must_draw_above(&self) -> bool {
        self.rows_above > 0 && self.drawn_above.is_none()
    }

    pub fn work_of_resize(&self, to: Size) -> u64 {
        let from = self.size();
        u64::from(from.cols.max(to.cols)) * (u64::from(from.rows.max(to.rows)) + self.rows_above as u64)
    }

    /// What a function costs beyond its characters, in printed characters.
    pub fn work_of(&self, function: &Function) -> u64 {
        use Function::*;
        let Size { cols, rows } = self.size();
        let lines = match *function {
            Rep(count) => return count.min(cols).into(),
            Decset(_) if self.must_draw_above() => return self.work_of_resize(self.size()),
            Su(count) | Sd(count) | Il(count) | Dl(count) => count.clamp(1, rows),
            Ed(_) | Decaln | Ris | Decset(_) | Decrst(_) => rows,
            Lf | Nel | Ri | El(_) | Ich(_) | Dch(_) | Ech(_) => 1,
            _ => 0,
        };
        u64::from(lines) * u64::from(cols) / CELLS_PER_WORK
    }

    pub fn size(&self) -> Size {
        let (cols, rows) = self.terminal.size();
        Size { cols: cols as u16, rows: rows as u16 }
    }

    #[inline]
    pub fn cols(&self) -> usize {
        self.terminal.size().0
    }

    /// Its column is one past the last when the next character will wrap.
    #[inline]
    pub fn cursor(&self) -> Cursor {
        self.terminal.cursor()
    }

    pub fn is_full_screen(&self) -> bool {
        self.terminal.active_buffer_type() == BufferType::Alternate
    }

    pub fn line(&self, row: usize) -> &Line {
        self.terminal.line(row)
    }

    /// A row up to its last character.
    pub fn written(&self, row: usize) -> &[Cell] {
        let cells = self.line(row).cells();
        &cells[..cells.iter().rposition(|cell| cell.char() != ' ').map_or(0, |last| last + 1)]
    }

    /// Whether a row reaches the right edge. Its last cells may be spaces, or be left empty for a wide character.
    pub fn is_filled(&self, row: usize) -> bool {
        self.written(row).len() + 2 >= self.cols()
    }

    pub fn push_text(&self, text: &mut String, cells: &[Cell]) {
        // The second cell of a wide character has no width.
        for cell in cells {
            if cell.width() > 0 {
                self.clusters.push(text, cell.char());
            }
        }
    }
}

/// Whether printing ran over the end of this row.
pub fn wraps(line: &Line) -> bool {
    TextUnwrapper::new().push(line).is_none()
}

/// avt does not say which modes a function sets, but functions can be compared.
fn is(function: &Function, sequence: &str) -> bool {
    let mut parser = Parser::new();
    sequence.chars().find_map(|character| parser.feed(character)).as_ref() == Some(function)
}
