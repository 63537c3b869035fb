"""Runs the tests that the plan wants, in its order."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path

import pytest

from .channel import Plan
from .names import identify, real_path

# These plugins carry out an order that the project has declared.
ORDERING = {"pytest_order", "pytest_ordering", "pytest_depends"}


class Selection:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._files = set(plan.files or [])

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """A module that is not wanted is not imported either."""
        is_module = collection_path.suffix == ".py" and collection_path.name != "__init__.py"
        return True if is_module and real_path(collection_path) not in self._files else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, object, None]:
        """The outermost wrapper has the last word, after every plugin that sorts or shuffles by itself."""
        yield
        ids = {item: identify(config.rootpath, item.nodeid) for item in items}
        items[:] = [item for item in items if ids[item][0] in self._files]
        if self._plan.tests is None:
            return
        ranks = {test: rank for rank, test in enumerate(self._plan.tests)}
        items[:] = [item for item in items if ids[item] in ranks]
        if self._plan.ordered:
            items.sort(key=lambda item: ranks[ids[item]])
            keep_declared_order(session, items)


def keep_declared_order(session: pytest.Session, items: list[pytest.Item]) -> None:
    """Each such plugin sorts once more, and leaves the tests without its marks in our order."""
    given = {"session": session, "config": session.config, "items": items}
    for hook in session.config.hook.pytest_collection_modifyitems.get_hookimpls():
        if hook.function.__module__.partition(".")[0] in ORDERING:
            result = hook.function(*(given[name] for name in hook.argnames))
            if isinstance(result, Generator):
                list(result)
