//! A seccomp filter that makes each `execve` wait for an answer. See `seccomp_unotify(2)`.
//!
//! The crates that wrap this need the C library libseccomp, and the supervisor must link statically without one.
#![allow(unsafe_code, reason = "rustix has no seccomp calls")]

use std::io;
use std::mem::offset_of;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_ulong, seccomp_data, sock_filter};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

/// A way to make system calls. A process can use any that its kernel has, whatever it was compiled for.
struct Abi {
    /// `AUDIT_ARCH_*` in `linux/audit.h`.
    arch: u32,
    execve: u32,
    execveat: u32,
    pointer_bytes: usize,
}

const X32_BIT: u32 = 0x4000_0000;

/// amd64, x32, i386, arm64 and 32-bit ARM.
const ABIS: [Abi; 5] = [
    Abi { arch: 0xc000_003e, execve: 59, execveat: 322, pointer_bytes: 8 },
    Abi { arch: 0xc000_003e, execve: X32_BIT | 520, execveat: X32_BIT | 545, pointer_bytes: 4 },
    Abi { arch: 0x4000_0003, execve: 11, execveat: 358, pointer_bytes: 4 },
    Abi { arch: 0xc000_00b7, execve: 221, execveat: 281, pointer_bytes: 8 },
    Abi { arch: 0x4000_0028, execve: 11, execveat: 387, pointer_bytes: 4 },
];

/// An `execve` or `execveat` that waits.
pub struct Call {
    id: u64,
    pub pid: u32,
    /// The descriptor that `execveat` starts a relative path at.
    pub directory: Option<i32>,
    /// Addresses in the caller's memory.
    pub path: u64,
    pub argv: u64,
    pub pointer_bytes: usize,
}

pub struct Listener(OwnedFd);

impl Listener {
    /// Puts the filter on the calling thread, and on all that it starts from now on. It cannot be taken off.
    pub fn install() -> io::Result<Self> {
        if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        rustix::thread::set_no_new_privs(true)?;
        // Without SPEC_ALLOW, some kernels slow a filtered process down with mitigations that it did not have before.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // From Linux 5.19, this keeps signals from interrupting a call while it is being read.
        let listener = load(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| load(flags))?;
        // Before 5.5 a call cannot be let through. A kernel that can says that it has no such call.
        match listener.send(0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32) {
            Err(error) if error.raw_os_error() != Some(libc::ENOENT) => Err(error),
            _ => Ok(listener),
        }
    }

    /// The next call, if one waits. Never blocks.
    pub fn receive(&self) -> Option<Call> {
        let mut fds = [PollFd::new(&self.0, PollFlags::IN)];
        rustix::event::poll(&mut fds, Some(&Timespec::default())).ok()?;
        if !fds[0].revents().contains(PollFlags::IN) {
            return None;
        }
        // SAFETY: the struct holds only integers, and the kernel requires it to be zeroed.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request writes one `seccomp_notif`.
        if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut notice) } != 0 {
            return None;
        }
        let (arch, number) = (notice.data.arch, notice.data.nr as u32);
        let abi = ABIS.iter().find(|abi| abi.arch == arch && [abi.execve, abi.execveat].contains(&number))?;
        // The kernel ignores the upper half of a register in a 32-bit call.
        let [first, second, third, ..] = notice.data.args.map(|arg| arg & (u64::MAX >> (64 - 8 * abi.pointer_bytes)));
        let (directory, path, argv) =
            if number == abi.execveat { (Some(first as i32), second, third) } else { (None, first, second) };
        Some(Call { id: notice.id, pid: notice.pid, directory, path, argv, pointer_bytes: abi.pointer_bytes })
    }

    /// Lets the kernel carry out the call. False if the caller no longer waits.
    pub fn allow(&self, call: &Call) -> bool {
        self.send(call.id, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32).is_ok()
    }

    pub fn fail(&self, call: &Call, errno: Errno) {
        // An error means that the caller no longer waits.
        let _ = self.send(call.id, -errno.raw_os_error(), 0);
    }

    fn send(&self, id: u64, error: i32, flags: u32) -> io::Result<()> {
        let mut response = libc::seccomp_notif_resp { id, val: 0, error, flags };
        // SAFETY: this request reads one `seccomp_notif_resp`.
        while unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response) } != 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(())
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn load(flags: c_ulong) -> io::Result<Listener> {
    let mut filter = filter();
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: `program` and the instructions that it points to outlive the call, which copies them.
    match unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) } {
        ..0 => Err(io::Error::last_os_error()),
        // SAFETY: with NEW_LISTENER the result is a new descriptor, which nothing else owns.
        fd => Ok(Listener(unsafe { OwnedFd::from_raw_fd(fd as i32) })),
    }
}

fn filter() -> Vec<sock_filter> {
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| instruction(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    // Skips one number of instructions if the loaded value is equal, and the other if it is not.
    let compare = |value, if_equal, if_not| instruction(BPF_JMP | BPF_JEQ, value, if_equal, if_not);
    let give = |action| instruction(BPF_RET, action, 0, 0);
    let for_abi = |abi: &Abi| {
        [
            load(offset_of!(seccomp_data, arch)),
            compare(abi.arch, 0, 4),
            load(offset_of!(seccomp_data, nr)),
            compare(abi.execve, 1, 0),
            compare(abi.execveat, 0, 1),
            give(libc::SECCOMP_RET_USER_NOTIF),
        ]
    };
    ABIS.iter().flat_map(for_abi).chain([give(libc::SECCOMP_RET_ALLOW)]).collect()
}
