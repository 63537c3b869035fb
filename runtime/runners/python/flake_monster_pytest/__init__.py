"""flake-monster's pytest plugin. It is loaded through PYTEST_PLUGINS, for one run alone."""

from __future__ import annotations

import pytest

from . import channel, private_copy
from .outside import Outside
from .results import Results
from .seeds import Seeds
from .selection import Selection
from .settings import Settings


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """This is the first hook, so randomness is seeded before any conftest.py can draw."""
    plan = channel.read_plan()
    if plan is None:
        return
    if plan.copy is not None:
        private_copy.enter(plan.copy)
    log = channel.Log(plan.events)
    pluginmanager.register(Settings(plan, log))
    pluginmanager.register(Results(log))
    if plan.files is not None:
        pluginmanager.register(Selection(plan))
    if plan.random is not None:
        pluginmanager.register(Outside(plan, log))
        pluginmanager.register(Seeds(plan, log))
