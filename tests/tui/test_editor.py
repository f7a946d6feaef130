import pytest

from sia_tui.tui.editor import edit


@pytest.mark.parametrize(
    ("program", "arguments"),
    [("vim", "+3 a.py b.py"), ("code", "--goto a.py:3 b.py"), ("unknown", "a.py b.py")],
)
def test_the_editor_opens_at_the_first_changed_line(tmp_path, monkeypatch, program, arguments):
    (editor := tmp_path / program).write_text(
        '#!/bin/sh\necho "$@" | sed "s|/[^ ]*/||g" > "$0.said"'
    )
    editor.chmod(0o755)
    monkeypatch.setenv("VISUAL", str(editor))
    texts = {"a.py": "one\ntwo\n3\nfour\n5\n", "b.py": "new\n"}
    assert edit(texts, {"a.py": "one\ntwo\nthree\nfour\nfive\n"}) == texts
    assert (tmp_path / f"{program}.said").read_text().strip() == arguments
