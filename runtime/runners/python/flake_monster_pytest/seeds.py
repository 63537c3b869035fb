"""Seeds the global generators afresh for each test, so that it draws the same whichever tests ran before it.

Draws make ids, so a file that reaches outside the copy keeps real ones.
"""

from __future__ import annotations

import functools
import importlib.util
import os
import pickle
import random
import sys
import zlib
from collections.abc import Callable, Generator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import pytest

from .channel import Log, Plan
from .names import identify

NUMPY = "numpy.random"
HASHES = "PYTHONHASHSEED"

# A test may replace it.
_pickle = pickle.dumps


class Seeds:
    def __init__(self, plan: Plan, log: Log) -> None:
        self._plan = plan
        self._log = log
        self._test = ""
        self._is_seeded = plan.outside_files == []
        self._seeders: dict[str, Callable[[int | None], None]] = {}
        self._real_states: dict[str, bytes] = {}
        log("random")
        if os.environ.get(HASHES) == str(self._seed_of(HASHES)):
            log("generator", name=HASHES)
        self._take_over(random)
        if NUMPY in sys.modules:
            self._take_over(sys.modules[NUMPY])
        else:
            sys.meta_path.insert(0, AfterImport(NUMPY, self._take_over))

    def _seed_of(self, generator: str) -> int | None:
        return self._plan.generator_seeds.get(generator, self._plan.random)

    def _take_over(self, module: Any) -> None:
        name, seed = module.__name__, module.seed

        @functools.wraps(seed)
        def seed_for_the_project(*args: object, **kwargs: object) -> None:
            """From here on the draws follow from the project's own seed, and no other values could come up."""
            is_fixed = any(value is not None for value in (*args, *kwargs.values()))
            if is_fixed and not sys._getframe(1).f_globals.get("__name__", "").startswith("pytest_randomly"):
                self._seeders.pop(name, None)
            seed(*args, **kwargs)

        module.seed = seed_for_the_project
        self._seeders[name] = seed
        self._log("generator", name=name)
        self._reseed(name)

    def _reseed(self, generator: str) -> None:
        text = f"{self._seed_of(generator)} {self._test}"
        self._seeders[generator](zlib.crc32(text.encode(errors="replace")) if self._is_seeded else None)
        if not self._is_seeded:
            self._real_states[generator] = state_of(generator)

    def _tell_of_real_draws(self) -> None:
        if any(name in self._seeders and state_of(name) != state for name, state in self._real_states.items()):
            self._log("unseeded")
        self._real_states.clear()

    def pytest_collection_finish(self) -> None:
        self._tell_of_real_draws()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, None]:
        outside = self._plan.outside_files
        self._test = item.nodeid
        self._is_seeded = outside is not None and identify(item.config.rootpath, item.nodeid)[0] not in outside
        for generator in self._seeders:
            self._reseed(generator)
        yield
        self._tell_of_real_draws()


def state_of(generator: str) -> bytes:
    return _pickle(sys.modules[generator].get_state() if generator == NUMPY else random.getstate())


class AfterImport:
    """A finder that calls back once a module has loaded. Importing NumPy ourselves would slow every suite."""

    def __init__(self, name: str, callback: Callable[[ModuleType], None]) -> None:
        self._name = name
        self._callback = callback

    def find_spec(self, name: str, _path: Sequence[str] | None, _target: object = None, /) -> ModuleSpec | None:
        if name != self._name:
            return None
        # The search below must pass this finder by.
        self._name = ""
        spec = importlib.util.find_spec(name)
        loader: Any = spec and spec.loader
        if loader is not None:
            load = loader.exec_module

            def load_and_call_back(module: ModuleType) -> None:
                load(module)
                self._callback(module)

            loader.exec_module = load_and_call_back
        return spec
