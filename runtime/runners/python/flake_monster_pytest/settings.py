"""Switches off what would hide a failure or change the order, and sets the workers."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Generator
from pathlib import Path

import pytest

from .channel import Log, Plan

RETRYING = {"pytest_rerunfailures", "flaky", "pytest_retry"}
SHUFFLING = {"pytest_randomly", "random_order"}
HELD_OPTIONS = {
    "maxfail": 0,
    "continue_on_collection_errors": True,
    "lf": False,
    "failedfirst": False,
    "newfirst": False,
    "stepwise": False,
    "stepwise_skip": False,
    "looponfail": False,
    "usepdb": False,
}
# pytest-split and pytest-shard would share out the chosen tests again.
UNSPLIT = {"splits": None, "group": None, "shard_id": 0, "num_shards": 1}


class Settings:
    def __init__(self, plan: Plan, log: Log) -> None:
        self._plan = plan
        self._log = log

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, None]:
        options = vars(config.option)
        held = HELD_OPTIONS if self._plan.files is None else {**HELD_OPTIONS, **UNSPLIT}
        options.update({name: value for name, value in held.items() if name in options})
        config._inicache["cache_dir"] = str(Path(self._plan.events, "cache"))
        # Its fixtures still seed Faker and the like with this.
        if "randomly_seed" in options:
            options["randomly_seed"] = self._plan.random or 0
        if not hasattr(config, "workerinput"):
            self._set_workers(config)
            if self._plan.is_first_run:
                self._log("locales", names=installed_locales())
        yield

    def _set_workers(self, config: pytest.Config) -> None:
        workers = 1 if self._plan.ordered else self._plan.workers
        if not hasattr(config.option, "numprocesses"):
            if self._plan.workers:
                self._log("note", text="to try pytest on several workers, install pytest-xdist")
            return
        if self._plan.workers:
            self._log("workers")
        if workers == 1:
            vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[])
        elif workers:
            config.option.numprocesses = workers

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        """By now those plugins have declared their marks and flags, which the project goes on using."""
        manager = collector.config.pluginmanager
        for plugin in manager.get_plugins() if collector is collector.session else ():
            package = str(getattr(plugin, "__name__", type(plugin).__module__)).partition(".")[0]
            if package in RETRYING | SHUFFLING:
                manager.unregister(plugin)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        # Part of a suite cannot reach a coverage threshold.
        coverage = session.config.pluginmanager.get_plugin("_cov")
        if coverage is not None and self._plan.files is not None:
            coverage.options.cov_fail_under = 0

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        options = vars(session.config.option)
        is_set = any(options.get(name) for name in ("reruns", "retries", "force_flaky"))
        is_set = is_set or ("reruns" in options and bool(session.config.getini("reruns")))
        if is_set or any(map(retries, session.items)):
            self._log("retries")


def retries(item: pytest.Item) -> bool:
    return item.get_closest_marker("flaky") is not None or hasattr(getattr(item, "obj", None), "_flaky_max_runs")


def installed_locales() -> list[str]:
    """Python cannot use a locale that the machine lacks."""
    program = shutil.which("locale")
    if program is None:
        return []
    return subprocess.run([program, "-a"], capture_output=True, errors="replace", check=False).stdout.split()
