//! Names the files that get the output of a job's runs.

use std::{fs, path::PathBuf, process};

pub struct Logs {
    folder: PathBuf,
    made: u32,
}

impl Logs {
    pub fn in_folder(folder: PathBuf) -> Logs {
        Logs { folder, made: 0 }
    }

    pub fn next_path(&mut self) -> PathBuf {
        self.made += 1;
        self.folder.join(format!("{}-{}.log", process::id(), self.made))
    }

    /// Removes the logs of earlier jobs, whose report is about to be replaced.
    pub fn forget_old(&self) {
        fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|entry| drop(fs::remove_file(entry.path())));
    }
}
