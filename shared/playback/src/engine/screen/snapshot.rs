//! Copies of a screen from which it can be built again.

use avt::Charset;
use avt::parser::{Function, State};

use super::{Clusters, Screen};
use crate::engine::renderer::style;
use tower_rules::terminal::Size;

/// What rebuilds a screen: avt's functions, with the printed characters packed between them.
pub struct Snapshot {
    clusters: Clusters,
    primary_size: Size,
    size: Size,
    /// Output that puts the kept rows above the screen, which avt's dump leaves out.
    above: String,
    text: String,
    /// Each follows the text up to its offset. A dump always ends with a function.
    functions: Vec<(usize, Function)>,
}

impl Snapshot {
    pub fn bytes(&self) -> usize {
        self.above.len() + self.text.len() + size_of_val(&self.functions[..])
    }
}

impl Screen {
    /// `None` in the middle of an escape sequence.
    pub fn snapshot(&self) -> Option<Snapshot> {
        if self.parser.state != State::Ground {
            return None;
        }
        let (mut text, mut functions) = (String::new(), Vec::new());
        for function in self.terminal.dump() {
            match function {
                Function::Print(character) => text.push(character),
                _ => functions.push((text.len(), function)),
            }
        }
        text.shrink_to_fit();
        functions.shrink_to_fit();
        let above = self.drawn_above.clone().unwrap_or_else(|| self.draw_above());
        let (clusters, primary_size, size) = (self.clusters.clone(), self.primary_size, self.size());
        Some(Snapshot { clusters, primary_size, size, above, text, functions })
    }

    pub fn restore(snapshot: &Snapshot) -> Self {
        let mut screen = Self::new(snapshot.primary_size, snapshot.clusters.clone());
        screen.feed_unchecked(&snapshot.above);
        screen.rows_above = screen.count_rows_above();
        let mut printed = 0;
        for (offset, function) in &snapshot.functions {
            snapshot.text[printed..*offset].chars().for_each(|character| screen.put(character));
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
        (self.cursor(), self.rows_above, self.inserting) == (other.cursor(), other.rows_above, other.inserting)
            && self.terminal.lines().eq(other.terminal.lines())
            && self.terminal.dump() == other.terminal.dump()
    }

    /// Prints the rows that are above the shell's screen, and scrolls them off an empty one.
    pub(super) fn draw_above(&self) -> String {
        let mut output = String::new();
        for (line, number) in self.terminal.lines().zip(1..=self.rows_above) {
            for cells in line.chunks(|one, next| one.pen() != next.pen()) {
                output += &style(*cells[0].pen());
                output.extend(cells.iter().map(|cell| cell.char()));
            }
            output += match super::wraps(line) {
                false => "\x1b[m\r\n",
                true if number == self.rows_above => "\x1b[m ",
                true => "",
            };
        }
        if !output.is_empty() {
            output += &"\n".repeat(usize::from(self.size().rows) - 1);
            output += "\x1b[H";
        }
        output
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
