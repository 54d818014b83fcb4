//! A terminal's size in cells.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    pub const MAX: u16 = 1000;

    pub fn new(cols: u16, rows: u16) -> Option<Self> {
        [cols, rows].iter().all(|cells| (1..=Self::MAX).contains(cells)).then_some(Self { cols, rows })
    }
}

/// The size in a recording's header, and of a shell until the first resize.
impl Default for Size {
    fn default() -> Self {
        Self { cols: 80, rows: 24 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_has_at_least_one_cell_and_a_bound() {
        assert_eq!(Size::new(1, 1000), Some(Size { cols: 1, rows: 1000 }));
        assert_eq!((Size::new(0, 24), Size::new(80, 1001)), (None, None));
    }
}
