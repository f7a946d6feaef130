"""Every notation gives the same file, and a reply is applied whole or not at all."""

import difflib
import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from sia_tui.propose.errors import Unusable
from sia_tui.propose.reply.scanner import read
from tests.propose.test_reply import GUIDE, PRIMES, REPLIES, block, edits, refusal

SCRIPT = """\
import math

LR = 0.5
STEPS = 100

def loss(w):
    return math.fabs(w - 3)

w = 0.0
for _ in range(STEPS):
    w -= LR * (w - 3)
print("loss:", loss(w))
"""
FILES = {"train.py": SCRIPT}
SLOWER = SCRIPT.replace("LR = 0.5", "LR = 0.05")
HUNK = " \n-LR = 0.5\n+LR = 0.05\n STEPS = 100\n"
HEAD = "--- a/train.py\n+++ b/train.py\n"
ENVELOPE = f"*** Begin Patch\n*** Update File: train.py\n@@\n{HUNK}*** End Patch\n"
TWINS = "def f():\n    x = 1\n    return x\n\ndef g():\n    x = 1\n    return x\n"


def fenced(text, label=""):
    return f"```{label}\n{text}```\n"


def marked(search, divider, replace):
    return f"{search}\nLR = 0.5\n{divider}\nLR = 0.05\n{replace}\n"


WRAPPINGS = {
    "bare": lambda edit: edit,
    "prose": lambda edit: f"Lower it.\n\n{edit}\nThat should do:\n- it is stable\n",
    "fence": fenced,
    "python": lambda edit: "train.py\n" + fenced(edit, "python"),
    "diff": lambda edit: "Change `train.py`:\n" + fenced(edit, "diff") + "- it is stable\n",
    "list": lambda edit: "1. Edit:\n" + re.sub(r"(?m)^(?=.)", "   ", fenced(edit, "diff")),
    "crlf": lambda edit: fenced(edit).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize(
    "edit",
    [
        f"{HEAD}@@ -2,3 +2,3 @@\n{HUNK}",
        f"diff --git a/train.py b/train.py\nindex 1a2..3b4 100644\n{HEAD}@@ -90,7 +80,2 @@\n{HUNK}",
        f"--- train.py.orig\t2020-01-01\n+++ train.py\t2020-01-02\n@@ ... @@\n{HUNK}",
        f"--- original\n+++ modified\n@@ @@\n{HUNK}",
        f"{HEAD}{HUNK}",
        f"--- train.py\n@@\n{HUNK}",
        f"{HEAD}@@ -0,0 +1,12 @@\n" + re.sub(r"(?m)^(?=.*\n)", "+", SLOWER),
        "-LR = 0.5\n+LR = 0.05\n",
        marked("<<< SEARCH", "===", ">>> REPLACE"),
        f"@@ -2,3 +2,3 @@ import math\n{HUNK}\\ No newline at end of file\n",
        "@@\nimport math\n\n-LR = 0.5\n+LR = 0.05\nSTEPS = 100\n",
        "@@\n import math\n-LR = 0.5\n+LR = 0.05\n STEPS = 100\n def loss(w):\n",
        "@@\n- LR = 0.5\n+ LR = 0.05\n  STEPS = 100\n",
        ENVELOPE,
        ENVELOPE.replace("@@\n", "").replace("Patch\n", "Patch ***\n"),
        f"apply_patch <<'EOF'\n{ENVELOPE}EOF\n",
        marked("------- SEARCH", "=======", "+++++++ REPLACE"),
        marked("------- SEARCH>", "=======", ">>>>>>> REPLACE>"),
        marked("<<<<<<< ORIGINAL", "=======", ">>>>>>> UPDATED"),
        marked("<<<< SEARCH", "======= REPLACE", ">>>>>>>"),
        marked("<<<<<<< SEARCH\n:start_line:3\n-------", "=======", ">>>>>>> REPLACE"),
    ],
)
def test_every_notation_in_every_wrapping_gives_the_same_file(edit, wrapping):
    assert edits(WRAPPINGS[wrapping](edit), FILES) == {"train.py": SLOWER}


@pytest.mark.parametrize("label", ["", "diff", "python"])
@pytest.mark.parametrize(
    ("diff", "old", "new"),
    [
        (HUNK, "LR = 0.5", "LR = 0.05"),
        (f"# train.py\n{HUNK}", "LR = 0.5", "LR = 0.05"),
        ("-STEPS = 100\n", "STEPS = 100\n", ""),
        ("LR = 0.5\n+DECAY = 1\n", "LR = 0.5\n", "LR = 0.5\nDECAY = 1\n"),
        ("    w -= LR * (w - 3)\n+    w += 1\n", "3)\nprint", "3)\n    w += 1\nprint"),
    ],
)
def test_a_fenced_diff_needs_no_head_at_all(diff, old, new, label):
    assert edits(fenced(diff, label), FILES) == {"train.py": SCRIPT.replace(old, new)}


@pytest.mark.parametrize("head", ["@@ -6 +6 @@", "@@ def g():", "@@ -2 +2 @@ def g():"])
def test_a_hunks_head_chooses_between_equal_places(head):
    new = edits(f"{head}\n-    x = 1\n+    x = 2\n", {"a.py": TWINS})["a.py"]
    assert new == "x = 2".join(TWINS.rsplit("x = 1", 1))


@pytest.mark.parametrize("head", ["@@ -5 +5 @@", "@@", "@@ def h():"])
def test_a_wrong_head_chooses_nothing(head):
    assert "2 places" in refusal(f"{head}\n-    x = 1\n+    x = 2\n", {"a.py": TWINS}).problem


@pytest.mark.parametrize(
    "reply",
    [
        f"{HEAD}@@\n{HUNK}--- a/b.md\n+++ b/b.md\n@@ -1 +1 @@\n-b\n+B\n"
        "--- /dev/null\n+++ b/src/c.py\n@@ -0,0 +1,3 @@\n+c\n+\n+d\n",
        ENVELOPE.replace(
            "*** End", "*** Add File: src/c.py\n+c\n\n+d\n*** Update File: b.md\n-b\n+B\n*** End"
        ),
        f"{fenced(ENVELOPE)}b.md\n{fenced('-b' + chr(10) + '+B' + chr(10), 'diff')}"
        + block("", "c\n\nd\n", "<path>src/c.py</path>\n<diff>"),
    ],
)
def test_a_patch_edits_several_files_and_adds_one(reply):
    new = {"train.py": SLOWER, "b.md": "B\n", "src/c.py": "c\n\nd\n"}
    assert edits(reply, FILES | {"b.md": "b\n"}) == new


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (ENVELOPE.replace("*** End", "*** Delete File: b.py\n*** End"), "delete"),
        (ENVELOPE.replace("@@", "*** Move to: b.py\n@@"), "rename"),
        (f"{HEAD}@@\n{HUNK}--- a/b.py\n+++ /dev/null\n@@\n-b\n", "delete"),
        (ENVELOPE.removesuffix("*** End Patch\n"), "middle"),
        (f"```diff\n{HEAD}@@\n{HUNK}", "middle"),
        (f"{HEAD}@@ -3,2 +3,2 @@\n-LR = 0.5\n-STEPS = 100\n+LR = 0.0", "middle"),
        (f"@@\n{HUNK}forgot = 'plus'\n+more = 1\n", "broken off"),
        (fenced(f"@@\n{HUNK}forgot = 'plus'\n+more = 1\n"), "matches nothing"),
        (fenced(f"@@\n{HUNK}@@\n-absent\n+new\n"), "matches nothing"),
        (fenced("-LR = 0.7\n+LR = 0.05\n"), "matches nothing"),
        (fenced("@@ -3,0 +4 @@\n+DECAY = 1\n"), "quotes no line"),
        (block("LR = 0.5\n", "LR = 0.1\n=======\nLR = 0.05\n"), "marker"),
        (block("LR = 0.5\n", "LR = 0.05\n=======\n"), "marker"),
        (block("LR = 0.5\n", f"@@ -1 +1 @@\n{HUNK}"), "diff"),
        (fenced(SCRIPT.replace("LR = 0.5\n", block("LR = 0.5\n", "LR = 0.05\n"))), "marker"),
        (block("STEPS = 100\n", "STEPS = 9\n") + "And:\n" + fenced("LR = 0.05\n"), "fragment"),
        (fenced(SLOWER) + "Better.\n" + fenced("def loss(w):\n    return 0\n"), "fragment"),
        (block("LR = 0.5\n", "LR = 0.05 >>>>>>> REPLACE\n"), "marker"),
        (block("LR = 0.5\n", fenced("LR = 0.05\n")), "fence"),
        (block("LR = 0.5\n", "-LR = 0.5\n+LR = 0.05\n"), "diff"),
        (block("LR = 0.5\n", "LR = 0.05\n# ... existing code ...\n"), "placeholder"),
        (f"{ENVELOPE}train.py\n{SLOWER}", "outside"),
        (fenced(SLOWER) + "No, make that:\n" + fenced("LR = 0.01\n"), "fragment"),
    ],
)
def test_a_reply_that_cannot_be_applied_whole_says_why(reply, problem):
    assert problem in refusal(reply, FILES).problem


def test_an_unnamed_file_beside_a_named_one_is_not_dropped():
    reply = "b.py\n" + fenced("B\n") + "And the script.\n" + fenced(SLOWER)
    assert "name" in refusal(reply, FILES | {"b.py": "b\n"}).problem


def test_a_diff_may_have_fences_and_dashes_in_its_context():
    reply = fenced("@@\n ```\n-make test\n+make check\n ```\n", "diff")
    assert edits(reply, {"a.md": GUIDE}) == {"a.md": GUIDE.replace("test", "check")}
    reply = fenced("@@\n--- old\n+++ new\n x\n", "diff")
    assert edits(reply, {"a.sql": "-- old\nx\n"}) == {"a.sql": "++ new\nx\n"}


@pytest.mark.parametrize("path", ["fix.patch", "prompt.txt"])
@pytest.mark.parametrize(
    "text", [f"{HEAD}@@ -2,3 +2,3 @@\n{HUNK}", ENVELOPE, block("LR = 0.5\n", "LR = 0.05\n")[1:]]
)
def test_a_target_may_hold_markers_of_its_own(path, text):
    new = text.replace("0.05", "0.07")
    diff = "".join(difflib.unified_diff(text.splitlines(True), new.splitlines(True), path, path))
    for reply in (f"{path}\n{fenced(new)}", fenced(new, "diff"), fenced(diff), block(text, new)):
        assert edits(reply, {path: text}) == {path: new}, reply


CLASS = "class A:\n" + "".join(f"    def m{n}(self):\n        return {n}\n" for n in range(3))
HELPED = "def ok(n):\n    a = 1\n    b = 2\n    return n\n\ndef run(n):\n    return ok(n)\n"
PROMPT = "You are a tutor.\nBe brief.\nUse at most 50 words.\nGive an example.\nEnd kindly.\n"
C = "#include <a.h>\nint f(int x) {\n  return x;\n}\nint main() {\n  return f(1);\n}\n"


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("path", "old", "part"),
    [
        ("a.py", SCRIPT, "LR = 0.05\n"),
        ("a.py", SCRIPT, "import math\n\nLR = 0.05\nSTEPS = 200\n"),
        ("a.py", SCRIPT, SLOWER.partition("w = 0.0")[0]),
        ("a.py", SCRIPT, SLOWER.rpartition("print")[0]),
        ("a.py", SCRIPT, SLOWER.partition("100\n")[2].replace("3", "4")),
        ("a.py", SCRIPT, "    w -= LR * (w - 4)\n"),
        ("a.py", SCRIPT, "def loss(w):\n" + "    w += 1\n" * 20 + "    return w\n"),
        ("a.py", SCRIPT, SLOWER.replace("def loss(w):\n    return math.fabs(w - 3)", "# ...")),
        ("a.py", SCRIPT, SLOWER.replace("return math.fabs(w - 3)", "...  # unchanged")),
        ("a.py", SCRIPT, "python a.py --lr 0.05\n"),
        ("a.py", SCRIPT, '{"old": "LR = 0.5", "new": "LR = 0.05"}\n'),
        ("a.py", "LR = 0.5\nSTEPS = 9\n", "LR = 0.05\n"),
        ("a.py", PRIMES, "for divisor in range(2, 9):\n    pass\n"),
        ("a.py", CLASS, "class A:\n    def m1(self):\n        return 7\n"),
        ("a.py", HELPED, "def ok(n):\n    a = 3\n    b = 4\n    c = 5\n    return n\n"),
        ("a.py", HELPED, "def run(n):\n    return ok(n) + 1\n"),
        ("a.c", C, "int f(int x) {\n  return 2 * x;\n}\n"),
        ("a.c", C, "int main() {\n  return f(2);\n}\n"),
        ("a.yaml", "train:\n  lr: 0.5\n  steps: 9\n  decay: 1\n", "train:\n  lr: 0.05\n"),
        ("a.json", '{"lr": 0.5, "steps": 9, "decay": 1}\n', '{"lr": 0.05}\n'),
        ("a.sh", "A=1\nB=2\nrun $A $B\n", "A=2\n"),
        ("a.txt", PROMPT, "You are a teacher.\nBe brief.\nUse at most 50 words.\n"),
        ("a.py", PRIMES, PRIMES.partition("        if is_prime:")[0]),
        ("a.txt", PROMPT, "Use at most 20 words.\n"),
        ("a.txt", "a = 1\nb = 2\nc = 3\n", "b = 5\n"),
    ],
)
def test_a_part_of_a_file_does_not_replace_it(path, old, part, named):
    problem = refusal(f"{path if named else 'So.'}\n{fenced(part)}", {path: old}).problem
    assert "fragment" in problem or "placeholder" in problem


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", SCRIPT, 'w = 3.0\nprint("loss:", abs(w - 3))\n'),
        ("a.py", SCRIPT, SCRIPT.replace("loss(", "error(")),
        ("a.py", SCRIPT, SCRIPT.replace("import math\n", "").replace("math.fabs", "abs")),
        ("a.py", SCRIPT + "print(w)\n", SCRIPT),
        ("a.py", SCRIPT + "if w:\n    w = 1\nassert w > 9\n", SCRIPT),
        ("a.py", HELPED, "def run(n):\n    return n\n"),
        ("a.py", f'"""Finds\nprimes.\n"""\n# One.\n# Two.\n{PRIMES}', "find_primes = sieve\n"),
        ("a.py", CLASS + "def unused():\n    pass\n", CLASS),
        ("a.c", C, "int main() {\n  return 1;\n}\n"),
        ("a.yaml", "a: 1\nb: 2\nc: 3\nd: 4\n", "a: 1\nb: 2\nd: 5\n"),
        ("a.sql", "SELECT a\nFROM t\nWHERE a IN (1)\nORDER BY 1;\n", "SELECT 1 FROM t;\n"),
        ("a.txt", "# The level.\nlevel = 1\n", "level = 2\n"),
        ("a.txt", PROMPT, "Teach in a few kind words, with an example.\n"),
        ("a.md", PROMPT, "Rules\n=======\n" + PROMPT.replace("Be brief", "- Be brief")),
    ],
)
def test_a_whole_file_may_be_much_shorter_or_drop_a_part(path, old, new):
    assert edits(fenced(new), {path: old}) == {path: new}


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        *(
            (f"<{name}>", f"</{name}>")
            for name in ("thought", "Reasoning", "seed:think", "analysis")
        ),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|channel|>final<|message|>"),
        ("Let me see. <scratchpad>", "</scratchpad>"),
        ("", "</think>"),
    ],
)
@pytest.mark.parametrize(
    "draft",
    [block("STEPS = 100\n", "STEPS = 1\n"), fenced(SCRIPT * 2), "<<<<<<< SEARCH\n", "```\n"],
)
def test_a_draft_in_reasoning_is_no_edit(opening, closing, draft):
    reply = f"{opening}\nPerhaps\n{draft}{closing}Lower it.\n{ENVELOPE}"
    assert edits(reply, FILES) == {"train.py": SLOWER}
    assert read(reply, FILES).prose.endswith("Lower it.")
    if opening:
        assert "ends inside" in refusal(f"{ENVELOPE}{opening}\n{draft}", FILES).problem


def test_a_tag_that_is_spoken_of_drops_no_edit():
    talk = "I reason before </think> as ever, and `<think>` starts that.\n"
    reply = block("w = 0.0\n", "w = 9\n") + talk + "So. <thought>Hm\n</thought>\n" + ENVELOPE
    assert edits(reply, FILES) == {"train.py": SLOWER.replace("w = 0.0", "w = 9")}


DRAFTS = [
    fenced(SCRIPT.replace("LR = 0.5", "LR = 0.5 / 7  # a longer draft")),
    block("LR = 0.5\n", "LR = 0.5 / 7\n"),
    fenced(f"@@ -2,3 +2,3 @@\n{HUNK}".replace("0.05", "0.9"), "diff"),
]


@pytest.mark.parametrize("draft", DRAFTS)
@pytest.mark.parametrize("last", [fenced(SLOWER), block("LR = 0.5\n", "LR = 0.05\n"), ENVELOPE])
def test_the_last_word_counts(draft, last):
    asides = "Run it.\n" + fenced("python train.py\n", "sh") + "It was.\n" + fenced(SCRIPT)
    reply = f"{draft}No, wait.\n{last}{asides}The key line.\n" + fenced("LR = 0.05\n")
    assert edits(reply, FILES) == {"train.py": SLOWER}


def test_a_command_or_a_sample_answer_does_not_become_a_prompt():
    files, new = {"a.txt": PROMPT}, PROMPT.replace("50", "20")
    assert "no edit" in refusal(fenced("python evaluate.py\n", "bash"), files).problem
    other = "Explain things to children,\nin words that they already know,\nand then stop.\n"
    assert "which fence" in refusal(f"````\n{new}````\nOr.\n````\n{other}````", files).problem


def test_an_edit_may_build_on_an_earlier_one_or_repeat_it():
    more = block("LR = 0.05\n", "LR = 0.01\n")
    for first in (fenced(SLOWER), ENVELOPE, ENVELOPE * 2):
        assert edits(first + more, FILES) == {"train.py": SCRIPT.replace("0.5", "0.01")}


def test_the_version_that_a_model_ends_on_is_measured(shop):
    primes = Path(__file__).parents[2] / "tasks" / "primes"
    shutil.copytree(primes, shop.root, dirs_exist_ok=True)
    own = (primes / "sia.yaml").read_text()
    shop.settings = yaml.safe_load(own) | {"llm": shop.settings["llm"]}
    shop.configure()
    reply = (REPLIES / "retracted-draft.txt").read_text()
    assert shop.run(reply).statuses == ["baseline", "kept"]
    assert shop.read("primes.py").strip() == reply.split("```python\n")[-1].strip("`\n")


def test_a_fragment_is_repaired_and_never_measured(shop):
    shop.write("knob.txt", "level = 1\nspeed = 2\nsize = 3\n")
    shop.configure(limits={"max_repairs": 1})
    diff = fenced("@@ ... @@\n-level = 1\n+level = 2\n")
    assert shop.run(fenced("level = 2\n"), diff, iterations=1).statuses == ["baseline", "kept"]
    assert "fragment" in str(shop.server.requests[-1])
    assert shop.read() == "level = 2\nspeed = 2\nsize = 3\n"


@pytest.mark.parametrize("name", ["", "knob.txt\n"])
@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("level = 2\n", "level = 2\n", "kept"),
        ("level = 2\n", "level = 3\n", "invalid"),
        ("level = 2\n# ...\n", "level = 2\n# ...\n", "invalid"),
        ("", "", "invalid"),
    ],
)
def test_only_the_same_short_file_sent_again_is_believed(shop, name, first, second, status):
    shop.write("knob.txt", old := "level = 1\nspeed = 2\nsize = 3\n")
    shop.configure(limits={"max_repairs": 1})
    replies = (name + fenced(text) for text in (first, second))
    assert shop.run(*replies, iterations=1).statuses == ["baseline", status]
    assert shop.read() == (second if status == "kept" else old)
    assert status != "kept" or "send it again" in str(shop.server.requests[-1])


MARKER = re.compile(r"(?m)^(\s*(<{5}|>{5}|={5}|-{3} |-{5}|\+{3}|@@|\*{3} |```)|[-+])")


def _written(rng, path, old, new):
    """The change from `old` to `new`, in some notation."""
    diff = list(difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", n=rng.randint(1, 3)))
    hunks = "".join(diff[2:])
    match rng.randrange(5):
        case 0:
            return f"{path}\n{fenced(''.join(new))}"
        case 1:
            return rng.choice([str, fenced])(
                "".join(diff).replace("\n \n", rng.choice(["\n\n", "\n \n"]))
            )
        case 2:
            return f"{path}\n" + fenced(re.sub(r"@@.*", "@@ ... @@", hunks), "diff")
        case 3:
            hunks = re.sub(r"@@.*", "@@", hunks)
            return f"*** Begin Patch\n*** Update File: {path}\n{hunks}*** End Patch\n"
    start, end = rng.choice([("<" * 7, ">" * 7), ("-" * 7, "+" * 7)])
    sides = (
        ["".join(row[1:] for row in hunk.splitlines(True) if row[0] != sign) for sign in "+-"]
        for hunk in re.split(r"@@.*\n", hunks)[1:]
    )
    return "".join(f"{path}\n{start} SEARCH\n{a}=======\n{b}{end} REPLACE\n" for a, b in sides)


def _changes(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        files, wanted, parts = {}, {}, []
        for path in rng.sample(["a.py", "src/b.py", "c.md"], rng.randint(1, 3)):
            old = [f"{path[-4]}{n} = {n}\n" if n % 4 != 2 else "\n" for n in range(24)]
            new = list(old)
            for at in sorted(rng.sample([0, 1, 5, 8, 12, 13, 19, 23], 3), reverse=True):
                new[at : at + rng.randint(0, 1)] = [
                    f"new{at}_{n} = 0\n" for n in range(rng.randint(1, 2))
                ]
            files[path], wanted[path] = "".join(old), "".join(new)
            parts.append(_written(rng, path, old, new))
        yield rng, files, wanted, parts


def test_any_change_in_any_notation_gives_the_changed_files():
    for _, files, wanted, parts in _changes(1, 600):
        reply = "Try this.\n\n" + "\nNext.\n\n".join(parts)
        assert edits(reply, files) == wanted, reply


def test_one_edit_that_does_not_fit_stops_them_all():
    for rng, files, _, parts in _changes(2, 600):
        reply = "\n".join(parts)
        if quoted := list(re.finditer(r"(?m)(^[- ]|SEARCH\n)[abc]\d+", reply)):
            at = rng.choice(quoted).end()
            refusal(f"{reply[:at]}_absent{reply[at:]}", files)


def test_no_damage_to_a_reply_leaves_a_marker_or_loses_an_edit():
    for rng, files, _, parts in _changes(3, 3000):
        rows = "\n".join(parts).splitlines(True)
        marks = [at for at, row in enumerate(rows) if MARKER.match(row) and "=" not in row[-5:-3]]
        at = rng.choice(marks)
        rows[at:] = rng.choice([rows[at + 1 :], [rows[at], *rows[at:]], rows[at : at + 1]])
        reply = "".join(rows)
        with suppress(Unusable):
            text = "".join(edits(reply, files).values())
            assert not MARKER.search(text), reply
            assert set(re.findall(r"new\w+", reply)) <= set(re.findall(r"new\w+", text)), reply


SLEEPS = "import time\ndef f(x):\n    time.sleep(1)\n    y = x\n    return y\n"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", SLEEPS, "def f(x):\n    '''\n    No time is lost.\n    '''\n    return x\n"),
        ("a.py", SLEEPS, "def f(x):\n    return x  #no time is lost\n"),
        ("a.py", SLEEPS, "def f(x):\n    # The input is returned unchanged\n    return x\n"),
        ("a.py", "def gcd(a, b):\n    a += 0\n    return a\n", "from math import gcd\n"),
        ("a.py", "from math import e\nX = e\n", "from math import *\nX = e\n"),
        (
            "a.c",
            "int f() {\n  return 1;\n}\nint main() {\n  return f();\n}\n",
            "int f() { return 2; }\nint main() { return f(); }\n",
        ),
        (
            "a.rs",
            "fn g() {\n}\npub fn f() {\n    g()\n}\n",
            "pub(crate) const fn g(\n) {\n}\npub fn f() {\n    g()\n}\n",
        ),
    ],
)
def test_a_rewrite_in_another_style_is_whole(path, old, new):
    assert edits(f"{path}\n```\n{new}```\n", {path: old}) == {path: new}
