//! pytest for real, at the versions pinned in `tests/tools/requirements.txt`.

mod common;

use std::env;

use common::{BINARY, Project, Ran, finding, python_tools};
use serde_json::{Value, json};

/// A shell line in the project, with pytest on PATH and Python's bytecode switched on.
fn shell(project: &Project, line: &str) -> Ran {
    let path = format!("{}:{}", python_tools().display(), env::var("PATH").unwrap());
    let mut command = project.command("sh");
    command
        .env("PATH", path)
        .env_remove("PYTHONDONTWRITEBYTECODE")
        .env_remove("VIRTUAL_ENV")
        .env_remove("PYTHONHASHSEED");
    // It imports NumPy at every start, so only the tests that are about it load it.
    command.env("PYTEST_ADDOPTS", "-p no:randomly");
    Ran::of(command.args(["-c", &line.replace("flake-monster", &format!("'{BINARY}'"))]))
}

fn with_tests(text: &str) -> Project {
    Project::new(&[("pytest.ini", "[pytest]\n"), ("test_it.py", text)])
}

fn names(tests: &Value) -> Vec<&str> {
    tests.as_array().unwrap().iter().map(|test| test["name"].as_str().unwrap()).collect()
}

#[test]
fn hunt_gives_each_test_of_the_example_its_verdict_and_leaves_nothing_behind() {
    let project = Project::fixture("python");
    let before = project.snapshot();
    let report = shell(&project, "flake-monster hunt tests --json").exits(1).json();
    for (title, verdict, cause) in [
        ("test_in_dollars", "flaky", "order"),
        ("test_lists_tags", "flaky", "random"),
        ("test_picks_an_offer", "flaky", "random"),
        ("test_knows_the_day", "environment_dependent", "timezone"),
        ("test_opens_the_till", "flaky", "parallel"),
        ("test_is_broken", "deterministic_fail", "unknown"),
    ] {
        let found = finding(&report, title);
        assert_eq!([&found["verdict"], &found["cause"]], [verdict, cause], "{title}");
    }
    assert!(names(&report["analysis"]["stableTests"]).contains(&"test_is_stable"));
    let generators = ["test_lists_tags", "test_picks_an_offer"].map(|title| &finding(&report, title)["generator"]);
    assert_eq!(generators, ["PYTHONHASHSEED", "random"]);
    let victim = finding(&report, "test_in_dollars");
    assert_eq!(victim["polluter"], json!({ "file": "tests/test_shop.py", "name": "TestPrices::test_in_euros" }));
    assert!(victim["hint"].as_str().unwrap().contains("monkeypatch"));
    shell(&project, &format!("flake-monster replay {}", victim["id"].as_str().unwrap())).exits(1).says("€1");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn no_error_is_a_pass_and_nothing_gets_a_second_try() {
    let project = with_tests(
        r#"
import unittest, pytest
from flaky import flaky
tries = {"marked": 0, "decorated": 0}

@pytest.fixture
def bad_start(): raise OSError("no start")
@pytest.fixture
def bad_end():
    yield
    raise OSError("no end")

def test_set_up(bad_start): pass
def test_teardown(bad_end): pass
@pytest.mark.flaky(reruns=2)
def test_marked():
    tries["marked"] += 1
    assert tries["marked"] > 1
@flaky
def test_decorated():
    tries["decorated"] += 1
    assert tries["decorated"] > 1
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected(): assert False
@pytest.mark.parametrize("text", ["a::b"])
def test_parameter(text):
    """
    >>> 1 + 1
    2
    """
class Old(unittest.TestCase):
    def test_parts(self):
        with self.subTest(): self.fail("one part")
"#,
    );
    project.write("test_absent.py", "import absent\n");
    project.write("test_z.py", "import os\ndef test_exits(): os._exit(0)\n");
    let line = "flake-monster tally --runs 1 --json --cmd 'PYTEST_ADDOPTS= PYTHONPATH=src pytest -x --reruns 1 --doctest-modules'";
    let report = shell(&project, line).exits(1).json();
    let failing = [
        "test_absent.py",
        "Old::test_parts",
        "test_decorated",
        "test_marked",
        "test_set_up",
        "test_teardown",
        "test_exits",
    ];
    assert_eq!(names(&report["analysis"]["alwaysFailingTests"]), failing);
    assert_eq!(
        names(&report["analysis"]["stableTests"]),
        ["test_expected", "test_it.test_parameter", "test_parameter[a::b]"]
    );
}

#[test]
fn numpy_is_seeded_unless_the_project_has_seeded_it() {
    let draws = "def test_draws():\n    import numpy\n    assert numpy.random.rand() > 0.5\n";
    let project = with_tests(draws);
    let report = shell(&project, "flake-monster hunt --seed 1 --dimensions SEED --json").exits(1).json();
    assert_eq!(finding(&report, "test_draws")["generator"], "numpy.random");
    project.write("conftest.py", "import numpy\nnumpy.random.seed(0)\n");
    shell(&project, "flake-monster tally --seed 1 --runs 5").exits(0);
}

#[test]
fn why_starts_from_pytests_own_output() {
    let project = with_tests(
        "seen = []\nclass TestCart:\n    def test_empty(self): assert not seen\ndef test_adds(): seen.append(1)\n",
    );
    let failing = "pytest test_it.py::test_adds test_it.py::TestCart --junitxml ci.xml > ci.log";
    shell(&project, failing).exits(1);
    let report = shell(&project, "flake-monster why ci.log ci.xml --seed 1 --json").exits(1).json();
    let found = finding(&report, "TestCart::test_empty");
    assert_eq!(json!([found["sameFailure"], found["polluter"]["name"]]), json!([true, "test_adds"]));
    shell(&project, "flake-monster prove").exits(1);
}

#[test]
fn what_cannot_be_hunted_is_named_with_the_next_step() {
    let project = with_tests("def test_passes(): pass\n");
    shell(&project, "flake-monster test").exits(3).says("flake-monster hunt");
    shell(&project, "flake-monster hunt --cmd 'python -S -m pytest'").exits(3).says("No module named pytest");
    shell(&project, "flake-monster hunt --cmd 'pytest -k absent'").exits(3).says("ran no tests");
    shell(&project, "flake-monster hunt absent").exits(3).says("absent holds no tests");
    shell(&project, "flake-monster hunt --dimensions parallel --cmd 'pytest -p no:xdist'")
        .exits(3)
        .says("install pytest-xdist");
    project.write("pyproject.toml", "[tool.exorcist]\nmode = 'slow'\n");
    shell(&project, "flake-monster hunt").exits(3).says("neither fast nor thorough");
}

#[test]
fn an_order_that_the_project_declared_is_kept() {
    let project = with_tests(
        "import pytest\nrows = []\n@pytest.mark.order(2)\ndef test_reads(): assert rows\n\
         @pytest.mark.order(1)\ndef test_writes(): rows.append(1)\ndef test_other(): pass\n",
    );
    let report = shell(&project, "flake-monster hunt --dimensions order --seed 1 --json").exits(0).json();
    assert_eq!((&report["findings"], &report["analysis"]["totalTests"]), (&json!([]), &json!(3)));
}

#[test]
fn a_write_to_a_lent_file_stays_in_the_copy() {
    let project = with_tests(
        "import pathlib\ndef test_writes():\n    with open('data/0.txt', 'a') as file: file.write('!')\n    \
         assert pathlib.Path('data/0.txt').read_text().startswith('theirs!')\n",
    );
    project.write(".gitignore", "data\n");
    // More files than are copied.
    (0..6000).for_each(|number| project.write(&format!("data/{number}.txt"), "theirs"));
    shell(&project, "git init -q && flake-monster tally --runs 2").exits(0);
    assert_eq!(project.read("data/0.txt"), "theirs");
}

#[test]
fn an_id_that_a_test_leaves_outside_the_copy_is_not_drawn_again() {
    let project =
        with_tests("import os, random\ndef test_makes(): os.mkdir(f\"{os.environ['ROWS']}/{random.random()}\")\n");
    let rows = tempfile::tempdir().unwrap();
    let line = format!("ROWS='{}' flake-monster hunt --dimensions environment --seed 1", rows.path().display());
    shell(&project, &line).exits(0).says("keep their real random draws");
}
