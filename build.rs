//! Prepares `runtime/` for embedding, so that building needs nothing but Rust.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

/// Folders of `runtime/` that other parts of the binary embed, and no test process loads.
const NOT_PRELOADED: [&str; 2] = ["report", "templates"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=runtime");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let scripts = scripts_below("")?;
    fs::write(out.join("runtime_files.rs"), file_table(&scripts))
}

/// The scripts below a folder of `runtime/`, without their tests, as sorted paths from `runtime/`.
fn scripts_below(folder: &str) -> io::Result<Vec<String>> {
    let mut scripts = Vec::new();
    for entry in fs::read_dir(Path::new("runtime").join(folder))? {
        let entry = entry?;
        let path = format!("{folder}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() && !NOT_PRELOADED.contains(&path.as_str()) {
            scripts.extend(scripts_below(&format!("{path}/"))?);
        } else if path.ends_with("js") && !path.contains(".test.") {
            scripts.push(path);
        }
    }
    scripts.sort();
    Ok(scripts)
}

/// A Rust expression: each script's path with its text.
fn file_table(scripts: &[String]) -> String {
    let row = |path| format!("({path:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/runtime/\", {path:?}))),");
    format!("&[{}]", scripts.iter().map(row).collect::<String>())
}
