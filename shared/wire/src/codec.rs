//! Reads and writes the values in a message. Numbers are LEB128, and bytes have their length before them.

use crate::{Exit, Size, WireError};

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn number(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as u64).0.extend_from_slice(bytes);
        self
    }

    pub fn size(&mut self, size: Size) -> &mut Self {
        self.number(size.cols.into()).number(size.rows.into())
    }

    pub fn exit(&mut self, exit: Option<Exit>) -> &mut Self {
        match exit {
            None => self.number(0),
            Some(Exit::Shell(status)) => self.number(1).number(status.into()),
            Some(Exit::NoShell(errno)) => self.number(2).number(errno.into()),
            Some(Exit::Stopped) => self.number(3),
            Some(Exit::Deadline) => self.number(4),
            Some(Exit::LogFull) => self.number(5),
            Some(Exit::Terminated) => self.number(6),
        }
    }
}

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn number(&mut self) -> Result<u64, WireError> {
        let mut value = 0u128;
        for shift in (0..64).step_by(7) {
            let (&byte, rest) = self.0.split_first().ok_or(WireError::Malformed)?;
            self.0 = rest;
            value |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return value.try_into().map_err(|_| WireError::Malformed);
            }
        }
        Err(WireError::Malformed)
    }

    pub fn narrow<T: TryFrom<u64>>(&mut self) -> Result<T, WireError> {
        self.number()?.try_into().map_err(|_| WireError::Malformed)
    }

    pub fn bytes(&mut self) -> Result<&'a [u8], WireError> {
        let length = self.narrow()?;
        let (bytes, rest) = self.0.split_at_checked(length).ok_or(WireError::Malformed)?;
        self.0 = rest;
        Ok(bytes)
    }

    pub fn text(&mut self) -> Result<String, WireError> {
        str::from_utf8(self.bytes()?).map(String::from).map_err(|_| WireError::Malformed)
    }

    pub fn size(&mut self) -> Result<Size, WireError> {
        Size::new(self.narrow()?, self.narrow()?).ok_or(WireError::Malformed)
    }

    pub fn exit(&mut self) -> Result<Option<Exit>, WireError> {
        Ok(Some(match self.number()? {
            0 => return Ok(None),
            1 => Exit::Shell(self.narrow()?),
            2 => Exit::NoShell(self.narrow()?),
            3 => Exit::Stopped,
            4 => Exit::Deadline,
            5 => Exit::LogFull,
            6 => Exit::Terminated,
            _ => return Err(WireError::Malformed),
        }))
    }
}
