//! Owners, links, leases and the exchange of names on Unix.

use std::{
    fs::{File, Metadata, Permissions},
    io,
    os::unix::fs::{self, MetadataExt, OpenOptionsExt, PermissionsExt},
    path::Path,
};

/// Only root can give a file away, and only root needs to.
pub fn keep_owner(file: &File, like: &Metadata) {
    let _ = fs::fchown(file, Some(like.uid()), Some(like.gid()));
}

pub fn runnable(permissions: Permissions) -> Permissions {
    let mode = permissions.mode();
    Permissions::from_mode(if mode & 0o100 == 0 { mode | 0o111 } else { mode })
}

/// A folder with these can be filled by its owner.
pub fn writable(permissions: Permissions) -> Permissions {
    Permissions::from_mode(permissions.mode() | 0o700)
}

/// Opens a folder to its owner, and to nobody else.
pub fn make_private(folder: &Path) -> io::Result<()> {
    std::fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// Whether it is this user's, and closed to others.
pub fn is_private(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o077 == 0
}

/// A file's number, and when it was last changed in any way. No program can set that time.
pub type Identity = (u64, i64, i64);

pub fn identity(metadata: &Metadata) -> Identity {
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

pub fn has_other_names(metadata: &Metadata) -> bool {
    metadata.nlink() > 1
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    fs::symlink(target, link)
}

/// Opens a file so that its times can be set, even if it is read-only.
pub fn open_for_times(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

/// Exchanges two names in one step. Fails as `Unsupported` where the file system cannot.
#[cfg(any(target_os = "linux", target_vendor = "apple"))]
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    use rustix::{
        fs::{CWD, RenameFlags, renameat_with},
        io::Errno,
    };
    renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE).map_err(|error| {
        let refused = [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP].contains(&error);
        if refused { io::ErrorKind::Unsupported.into() } else { error.into() }
    })
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
pub fn exchange(_one: &Path, _other: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// An open file. Where the system grants leases, nobody else has it open for writing.
pub struct Lease {
    pub file: File,
    /// What the system answers while nobody waits for the file.
    granted: Option<libc::c_int>,
}

impl Lease {
    /// Nothing if the file is open for writing, or with `to_write`, open at all. A link is not followed.
    pub fn take(path: &Path, to_write: bool) -> io::Result<Option<Lease>> {
        // Opening a named pipe must not wait for a writer.
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let opened = File::options().read(true).write(to_write).custom_flags(flags).open(path);
        match opened.and_then(|file| Ok(Lease { granted: leases::request(&file, to_write)?, file })) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            other => other.map(Some),
        }
    }

    /// Whether another program is waiting to open the file.
    pub fn is_contested(&self) -> bool {
        self.granted.is_some_and(|granted| leases::current(&self.file) != granted)
    }
}

#[cfg(target_os = "linux")]
mod leases {
    use std::{fs::File, io, os::fd::AsRawFd};

    use libc::c_int;

    const F_SETSIG: c_int = 10;
    /// NFS, CIFS and SMB2, which refuse a lease on a file that nobody has open in the same words as on one in use.
    const NETWORK_FILE_SYSTEMS: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];

    /// Fails as `WouldBlock` if the file is in use. Nothing is granted on another user's file, or where leases are off.
    pub fn request(file: &File, to_write: bool) -> io::Result<Option<c_int>> {
        let kind = if to_write { libc::F_WRLCK } else { libc::F_RDLCK };
        // The holder is signalled when someone waits. The usual SIGIO would end us, and SIGURG is ignored.
        if control(file, F_SETSIG, libc::SIGURG) == -1 {
            return Ok(None);
        }
        if control(file, libc::F_SETLEASE, kind) == 0 {
            return Ok(Some(kind));
        }
        let error = io::Error::last_os_error();
        let is_local =
            || rustix::fs::fstatfs(file).is_ok_and(|found| !NETWORK_FILE_SYSTEMS.contains(&(found.f_type as u32)));
        if error.kind() == io::ErrorKind::WouldBlock && is_local() { Err(error) } else { Ok(None) }
    }

    pub fn current(file: &File) -> c_int {
        control(file, libc::F_GETLEASE, 0)
    }

    fn control(file: &File, command: c_int, argument: c_int) -> c_int {
        // SAFETY: the descriptor is open, and each of our commands takes an integer.
        unsafe { libc::fcntl(file.as_raw_fd(), command, argument) }
    }
}

/// Only Linux has leases.
#[cfg(not(target_os = "linux"))]
mod leases {
    use std::{fs::File, io};

    pub fn request(_file: &File, _to_write: bool) -> io::Result<Option<libc::c_int>> {
        Ok(None)
    }

    pub fn current(_file: &File) -> libc::c_int {
        0
    }
}
