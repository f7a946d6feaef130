"""What of the project goes to a node, and what stays here."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sia_tui.config.env_files import is_env_file
from sia_tui.core.errors import ConfigError
from sia_tui.core.secrets import Secrets, is_sensitive_path
from sia_tui.sandbox.policy import CREDENTIALS
from sia_tui.store.files import Files
from sia_tui.workspace.replica import stamp_file
from sia_tui.workspace.snapshot import Snapshot
from sia_tui.workspace.tree import Tree, covered, portable

_BATCH_BYTES = 8 << 20
_FILE_COST = 4096  # counted for each piece, so that a batch of empty files fills up too


class Piece(NamedTuple):
    """A part of a file, on its way to or from a node."""

    path: str
    data: bytes
    offset: int
    mode: int
    mtime: int


class Upload:
    """A snapshot, as nodes get it. Making one blocks, and so does reading its pieces."""

    def __init__(self, snapshot: Snapshot, secrets: Secrets) -> None:
        self.withheld: set[str] = set()
        # A node's mirror is elsewhere, so a path out of the project has to be a full one.
        holdout = tuple(
            os.path.normpath(snapshot.root / path) if path.startswith("../") else path
            for path in snapshot.rules.holdout
        )
        self.rules = replace(snapshot.rules, holdout=holdout, with_git=False, branch="")
        self.mask, passed = secrets.mask, self.rules.passed
        self._secrets = {os.fsencode(v): n for v, n in secrets.values.items() if n not in passed}
        self._root, self._copied = snapshot.root, snapshot.layer.folder
        self._is_shared = covered(snapshot.shared)
        self._is_credential = covered(
            os.path.relpath((Path.home() / name).resolve(), self._root) for name in CREDENTIALS
        )
        shared = {path: e for path, e in snapshot.listing.items() if self._is_shared(path)}
        tree = snapshot.layer.tree | snapshot.holdout_layer.tree | portable(self._root, shared)
        self.tree = self.allowed(tree)

    def refuse_secrets(self, files: Files) -> None:
        for path, file in files.items():
            _refuse(f"The target {path}", self._secret_in([file.data]))

    def allowed(self, tree: Tree) -> Tree:
        """The part of a project's files that may go to a node, going by their names."""
        return {path: entry for path, entry in tree.items() if not self._stays_here(path)}

    def read_needed(self, folder: Path, paths: Iterable[str]) -> Iterator[Piece]:
        """Files that a command cannot do without, so one that holds a secret is an error."""
        for path in paths:
            _refuse(path, self._secret_in(piece.data for piece in pieces(folder, path)))
            yield from pieces(folder, path)

    def read_project(self, paths: Iterable[str]) -> Iterator[Piece]:
        """The project's files, of which any that holds a secret is withheld."""
        for path in paths:
            if self._secret_in(piece.data for piece in self._read(path)):
                self.withheld.add(path)
            else:
                yield from self._read(path)

    def _stays_here(self, path: str) -> bool:
        if not {".git", ".sia"}.isdisjoint(path.split("/")):
            return True
        # Libraries ship certificates, and the snapshot's .env files are already redacted.
        harmless = "/site-packages/" in path or "node_modules/" in path or is_env_file(path)
        if self._is_credential(path) or (not harmless and is_sensitive_path(path)):
            self.withheld.add(path)
            return True
        return False

    def _secret_in(self, chunks: Iterable[bytes]) -> str:
        """The name of a secret that a file holds, given its bytes in order."""
        longest, before = max(map(len, self._secrets), default=0), b""
        for chunk in chunks if longest else ():
            data, before = before + chunk, chunk[-longest:]
            if name := next((n for value, n in self._secrets.items() if value in data), ""):
                return name
        return ""

    def _read(self, path: str) -> Iterator[Piece]:
        return pieces(self._root if self._is_shared(path) else self._copied, path)


def _refuse(what: str, secret: str) -> None:
    if secret:
        raise ConfigError(
            f"{what} holds the value of ${secret}, which may not go to a node.",
            f"Read it from the variable, and pass that on with --env {secret}.",
        )


def pieces(folder: Path, path: str) -> Iterator[Piece]:
    try:
        file = (folder / path).open("rb")
    except OSError:  # it has gone, or a command could not read it either
        return
    with file:
        offset, status = 0, os.fstat(file.fileno())
        while (data := file.read(_BATCH_BYTES)) or not offset:
            yield Piece(path, data, offset, status.st_mode, status.st_mtime_ns)
            offset += len(data) or 1


def next_batch(pieces: Iterator[Piece]) -> list[Piece]:
    batch, size = [], 0
    while size < _BATCH_BYTES and (piece := next(pieces, None)):
        batch.append(piece)
        size += len(piece.data) + _FILE_COST
    return batch


def write_batch(folder: Path, batch: list[Piece]) -> None:
    for piece in batch:
        file = folder / piece.path
        if piece.offset:
            file.chmod(0o600)
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab" if piece.offset else "wb") as writer:
            writer.write(piece.data)
        stamp_file(file, piece.mode, piece.mtime)
