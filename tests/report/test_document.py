import re
from dataclasses import replace
from html import unescape

from sia_tui.core.commands import Choice
from sia_tui.core.experiment import Status
from sia_tui.report import document, markup
from sia_tui.store.files import File
from tests.report.journals import writing
from tests.workshop import level, whole

SECRET = "late-secret-1234"


def words(html):
    return unescape(re.sub(r"<[^>]*>", "", re.sub(r"(?s)<(style|script)>.*?</\1>", "", html)))


def test_a_report_of_a_real_session_tells_all_and_takes_no_lock(shop, monkeypatch):
    shop.configure(holdout="sh measure.sh", checks=["true"], review="each")
    shop.commit()
    seen = {}

    def look(question, session):
        seen["report"] = words(shop.sia("report", "-o", "-").out)
        seen["show"] = shop.sia("show", question.n).out
        seen["patch"] = shop.sia("show", question.n, "--diff").out
        return Choice.APPROVE

    shop.run(
        level(4, f"Go up, with {SECRET}."),
        whole("knob.txt", "rm -rf /\n", "Blocked <b>idea</b> | ```"),
        level(2, "Go down."),
        answers=[Choice.APPROVE, look],
    )
    monkeypatch.setenv("SOME_TOKEN", SECRET)
    name = shop.history()[0]["session"]

    assert seen["show"].startswith("#3 waiting, by model, on top of #1")
    assert "-level = 4\n+level = 2" in seen["show"] and "+level = 2" in seen["patch"]
    assert re.search(r"#3\s*(waiting for you|queued|undecided)\s*Go down", seen["report"])
    assert shop.sia("report").out == f"Wrote sia-report-{name}.html\n"
    assert shop.sia("report", "--output", "Notes.MD").code == 0
    html, markdown = words(shop.read(f"sia-report-{name}.html")), shop.read("Notes.MD")
    for text in (html, markdown):
        for part in (
            *(
                "score rose 300.0%",
                "Yes, the gain holds",
                "On the hold-out it improved too: 1 to 4",
            ),
            *(f"sia finish --session {name}", "tokens", "Go down.", "level = 2", "score: 2"),
            *("commands: knob.txt:1", "[secret:"),
        ):
            assert part in text
        assert SECRET not in text
    assert r"| Blocked \<b\>idea\</b\> \| \`\`\` |" in markdown
    assert "+level = 4" in shop.git(*re.findall(r"git (diff \w+ \w+)", markdown)[0].split())
    assert shop.sia("report", "--format", "markdown", "-o", "-").out.startswith("# score rose")
    failed = shop.sia("report", "-o", "nowhere/report.html")
    assert failed.code == 2 and "Cannot write nowhere/report.html" in failed.err


def test_a_secret_of_the_env_file_is_masked_where_a_target_holds_it(shop, web):
    (shop.root / ".env").write_text(f"DB_PASSWORD={SECRET}\n")
    with writing(shop.root) as writer:
        for status, rate in ((Status.BASELINE, 2), (Status.KEPT, 1)):
            text = f"connect('{SECRET}')\nrate = {rate}\n"
            version = writer.journal.put_version({"rate.py": File(text.encode())})
            writer.decide(replace(writer.propose("An idea."), version=version), status, rate)
    for page in (shop.sia("report", "-o", "-").out, web(shop.root).get("/session/abc123/1").text):
        assert "connect('[secret:" in words(page) and SECRET not in words(page)


def test_a_long_report_keeps_the_kept_and_the_latest_and_says_so(shop, monkeypatch):
    assert shop.sia("report").code == 2  # there is no session
    monkeypatch.setattr(document, "MAX_DETAILS", 3500)
    with writing(shop.root) as writer:
        for n in range(6):
            status = (Status.BASELINE, Status.KEPT, Status.DISCARDED)[min(n, 2)]
            writer.decide(writer.propose("Idea.", f"log {n} {'x' * 700}"), status, 9 - (n == 1))

    for kind in ("html", "markdown"):
        text = shop.sia("report", "--format", kind, "-o", "-").out
        assert re.findall(r"log (\d) ", text) == ["0", "1", "4", "5"]
        assert "only the kept and the latest have their details: 4" in text and "cut off" in text


def test_a_gate_with_no_metric_has_a_report_with_no_chart(shop):
    with writing(shop.root, benchmark="true", metric=None) as writer:
        writer.add(Status.BASELINE, None)
        writer.add(Status.KEPT, None)
    for kind in ("html", "markdown"):
        text = shop.sia("report", "--format", kind, "-o", "-").out
        assert "1 change kept" in text and "Your script decided" in text
        assert "No score" not in text
        assert "is better" not in text and "None" not in words(text).replace("None was", "")


def test_colouring_changes_no_text():
    source = '\ufeffx = """a\n<b>\x0c\n"""  # &amp;\n\n\ndef f(): ...\n'
    for name in ("a.py", "a.md", "a.html", "unknown"):
        assert words(markup.code(source, name)) == source
    patch = "--- a/a.py\n+++ b/a.py\n@@ -7,2 +7,2 @@\n if a:\n--- b\n+++ b\n\\ No newline\n"
    rows = re.findall(r'class="l (\w*)" data-n="(\d*)">(.*)', markup.diff(patch))
    assert [(kind, n, words(text)) for kind, n, text in rows][2:5] == [
        ("", "7", "if a:"),
        ("del", "8", "-- b"),
        ("add", "8", "++ b"),
    ]
    notes = "## Why\n\nA **bold** `<b>` [link](x) ![](y)\n\n```python\n# A comment\n```"
    assert words(markup.prose(notes)) == notes[3:].replace("**", "").replace("`<b>`", "<b>")
    assert set(re.findall(r"<(\w+)", markup.prose(notes))) == {"i"}
    assert markup.fenced("````\n<b>") == "`````text\n````\n<b>\n`````"
