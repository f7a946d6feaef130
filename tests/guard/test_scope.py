import pytest

from sia_tui.core.change import Change


@pytest.mark.parametrize(
    ("path", "finding"),
    [
        ("other.py", "not-a-target"),
        ("src/__pycache__/a.pyc", "not-a-target"),
        ("sia.yaml", "protected"),
        ("src/Eval.py", "protected"),
        ("src/../eval.py", "outside-project"),
        ("/tmp/a.py", "outside-project"),
        ("~/a.py", "outside-project"),
        ("src/out/a.py", "outside-project"),
        ("src/link.py", "bad-path"),
        ("src/loop", "bad-path"),
        ("", "bad-path"),
        ("./src/a.py", "bad-path"),
        ("src/a\0.py", "bad-path"),
        ("src/\ud800", "bad-path"),
        pytest.param("src/" + "é" * 200, "bad-path", id="long-name"),
        pytest.param("src/" * 5000 + "a", "bad-path", id="long-path"),
        ("src", "bad-path"),
        ("src/a.py/b/c.py", "bad-path"),
    ],
)
def test_a_path_that_is_not_a_target_s_own_is_blocked(findings, tmp_path, path, finding):
    source = tmp_path / "src"
    source.mkdir()
    (source / "a.py").touch()
    (source / "out").symlink_to(tmp_path.parent)
    (source / "link.py").symlink_to("eval.py")
    (source / "loop").symlink_to("loop")
    found = findings("x", path, targets=("src",), protected=("sia.yaml", "src/eval.py"))
    assert found == {finding: "block"}


@pytest.mark.parametrize("path", ["src/a.py", "src/new/deep/b.py", "src/my 文件.md", "src/a..b"])
def test_a_file_in_a_target_folder_passes(findings, path):
    assert findings("x", path, targets=("src",)) == {}


def test_one_name_cannot_be_both_a_file_and_a_folder(guard):
    verdict = guard().judge([Change("a", None, "x"), Change("a/b", None, "x")])[0]
    assert (verdict.finding, verdict.file) == ("bad-path", "a/b")
