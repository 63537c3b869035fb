//! A failure that someone has seen, as their log tells of it.

use super::Line;

/// Its paths are those of the machine that wrote the log, until they are placed in the project.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sighting {
    pub file: Option<String>,
    /// The test's titles, joined by ` > ` where the log parts them. Empty if a whole file failed.
    pub name: String,
    /// The first lines of the failure. Empty if only the test's name is known.
    pub text: String,
    /// Innermost first.
    pub frames: Vec<Line>,
}

impl Sighting {
    pub fn new(file: Option<&str>, name: impl Into<String>) -> Sighting {
        Sighting { file: file.map(|file| file.replace('\\', "/")), name: name.into(), ..Sighting::default() }
    }

    pub fn tells_how(&self) -> bool {
        !self.text.trim().is_empty() || !self.frames.is_empty()
    }
}
