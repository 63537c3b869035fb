//! Owners, links and sharing on Windows.

use std::{
    fs::{File, Metadata, Permissions},
    io,
    os::windows::fs::{self, MetadataExt, OpenOptionsExt},
    path::Path,
};

const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
const FILE_SHARE_READ: u32 = 0x1;
const FILE_SHARE_DELETE: u32 = 0x4;
const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x20_0000;
const ERROR_SHARING_VIOLATION: i32 = 32;

/// A new file takes its folder's access list.
pub fn keep_owner(_file: &File, _like: &Metadata) {}

/// Windows has no such bit.
pub fn runnable(permissions: Permissions) -> Permissions {
    permissions
}

/// A folder can be filled whatever its attributes.
pub fn writable(permissions: Permissions) -> Permissions {
    permissions
}

/// A user's temp folder is closed to others already, and a new folder takes its access list.
pub fn make_private(_folder: &Path) -> io::Result<()> {
    Ok(())
}

/// Each user has a temp folder of their own.
pub fn is_private(_metadata: &Metadata) -> bool {
    true
}

/// When a file was made.
pub type Identity = u64;

pub fn identity(metadata: &Metadata) -> Identity {
    metadata.creation_time()
}

/// The standard library does not tell.
pub fn has_other_names(_metadata: &Metadata) -> bool {
    false
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name("").join(target).is_file() {
        fs::symlink_file(target, link)
    } else {
        fs::symlink_dir(target, link)
    }
}

/// Opens a file so that its times can be set, even if it is read-only.
pub fn open_for_times(path: &Path) -> io::Result<File> {
    File::options().access_mode(FILE_WRITE_ATTRIBUTES).open(path)
}

/// The standard library gives no file's number, so its size and time of writing, to 100 ns, stand in for it.
pub fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.last_write_time(), one.file_size()) == (other.last_write_time(), other.file_size())
}

/// Windows cannot exchange two names in one step.
pub fn exchange(_one: &Path, _other: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// An open file that is not shared with writers.
pub struct Lease {
    pub file: File,
}

impl Lease {
    /// Nothing if the file is open for writing. A link is not followed.
    pub fn take(path: &Path, to_write: bool) -> io::Result<Option<Lease>> {
        let mut options = File::options();
        options.read(true).write(to_write).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE);
        match options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path) {
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(None),
            other => other.map(|file| Some(Lease { file })),
        }
    }

    /// A writer does not wait: its attempt fails, and it knows that.
    pub fn is_contested(&self) -> bool {
        false
    }
}
