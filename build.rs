//! Prepares `runtime/` for embedding, so that building needs nothing but Rust.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

/// Folders of `runtime/` that other parts of the binary embed, and no test process loads.
const NOT_PRELOADED: [&str; 2] = ["report", "templates"];
const ENTRY: &str = "engine/entry.cjs";
/// Opens the line of the entry above which the engine's other modules go.
const MODULES_MARK: &str = "// The other modules go here";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=runtime");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let scripts = scripts_below("")?;
    fs::write(out.join("runtime_files.rs"), file_table(&scripts))?;
    fs::write(out.join("delay_function.js"), delay_function(&scripts)?)
}

/// The scripts below a folder of `runtime/`, as sorted paths from `runtime/`.
fn scripts_below(folder: &str) -> io::Result<Vec<String>> {
    let mut scripts = Vec::new();
    for entry in fs::read_dir(Path::new("runtime").join(folder))? {
        let entry = entry?;
        let path = format!("{folder}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() && !NOT_PRELOADED.contains(&path.as_str()) {
            scripts.extend(scripts_below(&format!("{path}/"))?);
        } else if ["js", ".mts", ".py"].iter().any(|ending| path.ends_with(ending)) {
            scripts.push(path);
        }
    }
    scripts.sort();
    Ok(scripts)
}

/// A Rust expression: each script's path with its text.
fn file_table(scripts: &[String]) -> String {
    let row =
        |path| format!("({path:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/runtime/\", {path:?}))),");
    format!("&[{}]", scripts.iter().map(row).collect::<String>())
}

/// The modules of `runtime/engine/` as one self-contained function.
fn delay_function(scripts: &[String]) -> io::Result<String> {
    let modules = scripts.iter().filter(|path| path.starts_with("engine/") && *path != ENTRY);
    let modules = modules.map(|path| declarations(path)).collect::<io::Result<String>>()?;
    let entry = declarations(ENTRY)?;
    let (before, after) = entry.split_at(entry.find(MODULES_MARK).expect("the entry marks the place of the modules"));
    Ok([before, &modules, after].concat())
}

/// A module without the lines that tie it to others.
fn declarations(path: &str) -> io::Result<String> {
    let is_link = |line: &str| {
        line == "'use strict';" || line.starts_with("module.exports = ") || line.contains(" = require('./")
    };
    let text = fs::read_to_string(Path::new("runtime").join(path))?;
    Ok(text.lines().filter(|line| !is_link(line)).flat_map(|line| [line, "\n"]).collect())
}
