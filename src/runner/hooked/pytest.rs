//! pytest. Its hook is a plugin, which the environment tells it to load.

use std::{
    env,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use super::{Ability::*, Advice, Runner};
use crate::{
    model::{Condition, RunnerChoice},
    runner::{
        home::{Inherited, Variable},
        protocol::Hook,
    },
};

pub const RUNNER: Runner = Runner {
    choice: RunnerChoice::Pytest,
    hook: Hook::new("pytest", "python/flake_monster_pytest/__init__.py"),
    packages: &[],
    advice: &Advice {
        undo: "make that change with monkeypatch, or undo it after the yield of a fixture",
        set_up: "move that set-up into a fixture which both use",
        timezone: "use aware datetimes, or set TZ with monkeypatch and call time.tzset() in a fixture",
        locale: "name the encoding or the format in the call, or set the locale in a fixture",
        generators: "PYTHONHASHSEED, random or numpy.random",
        randomness: "sort what comes out of a set, and give random code a seeded generator from a fixture",
        workers: "Tests that run side by side share something; give each its own files, ports and data, with fixtures such as tmp_path.",
    },
    abilities: &[OrdersFiles, OrdersTests, SetsWorkers],
};

const PLUGIN: &str = "flake_monster_pytest";
const HASH_SEED: &str = "PYTHONHASHSEED";
/// Holds the plugin's folder, for a command that sets PYTHONPATH itself.
const PLUGIN_FOLDER: &str = "FLAKE_MONSTER_PYTHONPATH";

fn plugin_folder(home: &Path) -> PathBuf {
    home.join("runners").join("python")
}

pub fn environment<'a>(
    home: &Path,
    condition: &Condition,
    with_plugin: bool,
    theirs: Inherited<'a>,
) -> Vec<Variable<'a>> {
    let after_theirs = |name: &'static str, separator: &str, ours: String| {
        let theirs = Some(theirs.text(name)).filter(|theirs| !theirs.is_empty());
        (name, Some(theirs.into_iter().chain([ours]).collect::<Vec<_>>().join(separator).into()))
    };
    // Later runs find their bytecode there, and none of it is left among the user's files.
    let writes_bytecode = env::var_os("PYTHONDONTWRITEBYTECODE").is_none_or(|value| value.is_empty());
    let mut variables =
        Vec::from_iter(writes_bytecode.then(|| ("PYTHONPYCACHEPREFIX", Some(home.join("bytecode").into()))));
    if !with_plugin {
        let cache = format!("cache_dir={}", home.join("cache").display());
        variables.push(after_theirs("PYTEST_ADDOPTS", " ", shell_words::join(["-o", &cache])));
        return variables;
    }
    variables.extend([
        after_theirs("PYTEST_PLUGINS", ",", PLUGIN.into()),
        theirs.put_first(plugin_folder(home), "PYTHONPATH"),
        (PLUGIN_FOLDER, Some(plugin_folder(home).into())),
    ]);
    // A seed that the user has fixed cannot be another.
    let is_free = !env::var(HASH_SEED).is_ok_and(|seed| seed.parse::<u32>().is_ok());
    let seed = condition.generator_seeds.get(HASH_SEED).or(condition.random.as_ref()).filter(|_| is_free);
    variables.extend(seed.map(|seed| (HASH_SEED, Some(seed.to_string().into()))));
    variables
}

/// `PYTHONPATH=src pytest` would lose the plugin, and pytest refuses to start without it.
pub fn keeping_the_plugin(command: &str) -> String {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(^|[\s;&(])PYTHONPATH=").expect("a valid pattern"));
    if cfg!(windows) {
        command.into()
    } else {
        SETTING.replace_all(command, format!("$0\"$${{{PLUGIN_FOLDER}:+$${PLUGIN_FOLDER}:}}\"")).into()
    }
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn a_command_that_sets_the_path_keeps_the_plugin_on_it() {
        let kept = super::keeping_the_plugin("cd a && PYTHONPATH='my src' MYPYTHONPATH=x pytest");
        assert_eq!(
            kept,
            "cd a && PYTHONPATH=\"${FLAKE_MONSTER_PYTHONPATH:+$FLAKE_MONSTER_PYTHONPATH:}\"'my src' MYPYTHONPATH=x pytest"
        );
    }
}
