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


@pytest.mark.parametrize(
    ("one", "other", "merged", "forced"),
    [
        ("A\nb\nf(1, 2)\n", "a\nB\nf(1, 2)\n", "A\nB\nf(1, 2)\n", None),
        ("a\nb\nf(7, 2)\n", "a\nb\nf(1, 8)\n", "a\nb\nf(7, 8)\n", None),
        ("A\nb\nf(7, 2)\n", "A\nb\nf(1, 2)\nz\n", "A\nb\nf(7, 2)\nz\n", None),
        ("a\nb\nf(7, 3)\n", "a\nb\nf(1, 8)\n", None, "a\nb\nf(7, 8)\n"),
        ("A\nb\nf(7, 2)\n", "a\nb\ng(1, 2)\n", None, "A\nb\ng(1, 2)\n"),
        ("x\na\nb\nf(1, 2)\n", "y\na\nb\nf(1, 2)\n", None, "y\na\nb\nf(1, 2)\n"),
    ],
)
def test_edits_collide_only_where_they_overlap(one, other, merged, forced):
    def files(text):
        return text and {"f": File(text.encode())}

    sides = files("a\nb\nf(1, 2)\n"), files(one), files(other)
    assert merge(*sides) == files(merged)
    assert merge(*sides, force=True) == files(merged or forced)
