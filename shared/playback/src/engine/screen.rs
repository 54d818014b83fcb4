//! The emulated terminal, and snapshots of it.

use avt::parser::{Function, Parser, State};
use avt::terminal::{BufferType, Cursor, Terminal};
use avt::{Cell, Charset, Line};

use tower_rules::terminal::Size;

/// Filling this many cells takes about as long as printing one character.
const CELLS_PER_WORK: u64 = 8;

pub struct Screen {
    parser: Parser,
    terminal: Terminal,
    /// Behind a full-screen program, the shell's screen keeps the size that it had until the program ends.
    primary_size: Size,
}

impl Default for Screen {
    fn default() -> Self {
        Self::new(Size::default())
    }
}

impl Screen {
    fn new(size: Size) -> Self {
        let terminal = Terminal::new((size.cols.into(), size.rows.into()), Some(0));
        Self { parser: Parser::new(), terminal, primary_size: size }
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
            Function::Print(_) if self.cursor().col + 1 < self.cols() => return self.terminal.execute(function),
            // More than a row of repeats adds nothing that a program needs, and costs without bound.
            Function::Rep(count) => self.terminal.execute(Function::Rep(count.min(self.size().cols))),
            _ => self.terminal.execute(function),
        }
        self.tidy();
    }

    pub fn resize(&mut self, size: Size) {
        self.terminal.resize(size.cols.into(), size.rows.into());
        self.tidy();
    }

    /// Lines that have left the screen go at once, or a resize could bring back some that no snapshot holds.
    fn tidy(&mut self) {
        drop(self.terminal.gc());
        if !self.is_full_screen() {
            self.primary_size = self.size();
        }
    }

    /// What a function costs beyond its characters, in printed characters.
    pub fn work_of(&self, function: &Function) -> u64 {
        use Function::*;
        let Size { cols, rows } = self.size();
        let lines = match *function {
            Rep(count) => return count.min(cols).into(),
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

    /// `None` in the middle of an escape sequence.
    pub fn snapshot(&self) -> Option<Snapshot> {
        if self.parser.state != State::Ground {
            return None;
        }
        let mut snapshot = Snapshot { primary_size: self.primary_size, size: self.size(), ..Snapshot::default() };
        for function in self.terminal.dump() {
            match function {
                Function::Print(character) => snapshot.text.push(character),
                _ => snapshot.functions.push((snapshot.text.len(), function)),
            }
        }
        snapshot.text.shrink_to_fit();
        snapshot.functions.shrink_to_fit();
        Some(snapshot)
    }

    pub fn restore(snapshot: &Snapshot) -> Self {
        let mut screen = Self::new(snapshot.primary_size);
        let mut printed = 0;
        for (offset, function) in &snapshot.functions {
            snapshot.text[printed..*offset].chars().for_each(|character| screen.execute(Function::Print(character)));
            printed = *offset;
            copy(function).into_iter().for_each(|function| screen.execute(function));
            if screen.is_full_screen() && screen.size() != snapshot.size {
                screen.resize(snapshot.size);
            }
        }
        screen
    }

    /// Whether the two would stay alike, as far as avt lets that be seen.
    pub fn is_like(&self, other: &Self) -> bool {
        self.cursor() == other.cursor()
            && self.terminal.view().eq(other.terminal.view())
            && self.terminal.dump() == other.terminal.dump()
    }
}

pub fn push_cells(text: &mut String, cells: &[Cell]) {
    // The second cell of a wide character has no width.
    for cell in cells {
        if cell.width() > 0 {
            text.push(cell.char());
        }
    }
}

/// What rebuilds a screen: avt's functions, with the printed characters packed between them.
#[derive(Default)]
pub struct Snapshot {
    primary_size: Size,
    size: Size,
    text: String,
    /// Each follows the text up to its offset. A dump always ends with a function.
    functions: Vec<(usize, Function)>,
}

impl Snapshot {
    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.functions[..])
    }
}

/// avt's functions are not `Clone`. These are the ones in a dump.
fn copy(function: &Function) -> Option<Function> {
    use Function::*;
    use avt::parser::CtcOp;
    Some(match function {
        Cr => Cr,
        Lf => Lf,
        So => So,
        Decsc => Decsc,
        Scorc => Scorc,
        Cha(col) => Cha(*col),
        Cub(count) => Cub(*count),
        Cud(count) => Cud(*count),
        Cuf(count) => Cuf(*count),
        Cuu(count) => Cuu(*count),
        Rep(count) => Rep(*count),
        Cup(row, col) => Cup(*row, *col),
        Decstbm(top, bottom) => Decstbm(*top, *bottom),
        Ctc(CtcOp::Set) => Ctc(CtcOp::Set),
        Ctc(CtcOp::ClearAll) => Ctc(CtcOp::ClearAll),
        Gzd4(Charset::Drawing) => Gzd4(Charset::Drawing),
        G1d4(Charset::Drawing) => G1d4(Charset::Drawing),
        Sgr(ops) => Sgr(ops.clone()),
        Sm(modes) => Sm(modes.clone()),
        Decset(modes) => Decset(modes.clone()),
        Decrst(modes) => Decrst(modes.clone()),
        _ => return None,
    })
}
