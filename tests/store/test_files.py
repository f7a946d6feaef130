import os

import pytest

from sia_tui.store.files import File, WorkingFiles
from sia_tui.store.merge import merge
from tests.workshop import tree

OLD = {"a": File(b"a"), "b": File(b"b")}
NEW = {"a": File(b"A"), "b": File(b"B"), "new/c": File(b"C")}


@pytest.fixture
def disk(tmp_path):
    disk = WorkingFiles(tmp_path)
    disk.replace({}, OLD)
    return disk


def test_one_edited_file_stops_the_whole_write(disk):
    (disk.root / "b").write_text("mine")
    assert disk.replace(OLD, NEW) == ["b"]
    assert tree(disk.root) == {"a": b"a", "b": b"mine"}


def test_a_disk_that_fills_midway_changes_nothing(disk, monkeypatch):
    room = iter([True, False])

    def fsync(descriptor):
        if not next(room):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        disk.replace(OLD, NEW)
    assert tree(disk.root) == {"a": b"a", "b": b"b"}


def test_a_deleted_executable_comes_back_executable(disk):
    disk.replace({}, {"run": File(b"x", executable=True)})
    assert os.access(disk.root / "run", os.X_OK)


def test_a_merge_takes_both_sides_or_nothing():
    base = {"f": File(b"1\n2\n3\n4\n5\n"), "gone": File(b"")}
    one = base | {"f": File(b"one\n2\n3\n4\n5\n")}
    other = {"f": File(b"1\n2\n3\n4\nfive\n"), "new": File(b"n")}
    assert merge(base, one, other) == {"f": File(b"one\n2\n3\n4\nfive\n"), "new": File(b"n")}
    assert merge(base, one, base | {"f": File(b"uno\n2\n3\n4\n5\n")}) is None
    assert merge(base, one, {"gone": File(b"")}) is None
