"""Reports each test, and each failure outside one."""

from __future__ import annotations

import os
import traceback
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .channel import Log, microseconds
from .names import identify

LONGEST_MESSAGE = 4000
MOST_FRAMES = 50


class Results:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._root = Path.cwd()
        self._is_worker = False
        self._reports: dict[str, list[pytest.TestReport]] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        self._root = config.rootpath
        # A worker of pytest-xdist sends its reports to the first process, which also hears of its crash.
        self._is_worker = hasattr(config, "workerinput")
        if not self._is_worker:
            self._log("runner", name="pytest", directory=os.getcwd())

    def pytest_collectstart(self) -> None:
        """Only a process that runs tests collects them, and a pytest that one of those starts is not ours."""
        os.environ["FLAKE_MONSTER_RUNNER"] = "pytest"
        plugins = os.environ.pop("PYTEST_PLUGINS", "").split(",")
        theirs = ",".join(name for name in plugins if name != __package__)
        if theirs:
            os.environ["PYTEST_PLUGINS"] = theirs

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and not self._is_worker:
            errors = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")]
            message = "\n".join(errors) or report.longreprtext
            self._log("fault", file=identify(self._root, report.nodeid)[0], message=message[:LONGEST_MESSAGE])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, None]:
        file, name = identify(self._root, item.nodeid)
        self._log("began", file=file, name=name, at=microseconds())
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        """The text of a report depends on `--tb`, so what we need is kept beside it."""
        report = (yield).get_result()
        if report.failed and call.excinfo is not None and not hasattr(report.longrepr, "reprlocation_lines"):
            frames = reversed(list(traceback.walk_tb(call.excinfo.tb)))
            places = [f"{frame.f_code.co_filename}:{line}:" for frame, line in frames]
            report.flake_monster = [call.excinfo.exconly(tryshort=True), "\n".join(places[:MOST_FRAMES])]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._is_worker:
            return
        self._reports.setdefault(report.nodeid, []).append(report)
        # The crash of a worker has a phase of no name.
        if report.when not in ("setup", "call"):
            self._report(report.nodeid, self._reports.pop(report.nodeid))

    def _report(self, node_id: str, phases: list[pytest.TestReport]) -> None:
        file, name = identify(self._root, node_id)
        failed = next((phase for phase in phases if phase.failed), None)
        ran = any(phase.when == "call" and (phase.passed or hasattr(phase, "wasxfail")) for phase in phases)
        message, stack = getattr(failed, "flake_monster", (failed.longreprtext, "")) if failed else ("", "")
        self._log(
            "test",
            file=file,
            name=name,
            status="fail" if failed else "pass" if ran else "skip",
            ms=1000 * sum(phase.duration for phase in phases),
            message=message[:LONGEST_MESSAGE],
            stack=stack,
        )

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._log("fault", file="", message=excinfo.exconly()[:LONGEST_MESSAGE])

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._is_worker:
            self._log("exit", ok=session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED))
