"""What of the project goes to a node, and what stays here."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sia_tui.config.schema import Config
from sia_tui.core.errors import ConfigError
from sia_tui.core.secrets import Secrets, is_sensitive_path
from sia_tui.sandbox.policy import CREDENTIALS
from sia_tui.store.files import Files
from sia_tui.workspace.tree import portable, scan
from sia_tui.workspace.yard import yards

_LOAD_BYTES = 8 << 20
_FILE_COST = 4096  # so that a load of empty files has an end too


class Piece(NamedTuple):
    path: str
    data: bytes
    offset: int
    mtime: int


class Cargo:
    """The project as it is listed now. Making one blocks, and so does reading its loads."""

    def __init__(self, config: Config, secrets: Secrets) -> None:
        self._root = config.root
        self.withheld: set[str] = set()
        values = {
            name: os.environ.get(name, "").strip() for name in secrets.names - {*config.sandbox.env}
        }
        self._secrets = {n: os.fsencode(v) for n, v in values.items() if secrets.mask(v) != v}
        named = [self._root / Path(path).expanduser() for path in config.sandbox.hidden]
        named += [yards(), *(Path.home() / name for name in CREDENTIALS)]
        self._hidden = {os.path.relpath(path.resolve(), self._root) for path in named}
        self.tree = portable(self._root, scan(self._root, self._stays))

    def check(self, files: Files) -> None:
        for path, file in files.items():
            if name := self._secret_in(file.data):
                raise ConfigError(
                    f"The target {path} holds the value of ${name}, which may not go to a node.",
                    f"Read it from the variable, and pass that on with --env {name}.",
                )

    def loads(self, paths: Iterable[str]) -> Iterator[list[Piece]]:
        load: list[Piece] = []
        size = 0
        for path in paths:
            if self._holds_a_secret(path):
                self.withheld.add(path)
                continue
            for piece in self._pieces(path):
                load.append(piece)
                if (size := size + len(piece.data) + _FILE_COST) >= _LOAD_BYTES:
                    yield load
                    load, size = [], 0
        if load:
            yield load

    def _stays(self, path: str) -> bool:
        if path.rpartition("/")[2] in (".git", ".sia"):
            return True
        # Libraries come with certificates and modules of such names.
        library = "/site-packages/" in path or "node_modules/" in path
        if path in self._hidden or (not library and is_sensitive_path(path)):
            self.withheld.add(path)
            return True
        return False

    def _holds_a_secret(self, path: str) -> bool:
        longest, before = max(map(len, self._secrets.values()), default=0), b""
        for piece in self._pieces(path) if longest else ():
            if self._secret_in(before + piece.data):
                return True
            before = piece.data[-longest:]
        return False

    def _secret_in(self, data: bytes) -> str:
        return next((name for name, value in self._secrets.items() if value in data), "")

    def _pieces(self, path: str) -> Iterator[Piece]:
        try:
            file = (self._root / path).open("rb")
        except OSError:  # it has gone, or a command could not read it either
            return
        with file:
            offset = 0
            while (data := file.read(_LOAD_BYTES)) or not offset:
                yield Piece(path, data, offset, os.fstat(file.fileno()).st_mtime_ns)
                offset += len(data) or 1
