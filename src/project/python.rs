//! Recognises a Python project, and finds the command that runs its tests.

use std::{env, path::Path};

use super::select;
use crate::model::is_test_path;

const MANIFESTS: [&str; 7] =
    ["pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "setup.cfg", "setup.py"];
const ENVIRONMENTS: [&str; 2] = [".venv", "venv"];
const INTERPRETER: &str = if cfg!(windows) { r"Scripts\python.exe" } else { "bin/python" };

pub(super) fn has_manifest(folder: &Path) -> bool {
    MANIFESTS.iter().any(|name| folder.join(name).is_file())
}

/// Whether `path` is a Python file, or a folder with Python tests and no others.
pub fn holds_tests(path: &Path) -> bool {
    if !path.is_dir() {
        return path.extension().is_some_and(|ending| ending == "py");
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let files = select::not_ignored(path, "");
    let tests: Vec<_> = files.iter().filter(|file| is_test_path(&format!("{name}/{file}"))).collect();
    let is_python = |file: &&String| file.ends_with(".py");
    tests.iter().any(is_python)
        && !path.join("package.json").exists()
        && !tests.iter().any(|file| file.contains(".test.") || file.contains(".spec."))
}

/// Whether the tests that are meant in `directory` are Python's: the nearest manifest is, or there is none.
pub fn is_meant(root: &Path, directory: &Path) -> bool {
    let is_javascript = |folder: &Path| folder.join("package.json").is_file();
    let mut folders = directory.ancestors().take_while(|folder| folder.starts_with(root));
    match folders.find(|folder| is_javascript(folder) || has_manifest(folder)) {
        Some(folder) => {
            has_manifest(folder) && super::root::manifest(folder).is_none_or(|json| json["scripts"]["test"].is_null())
        }
        None => holds_tests(directory),
    }
}

/// The project's own environment comes first, since running through uv or Poetry may change it.
pub fn test_command(root: &Path, directory: &Path) -> String {
    let folders = || directory.ancestors().take_while(|folder| folder.starts_with(root));
    let own = folders().enumerate().find_map(|(depth, folder)| {
        let name = ENVIRONMENTS.iter().find(|name| folder.join(name).join(INTERPRETER).exists())?;
        Some(Path::new(&"../".repeat(depth)).join(name).join(INTERPRETER))
    });
    let uses = |tool: &str| {
        folders().any(|folder| folder.join(format!("{tool}.lock")).is_file()) && which::which(tool).is_ok()
    };
    let folder_of = |program| which::which(program).ok().and_then(|path| Some(path.parent()?.to_owned()));
    match own {
        _ if env::var_os("VIRTUAL_ENV").is_some() => "python -m pytest".into(),
        Some(python) => format!("{} -m pytest", python.display()),
        None if uses("uv") => "uv run pytest".into(),
        None if uses("poetry") => "poetry run pytest".into(),
        None if folder_of("pytest").is_some_and(|own| folder_of("python") != Some(own)) => "pytest".into(),
        None if folder_of("python").is_some() => "python -m pytest".into(),
        None => "python3 -m pytest".into(),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::project::find_root;

    fn is_meant_in(directory: &str, files: &[(&str, &str)]) -> bool {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in [(".git/HEAD", "")].iter().chain(files) {
            fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
            fs::write(folder.path().join(path), text).unwrap();
        }
        let directory = folder.path().join(directory);
        is_meant(&find_root(&directory), &directory)
    }

    #[test]
    fn the_nearest_manifest_decides() {
        let npm = ("package.json", r#"{ "scripts": { "test": "jest" } }"#);
        assert!(is_meant_in("tests", &[("tox.ini", ""), ("tests/a.txt", "")]));
        assert!(is_meant_in("service", &[npm, ("service/pyproject.toml", "")]));
        assert!(is_meant_in("", &[("package.json", "{}"), ("setup.cfg", "")]));
        assert!(is_meant_in("", &[("test_a.py", "")]));
        assert!(!is_meant_in("", &[npm, ("pyproject.toml", "")]));
        assert!(!is_meant_in("", &[("a.test.js", "")]));
    }
}
