"""Targets as people have them, through the whole engine."""
# ruff: noqa: RUF001

import codecs
import os
import unicodedata

import pytest

from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Decided
from sia_tui.store import targets
from sia_tui.store.journal import read
from sia_tui.store.project import Project
from tests.workshop import Workshop, block, level, whole

# Reads the level in any encoding and with any line ends.
MEASURE = "cat {} | tr -d '\\0' | tr '\\r' '\\n' | LC_ALL=C sed -n 's/.*level = /score: /p'\n"


def aim(shop, path, content="level = 1\n"):
    shop.write("measure.sh", MEASURE.format(f"'./{path}'"))
    shop.configure(target=path)
    return shop.write(path, content)


def cycle(shop, path="knob.txt"):
    """A keep, a discard, a rollback and the keep's patch: only the level's digit may change."""
    file = shop.root / path
    before = file.read_bytes()
    kept = before.replace(b"1", b"2")
    run = shop.run(block("level = 1", "level = 2", path), block("level = 2", "level = 0", path))
    assert (run.statuses, file.read_bytes()) == (["baseline", "kept", "discarded"], kept)
    assert (shop.sia("rollback").code, file.read_bytes()) == (0, before)
    plain = ("-c", "core.autocrlf=false", "--git-dir=/dev/null")
    shop.git(*plain, "apply", stdin=shop.sia("show", 1, "--diff").raw)
    assert file.read_bytes() == kept
    return run


def kept_diff(shop):
    """The changed lines between the user's commit and the keep."""
    commit = shop.last.experiments[1].commit
    rows = shop.git("diff", "-U0", "HEAD", commit).split("\n")
    return [row for row in rows if row[0] in "+-"]


@pytest.mark.parametrize(
    "data",
    [
        "level = 1\n# é 語\n".encode("utf-8-sig"),
        codecs.BOM_UTF16_LE + "level = 1\r\n# é 語\r\n".encode("utf-16-le"),
        codecs.BOM_UTF16_BE + "# é 語\nlevel = 1".encode("utf-16-be"),
        "# café\x85\nlevel = 1\n".encode("latin-1"),
        b"a\nlevel = 1\r\nb\nc\n",
        b"a\r\nlevel = 1\nb\r\nc\rd\r\n",
        b"a\rlevel = 1\rb\r",
    ],
    ids=["bom", "utf-16-le", "utf-16-be", "latin-1", "mostly-lf", "mostly-crlf", "cr"],
)
def test_an_edit_leaves_every_other_byte(shop, data):
    aim(shop, "knob.txt", data)
    cycle(shop)


def test_python_reads_what_the_model_wrote_under_its_coding_line(shop):
    shop.write("a.py", '# coding: latin-1\nprint("score:", ord("a"))\n')
    shop.configure(target="a.py", evaluate='"$SIA_PYTHON" a.py')
    line = 'print("score:", ord("{}"))'.format
    run = shop.run(block(line("a"), line("é"), "a.py"), block(line("é"), line("→"), "a.py"))
    assert [experiment.metric for experiment in run.experiments] == [97, 0xE9, None]
    assert run.experiments[2].reason == "a.py is in ISO-8859-1, which has no '→' (U+2192)"


def test_a_windows_target_and_settings_reach_the_model_rightly_and_are_named(shop):
    file = aim(shop, "knob.txt", "# It’s 5 €\nlevel = 1\n".encode("cp1252"))
    shop.write("sia.yaml", f"{shop.read('sia.yaml')}goal: Don’t spend 9 €\n".encode("cp1252"))
    run = shop.run(block("level = 1", "# 6 €\nlevel = 2"), block("# 6 €", "# 6 ₹"))

    assert file.read_bytes() == "# It’s 5 €\n# 6 €\nlevel = 2\n".encode("cp1252")
    assert run.experiments[2].reason == "knob.txt is in Windows-1252, which has no '₹' (U+20B9)"
    with read(Project.at(shop.root)) as journal:
        prompt = journal.record(run.summary.session, 1).prompt
    assert "It’s 5 €" in prompt and "Don’t spend 9 €" in prompt
    for name in ("knob.txt", "sia.yaml"):
        assert f"Read as Windows-1252, not UTF-8: {name}." in run.notices


@pytest.mark.parametrize("path", ["my knob [a]*?.txt", "-設定/ручка ü.txt", "1. knob.txt"])
def test_any_name_works_for_the_target_and_the_project(shop, path):
    shop = Workshop(shop.root / "проект [x] $y *", shop.server)
    aim(shop, path)
    shop.commit()
    cycle(shop, path)


def test_a_name_is_known_however_its_accent_is_composed(shop):
    file = aim(shop, unicodedata.normalize("NFD", "café.txt"))
    assert shop.run(level(2, path="café.txt")).statuses == ["baseline", "kept"]
    assert file.read_text() == "level = 2\n"


def test_a_folder_with_brackets_is_not_also_a_glob(shop):
    aim(shop, "[id]/knob.txt")
    shop.write("i/knob.txt", "other\n")
    shop.configure(target="[id]")
    assert shop.run(level(2, path="i/knob.txt")).statuses == ["baseline", "blocked"]


def test_a_symbolic_link_stays_a_link(shop):
    (link := shop.root / "link.txt").symlink_to("knob.txt")
    shop.configure(target="link.txt")
    cycle(shop)
    assert link.is_symlink()


def test_the_other_name_of_a_hard_link_never_sees_a_candidate(shop, tmp_path):
    os.link(shop.root / "knob.txt", tmp_path / "other")
    cycle(shop)
    assert (tmp_path / "other").read_text() == "level = 1\n"


def test_a_read_only_target_stays_so(shop):
    (file := shop.root / "knob.txt").chmod(0o444)
    shop.run(level(2), level(0))
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("level = 2\n", 0o444)


def test_an_empty_target_is_filled_and_emptied_again(shop):
    shop.write("knob.txt", "")
    shop.configure(evaluate="echo score: $(wc -c < knob.txt)")
    assert shop.run(whole("knob.txt", "words\n")).statuses == ["baseline", "kept"]
    assert (shop.sia("rollback").code, shop.read()) == (0, "")


@pytest.mark.parametrize("ignored", [True, False])
def test_a_target_that_git_does_not_track_stays_untracked(shop, ignored):
    shop.write(".gitignore", "new.txt\n" * ignored)
    shop.commit()
    aim(shop, "new.txt")
    cycle(shop, "new.txt")
    assert "new.txt" not in shop.git("ls-files")
    assert ("new.txt" in shop.git("log", "--all", "--name-only")) != ignored


def after_the_keep(act):
    return lambda event, _: isinstance(event, Decided) and event.experiment.n == 1 and act()


def test_a_rollback_brings_back_a_target_deleted_in_mid_session(shop):
    react = after_the_keep((shop.root / "knob.txt").unlink)
    with pytest.raises(SiaError, match="No target is left"):
        shop.run(level(2), level(3), react=react)
    assert (shop.sia("rollback", "--to", 1).code, shop.read()) == (0, "level = 2\n")


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to("sia.yaml")])
def test_what_takes_the_place_of_a_target_is_left_alone_and_named(shop, make):
    file = shop.root / "knob.txt"
    with pytest.raises(SiaError, match=r"knob\.txt is no longer a plain file"):
        shop.run(level(2), react=after_the_keep(lambda: file.unlink() or make(file)), iterations=2)
    assert "no longer a plain file" in shop.sia("rollback").err
    (file.rmdir if file.is_dir() else file.unlink)()
    assert (shop.sia("rollback", "--to", 1).code, shop.read()) == (0, "level = 2\n")


def test_a_project_in_a_subfolder_commits_under_its_path(shop):
    inner = Workshop(shop.root / "sub é", shop.server)
    shop.commit()
    cycle(inner)
    assert kept_diff(inner)[2:] == ["-level = 1", "+level = 2"]
    assert shop.read() == "level = 1\n"


def test_a_merge_in_progress_is_left_as_it_is(shop):
    shop.commit()
    for branch in ("other", "main"):
        shop.git("checkout", "-qB", branch, "main")
        shop.write("notes", branch)
        shop.git("add", "notes")
        shop.git("commit", "-qm", branch)
    with pytest.raises(AssertionError):
        shop.git("merge", "other")
    state = [shop.root / name for name in (".git/MERGE_HEAD", ".git/index", "notes")]
    before = [file.read_bytes() for file in state]
    cycle(shop)
    assert [file.read_bytes() for file in state] == before


@pytest.mark.parametrize(
    ("autocrlf", "attributes", "end"),
    [
        ("true", "", ""),
        ("false", "* text=auto", ""),
        ("false", "*.txt eol=crlf", ""),
        ("true", "* -text", "\r"),
        ("false", "", "\r"),
    ],
)
def test_the_branch_has_the_line_ends_that_git_would_store(shop, autocrlf, attributes, end):
    aim(shop, "knob.txt", "a\r\nlevel = 1\r\nb\r\n")
    shop.write(".gitattributes", attributes)
    shop.git("init", "-q")
    shop.git("config", "core.autocrlf", autocrlf)
    shop.commit()
    shop.run(block("level = 1", "level = 2"))
    assert kept_diff(shop)[2:] == [f"-level = 1{end}", "+level = 2"]
    assert shop.read() == "a\r\nlevel = 2\r\nb\r\n"


def test_a_filtered_target_never_enters_the_repository_unfiltered(shop):
    shop.write(".gitattributes", "knob.txt filter=secret\n")
    shop.git("init", "-q")
    shop.git("config", "filter.secret.clean", "base64")
    shop.commit()
    cycle(shop)
    assert shop.git("rev-list", "--all", "--count") == "1"


def test_a_sha_256_repository_works_and_stays_sound(shop):
    shop.git("init", "-q", "--object-format=sha256")
    shop.commit()
    cycle(shop)
    assert shop.git("fsck") == ""


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_FILE_BYTES", "larger than"), ("MAX_TOTAL_BYTES", "in all"), ("MAX_FILES", "2 files")],
)
def test_targets_past_a_limit_are_refused(shop, monkeypatch, limit, message):
    monkeypatch.setattr(targets, limit, 1)
    shop.write("more/a.txt", "a")
    shop.configure(target=["more", "knob.txt"])
    with pytest.raises(ConfigError, match=message):
        shop.run()


@pytest.mark.parametrize("target", ["~nobody-here/a", "a\0b", "n" * 300, "loop"])
def test_a_path_that_cannot_exist_is_refused(shop, target):
    (shop.root / "loop").symlink_to("loop")
    shop.configure(target=target)
    with pytest.raises(ConfigError, match="target"):
        shop.run()
