//! One planned change to one file, written whole or not at all.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use super::malformed;
use crate::{
    model::usage,
    project::{
        disk::{self, Finish},
        leftovers,
        swap::{self, Contended, Rewrite},
        system::runnable,
    },
};

pub struct Edit {
    pub path: PathBuf,
    /// What the user still has to do or know.
    pub note: Option<&'static str>,
    pub(super) executable: bool,
    before: Option<String>,
    after: String,
}

/// The text of a file, if it is there.
pub(super) fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(|error| malformed(path, error)),
    }
}

impl Edit {
    /// Plans to give `path` the text that `merge` makes of what it holds now.
    pub(super) fn of(path: PathBuf, merge: impl FnOnce(Option<&str>) -> Result<String>) -> Result<Edit> {
        let before = read(&path)?;
        Ok(Edit { after: merge(before.as_deref())?, path, note: None, executable: false, before })
    }

    pub fn is_new(&self) -> bool {
        self.before.is_none()
    }

    pub fn changes(&self) -> bool {
        self.before.as_ref() != Some(&self.after) || self.executable && self.is_switched_off()
    }

    /// Whether the file is there, and cannot be run.
    pub(super) fn is_switched_off(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|found| runnable(found.permissions()) != found.permissions())
    }

    /// A file that has been saved since the plan was made is left as it is.
    pub fn apply(&self) -> Result<()> {
        match if self.changes() { self.write() } else { Ok(()) } {
            Err(error) if error.is::<Contended>() => Err(usage(
                format!("{} is being changed by another program, and was left as it is", self.path.display()),
                "try again",
            )),
            other => other.with_context(|| format!("could not write {}", self.path.display())),
        }
    }

    fn write(&self) -> Result<()> {
        // Through a link, as from AGENTS.md to CLAUDE.md, and not over it.
        let target = if self.path.is_symlink() { dunce::canonicalize(&self.path)? } else { self.path.clone() };
        fs::create_dir_all(target.parent().unwrap_or(Path::new("."))).context("check its folder's permissions")?;
        let (targets, new) = ([target], self.after.as_bytes());
        let written = swap::patiently(&targets, |target| match self.before.as_deref().map(str::as_bytes) {
            Some(old) => Rewrite { old, new, plain: old }.apply(target, Finish::Durable).map(drop),
            None => {
                disk::with_draft(target, new, Finish::Durable, |draft| match disk::rename_to_free_name(draft, target) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => bail!(Contended),
                    other => Ok(other?),
                })
            }
        });
        if let Some(kept) = leftovers::clear(Path::new(""), &targets).first() {
            bail!("{kept}");
        }
        written.into_iter().collect::<Result<()>>()?;
        if self.executable {
            fs::set_permissions(&targets[0], runnable(fs::metadata(&targets[0])?.permissions()))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_between_the_plan_and_the_write_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new] = ["old.md", "new.md"].map(|name| folder.path().join(name));
        fs::write(&old, "notes").unwrap();
        for path in [old, new] {
            let edit = Edit::of(path.clone(), |text| Ok(format!("{} ours", text.unwrap_or("")))).unwrap();
            fs::write(&path, "saved").unwrap();
            assert!(edit.apply().unwrap_err().to_string().contains("left as it is"));
            assert_eq!(fs::read_to_string(path).unwrap(), "saved");
        }
    }
}
