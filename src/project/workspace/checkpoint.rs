//! Remembers the files of a copy, and brings them back, so that what one run writes or deletes decides no other.
//!
//! A file that is shared with the user gets a body of its own before it is written, which changes its folder. So only
//! the folders and the copy's own files have to be looked at.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::{self, File, Metadata, Permissions},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::SystemTime,
};

use rayon::prelude::*;

use super::{
    holder::{Holder, remove},
    lending::Lender,
    placing::Loans,
};
use crate::project::{residue::may_be_after, system};

/// How the names of caches start that hold only compiled code, by the digest of its text. Emptying them would cost
/// each run the time to compile our text again.
const CACHES_IN_TEMP: [&str; 5] =
    ["jest", "playwright-transform-cache", "tsx-", "node-compile-cache", "v8-compile-cache"];
const CACHES_IN_NODE_MODULES: [&str; 3] = [".vitest-cache", ".cache/@babel", ".cache/babel-loader"];

pub(super) struct Checkpoint {
    trees: Vec<(PathBuf, Node)>,
    store: Store,
}

struct Store {
    /// The bytes of every file, one after another.
    pack: Mutex<File>,
    temp: PathBuf,
    /// Our own folder in the copy.
    state: PathBuf,
}

struct Node {
    content: Content,
    /// Absent if the next write might not show in it.
    seen: Option<Version>,
}

enum Content {
    Folder { permissions: Permissions, children: BTreeMap<OsString, Node> },
    File { permissions: Permissions, modified: SystemTime, start: u64, length: u64 },
    Link(PathBuf),
    Lent { source: PathBuf, is_shared: bool },
}

#[derive(PartialEq)]
struct Version {
    modified: Option<SystemTime>,
    length: u64,
    permissions: Permissions,
    identity: system::Identity,
}

impl Version {
    fn of(found: &Metadata) -> Version {
        let (modified, identity) = (found.modified().ok(), system::identity(found));
        Version { modified, length: found.len(), permissions: found.permissions(), identity }
    }

    /// File times move in steps, so a second write in the same step would not show.
    fn if_settled(found: &Metadata) -> Option<Version> {
        Some(Version::of(found)).filter(|one| one.modified.is_some_and(|time| !may_be_after(time, SystemTime::now())))
    }
}

impl Checkpoint {
    /// A file of `loans` is still the user's unless it was written after the copy was `made`.
    pub fn take(holder: &Holder, state: &Path, loans: &Loans, made: SystemTime) -> io::Result<Checkpoint> {
        let pack = Mutex::new(tempfile::tempfile_in(&holder.path)?);
        let store = Store { pack, temp: holder.temp(), state: state.into() };
        let is_lent = |path: &Path, found: &Metadata| {
            let is_as_lent = found.is_symlink() || found.modified().is_ok_and(|time| time < made);
            loans.files.get(path).filter(|_| is_as_lent).cloned()
        };
        let folders = fs::read_dir(&holder.path)?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
        let trees = folders.filter_map(|path| store.read(&path, &is_lent).map(|node| Some((path, node?))).transpose());
        Ok(Checkpoint { trees: trees.collect::<io::Result<_>>()?, store })
    }

    /// Gives the files that it wrote again. One that `is_wanted` vouches for stays as it is.
    pub fn rewind(&mut self, lender: Lender, is_wanted: &(dyn Fn(&Path) -> bool + Sync)) -> io::Result<Vec<PathBuf>> {
        let rewind = Rewind { store: &self.store, lender, is_wanted, rewritten: Mutex::default() };
        self.trees.iter_mut().try_for_each(|(path, node)| rewind.node(path, node))?;
        Ok(rewind.rewritten.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

type IsLent<'a> = &'a (dyn Fn(&Path, &Metadata) -> Option<PathBuf> + Sync);

impl Store {
    fn is_left_alone(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_in_temp = path.parent() == Some(&self.temp);
        path == self.state
            || is_in_temp && CACHES_IN_TEMP.iter().any(|start| name.starts_with(start.as_bytes()))
            || CACHES_IN_NODE_MODULES.iter().any(|cache| path.ends_with(cache))
    }

    fn names_in(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        let entries = fs::read_dir(folder)?.flatten();
        Ok(entries.filter(|entry| !self.is_left_alone(&entry.path())).map(|entry| entry.file_name()).collect())
    }

    /// Nothing for what cannot be made again, such as a socket, or cannot be read.
    fn read(&self, path: &Path, is_lent: IsLent) -> io::Result<Option<Node>> {
        let Ok(found) = path.symlink_metadata() else { return Ok(None) };
        let permissions = found.permissions();
        let content = if let Some(source) = is_lent(path, &found) {
            Content::Lent { source, is_shared: found.is_symlink() || system::has_other_names(&found) }
        } else if found.is_dir() {
            let child = |name: OsString| Ok(self.read(&path.join(&name), is_lent)?.map(|node| (name, node)));
            let children = self.names_in(path).unwrap_or_default().into_par_iter().map(child);
            Content::Folder {
                permissions,
                children: children.filter_map(Result::transpose).collect::<io::Result<_>>()?,
            }
        } else if found.is_symlink() {
            Content::Link(fs::read_link(path)?)
        } else if let Some(mut file) = found.is_file().then(|| File::open(path).ok()).flatten() {
            let mut pack = self.pack.lock().unwrap_or_else(PoisonError::into_inner);
            let start = pack.seek(SeekFrom::End(0))?;
            Content::File { permissions, modified: found.modified()?, start, length: io::copy(&mut file, &mut *pack)? }
        } else {
            return Ok(None);
        };
        Ok(Some(Node { content, seen: Version::if_settled(&found) }))
    }

    fn unpack(&self, start: u64, length: u64, file: &mut File) -> io::Result<()> {
        let mut pack = self.pack.lock().unwrap_or_else(PoisonError::into_inner);
        pack.seek(SeekFrom::Start(start))?;
        io::copy(&mut (&*pack).take(length), file).map(drop)
    }
}

struct Rewind<'a> {
    store: &'a Store,
    lender: Lender,
    is_wanted: &'a (dyn Fn(&Path) -> bool + Sync),
    rewritten: Mutex<Vec<PathBuf>>,
}

impl Rewind<'_> {
    fn node(&self, path: &Path, node: &mut Node) -> io::Result<()> {
        let found = path.symlink_metadata().ok();
        let is_as_seen = node.seen.is_some() && found.as_ref().map(Version::of) == node.seen;
        match &mut node.content {
            Content::Folder { children, .. } if is_as_seen => {
                let may_differ =
                    |node: &Node| !matches!(node.content, Content::Lent { is_shared: true, .. } | Content::Link(_));
                let children: Vec<_> = children.iter_mut().filter(|(_, child)| may_differ(child)).collect();
                return children.into_par_iter().try_for_each(|(name, child)| self.node(&path.join(name), child));
            }
            _ if is_as_seen => return Ok(()),
            Content::Folder { permissions, children } => {
                if !found.is_some_and(|found| found.is_dir()) {
                    remove(path).and_then(|()| fs::create_dir(path))?;
                }
                system::make_private(path)?;
                let added = self.store.names_in(path)?.into_iter().filter(|name| !children.contains_key(name));
                added.into_iter().try_for_each(|name| remove(&path.join(name)))?;
                children.par_iter_mut().try_for_each(|(name, child)| self.node(&path.join(name), child))?;
                fs::set_permissions(path, permissions.clone())?;
            }
            Content::File { .. } if found.is_some_and(|found| found.is_file()) && (self.is_wanted)(path) => {}
            Content::File { permissions, modified, start, length } => {
                let mut file = remove(path).and_then(|()| File::create_new(path))?;
                self.store.unpack(*start, *length, &mut file)?;
                file.set_modified(*modified).and_then(|()| file.set_permissions(permissions.clone()))?;
                self.rewritten.lock().unwrap_or_else(PoisonError::into_inner).push(path.into());
            }
            Content::Link(destination) => remove(path).and_then(|()| system::symlink(destination, path))?,
            // The user may have removed theirs, and then the one that the copy has is all that there is.
            Content::Lent { source, .. } if !source.exists() => return Ok(()),
            Content::Lent { source, .. } => remove(path).and_then(|()| self.lender.lend(source, path))?,
        }
        node.seen = Version::if_settled(&path.symlink_metadata()?);
        Ok(())
    }
}
