"""Tells which tests reach beyond the copy and their own process, where what they leave outlives the job."""

from __future__ import annotations

import contextlib
import os
import socket
import sys
import weakref
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .channel import Log, Plan
from .names import identify
from .private_copy import written_by

STARTS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn"}
# These open their connections in native code, where no audit hook sees them.
NATIVE_CLIENTS = ("psycopg", "psycopg2", "MySQLdb", "pymssql", "pyodbc", "oracledb", "grpc", "confluent_kafka")


class Outside:
    def __init__(self, plan: Plan, log: Log) -> None:
        self._log = log
        self._inside = ("/dev/", os.path.join(plan.copy.folder if plan.copy else plan.events, ""))
        self._untold: tuple[str, str] | None = None
        self._servers: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._connections: weakref.WeakKeyDictionary[socket.socket, str] = weakref.WeakKeyDictionary()
        sys.addaudithook(self._before)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, None]:
        self._untold = identify(item.config.rootpath, item.nodeid)
        for connection, what in list(self._connections.items()):
            if connection.fileno() >= 0:
                self._tell(what)
        yield
        for name in filter(sys.modules.__contains__, NATIVE_CLIENTS):
            self._tell(f"may connect through {name}")
        self._untold = None

    def _tell(self, what: str) -> None:
        if self._untold is not None:
            (file, test), self._untold = self._untold, None
            self._log("outside", what=what, file=file, test=test)

    def _before(self, event: str, args: tuple[Any, ...]) -> None:
        # An error here would be the test's. A bad argument is for the call itself to refuse.
        if event == "socket.bind":
            with contextlib.suppress(TypeError):
                self._servers.add(args[0])
        elif event == "socket.connect" and not self._is_own(args[1]):
            self._tell(f"connects to {args[1]}")
            with contextlib.suppress(TypeError):
                self._connections[args[0]] = f"connects to {args[1]}"
        elif event in STARTS:
            self._tell("runs another program")
        elif self._untold is not None and (file := written_by(event, args)) and self._is_beyond(file):
            self._tell(f"writes {file}")

    def _is_own(self, address: object) -> bool:
        def port_or_path(name: object) -> object:
            return name[1] if isinstance(name, tuple) and len(name) > 1 else name

        servers = [server for server in self._servers if server.fileno() >= 0]
        return any(port_or_path(server.getsockname()) == port_or_path(address) for server in servers)

    def _is_beyond(self, file: Path) -> bool:
        is_bytecode = ".pyc" in file.suffixes or "__pycache__" in file.parts
        return not is_bytecode and not str(file).startswith(self._inside)
