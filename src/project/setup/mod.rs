//! What `init` and `accept` write. Each part is planned first, as a file's whole new text, so a refusal changes nothing.
//!
//! A plan only adds to what is there, and is empty the second time.

mod agents;
mod config;
mod edit;
mod git_hook;
pub mod known;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

pub use edit::Edit;

use crate::model::usage;

#[derive(Clone, Copy, Debug)]
pub enum Part {
    Config,
    GitHook,
    ClaudeHook,
    Skill,
    AgentsSection,
}

pub struct Project {
    /// The folder of the nearest `package.json` or Python manifest in the repository, else the working directory.
    pub root: PathBuf,
    /// The top of its git work tree.
    repository: Option<PathBuf>,
    package: Value,
    /// The config that already applies.
    config: Option<PathBuf>,
}

impl Project {
    pub fn find(directory: &Path, config: Option<PathBuf>) -> Result<Project> {
        let repository = directory.ancestors().find(|folder| folder.join(".git").exists());
        let mut within =
            directory.ancestors().take_while(|folder| repository.is_none_or(|top| folder.starts_with(top)));
        let root = within
            .find(|folder| folder.join("package.json").is_file() || super::python::has_manifest(folder))
            .unwrap_or(directory);
        let manifest = root.join("package.json");
        let package = match edit::read(&manifest)? {
            Some(text) => serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|error| malformed(&manifest, error))?,
            None => Value::Null,
        };
        Ok(Project { root: root.into(), repository: repository.map(Into::into), package, config })
    }

    pub fn plan(&self, part: Part) -> Result<Edit> {
        match part {
            Part::Config => config::plan(self),
            Part::GitHook => git_hook::plan(self),
            Part::ClaudeHook => agents::claude_hook(self),
            Part::Skill => agents::skill(self),
            Part::AgentsSection => agents::section(self),
        }
    }

    /// The runners that the test script starts, or else those that are installed.
    pub fn runners(&self) -> Vec<&'static str> {
        config::runners(self)
    }

    fn depends_on(&self, name: &str) -> bool {
        ["dependencies", "devDependencies"].iter().any(|key| self.package[key].get(name).is_some())
    }

    /// The root, then each folder above it up to the top of the repository: where packages may be installed.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        self.root.ancestors().take_while(|folder| folder.starts_with(self.repository.as_ref().unwrap_or(&self.root)))
    }
}

fn malformed(path: &Path, cause: impl std::fmt::Display) -> anyhow::Error {
    usage(format!("{}: {cause}", path.display()), "correct the file, which was left as it is, and try again")
}
