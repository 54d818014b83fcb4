//! Reads the path and the arguments of a waiting call from its process.

use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;

use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use tower_wire::{MAX_ARGUMENT_BYTES, MAX_ARGUMENTS, MAX_PROGRAM_PATH, Program};

use super::seccomp::Call;
use super::text_of;

/// The kernel's own limit.
const PATH_MAX: usize = 4096;
/// One long argument leaves room for those after it.
const MAX_ONE_ARGUMENT: usize = MAX_ARGUMENT_BYTES / 2;

pub struct Caller<'a> {
    call: &'a Call,
    /// Absent for a process that is not dumpable.
    memory: Option<File>,
    path: Option<Vec<u8>>,
}

impl<'a> Caller<'a> {
    pub fn open(call: &'a Call) -> Self {
        let mut caller = Self { call, memory: File::open(format!("/proc/{}/mem", call.pid)).ok(), path: None };
        caller.path = caller.string(call.path, PATH_MAX);
        caller
    }

    /// The error that the call is sure to get because there is no such file.
    ///
    /// Only an absolute path within the root file system is judged. Other mounts can hang, and `/proc/self` would name
    /// the wrong process.
    pub fn why_no_file(&self) -> Option<Errno> {
        let path = self.path.as_deref().filter(|path| path.starts_with(b"/"))?;
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let root = rustix::fs::open(format!("/proc/{}/root", self.call.pid), flags, Mode::empty()).ok()?;
        let within = ResolveFlags::IN_ROOT | ResolveFlags::NO_XDEV | ResolveFlags::NO_MAGICLINKS;
        let error = rustix::fs::openat2(root, path, flags, Mode::empty(), within).err();
        error.filter(|error| [Errno::NOENT, Errno::NOTDIR, Errno::ACCESS].contains(error))
    }

    pub fn program(&self) -> Program {
        let path = self.full_path();
        let (mut text, mut cut) = text_of(path.as_deref().unwrap_or_default(), usize::MAX);
        if text.len() > MAX_PROGRAM_PATH {
            // The end is kept, since it has the name.
            (text, cut) = (format!("…{}", &text[text.ceil_char_boundary(text.len() - MAX_PROGRAM_PATH + 3)..]), true);
        }
        let mut program = Program { pid: self.call.pid, path: text, cut: cut || path.is_none(), ..Program::default() };
        program.cut |= self.read_arguments(&mut program.args) != Some(true);
        program
    }

    fn full_path(&self) -> Option<Vec<u8>> {
        let path = self.path.clone()?;
        let target_of = |link: &str| {
            let target = std::fs::read_link(format!("/proc/{}/{link}", self.call.pid));
            target.ok().map(|target| target.into_os_string().into_vec())
        };
        if let Some(fd) = self.call.directory.filter(|&fd| fd >= 0 && !path.starts_with(b"/")) {
            let start = target_of(&format!("fd/{fd}"))?;
            return Some(if path.is_empty() { start } else { [start, path].join(&b'/') });
        }
        // A program that runs itself again, or a descriptor, would otherwise be named `exe` or by a number.
        let is_descriptor = |link: &str| link.strip_prefix("fd/").is_some_and(|fd| fd.parse::<u32>().is_ok());
        let link =
            str::from_utf8(&path).ok().and_then(|path| path.strip_prefix("/proc/self/").or(path.strip_prefix("/dev/")));
        let target = link.filter(|&link| link == "exe" || is_descriptor(link)).and_then(target_of);
        Some(target.unwrap_or(path))
    }

    /// Gives whether they are whole, or `None` at one that cannot be read.
    fn read_arguments(&self, args: &mut Vec<String>) -> Option<bool> {
        let (mut room, mut whole) = (MAX_ARGUMENT_BYTES, true);
        if self.call.argv == 0 {
            return Some(true);
        }
        loop {
            let address = self.pointer(self.call.argv.checked_add((args.len() * self.call.pointer_bytes) as u64)?)?;
            if address == 0 {
                return Some(whole);
            }
            if args.len() == MAX_ARGUMENTS || room <= '…'.len_utf8() {
                return Some(false);
            }
            let limit = (room - '…'.len_utf8()).min(MAX_ONE_ARGUMENT);
            // A few more bytes, so that the cut is made between characters.
            let (mut arg, cut) = text_of(&self.string(address, limit + 4)?, limit);
            arg.extend(cut.then_some('…'));
            (room, whole) = (room - arg.len(), whole && !cut);
            args.push(arg);
        }
    }

    /// Both supported processors are little-endian.
    fn pointer(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        self.memory.as_ref()?.read_exact_at(&mut bytes[..self.call.pointer_bytes], address).ok()?;
        Some(u64::from_le_bytes(bytes))
    }

    /// The bytes before the NUL, or the first `limit` of them.
    fn string(&self, address: u64, limit: usize) -> Option<Vec<u8>> {
        let (mut bytes, mut buffer) = (Vec::new(), [0; 256]);
        while bytes.len() < limit {
            let read = self.memory.as_ref()?.read_at(&mut buffer, address.checked_add(bytes.len() as u64)?);
            let piece = &buffer[..read.ok().filter(|&count| count > 0)?];
            let end = piece.iter().position(|&byte| byte == 0);
            bytes.extend_from_slice(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                break;
            }
        }
        bytes.truncate(limit);
        Some(bytes)
    }
}
