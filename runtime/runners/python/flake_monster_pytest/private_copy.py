"""Keeps Python in the private copy: it imports from there, and writes no file that is shared with the user."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from .channel import Copy

WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC
CHANGES = {"os.chmod", "os.chown", "os.mkdir", "os.truncate", "os.utime", "sqlite3.connect"}


def enter(copy: Copy) -> None:
    # An environment outside the project leads to the user's own sources if they were installed as editable.
    for place, folder in enumerate(map(Path, sys.path)):
        if folder.is_relative_to(copy.original) and not folder.is_relative_to(copy.tree):
            sys.path[place] = str(copy.tree / folder.relative_to(copy.original))

    def before(event: str, args: tuple[Any, ...]) -> None:
        if file := written_by(event, args):
            # A bad path is for the call itself to refuse, and a write that gets through is named when the job ends.
            with contextlib.suppress(OSError, ValueError):
                detach(copy, file)

    sys.addaudithook(before)


def written_by(event: str, args: tuple[Any, ...]) -> Path | None:
    """The file that an audited call is about to change."""
    is_write = event in CHANGES or (event == "open" and args[2] & WRITING)
    if is_write and isinstance(args[0], (str, bytes, os.PathLike)) and args[0] != ":memory:":
        with contextlib.suppress(OSError, ValueError):
            return Path(os.path.abspath(os.fsdecode(args[0])))
    return None


def detach(copy: Copy, file: Path) -> None:
    if not file.is_relative_to(copy.tree) or not file.is_file() or not file.parent.resolve().is_relative_to(copy.tree):
        return
    original = copy.original / file.relative_to(copy.tree)
    if original.exists() and file.samefile(original):
        handle, draft = tempfile.mkstemp(dir=file.parent)
        os.close(handle)
        shutil.copy2(file, draft)
        os.replace(draft, file)
