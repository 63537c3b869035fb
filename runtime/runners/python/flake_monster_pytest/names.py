"""A test's file and name, as flake-monster knows them: the two halves of its node id."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path


@lru_cache(maxsize=None)
def real_path(path: Path) -> str:
    return str(path.resolve())


@lru_cache(maxsize=None)
def _file(root: Path, relative: str) -> str:
    return real_path(root / relative)


def identify(root: Path, node_id: str) -> tuple[str, str]:
    file, _, name = node_id.partition("::")
    return _file(root, file), name or file
