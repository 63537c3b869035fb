"""The two channels to flake-monster, as `src/runner/protocol.rs` defines them."""

from __future__ import annotations

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

VERSION = 2
HOME = Path(__file__).parents[3]

# A test may replace any of these.
_encode = json.JSONEncoder(ensure_ascii=False).encode
_write = os.write
_monotonic_ns = time.monotonic_ns


@dataclass(frozen=True)
class Copy:
    folder: Path
    tree: Path
    original: Path


@dataclass(frozen=True)
class Plan:
    copy: Copy | None
    events: str
    is_first_run: bool
    files: list[str] | None
    tests: list[tuple[str, str]] | None
    ordered: bool
    workers: int | None
    random: int | None
    generator_seeds: dict[str, int]
    """Seeds that single generators get in place of `random`."""
    outside_files: list[str] | None
    """The test files that reach outside the copy, once a run has shown them."""


def read_plan() -> Plan | None:
    """Nothing if this run of pytest is not ours to hook, as when it is the subject of a test."""
    try:
        found = json.loads((HOME / "plan.json").read_bytes())
    except OSError:
        return None
    is_hooked = any(hook["name"] == "pytest" for hook in found["hooks"])
    is_nested = "FLAKE_MONSTER_RUNNER" in os.environ
    if found["protocol"] != VERSION or "events" not in found or not is_hooked or is_nested:
        return None
    tests, copy = found.get("tests"), found.get("copy")
    return Plan(
        copy=copy and Copy(*(Path(copy[part]) for part in ("folder", "tree", "original"))),
        events=found["events"],
        is_first_run=found["isFirstRun"],
        files=found.get("files"),
        tests=None if tests is None else [(file, name) for file, name in tests],
        ordered=found["ordered"],
        workers=found.get("workers"),
        random=found.get("random"),
        generator_seeds=found["generatorSeeds"],
        outside_files=found.get("outsideFiles"),
    )


def microseconds() -> int:
    """The time on a clock that all processes share."""
    return _monotonic_ns() // 1000


class Log:
    """One process's events. Each is written at once, so that a crash loses nothing."""

    def __init__(self, folder: str) -> None:
        name = f"{_monotonic_ns():020}-{os.getpid()}"
        self._file = os.open(Path(folder, name), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self("hello", protocol=VERSION)

    def __call__(self, event: str, **fields: object) -> None:
        _write(self._file, f"{_encode({'e': event, **fields})}\n".encode(errors="replace"))
