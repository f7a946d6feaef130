"""Real sessions take random turns, and every view must tell the same story of each."""

import random
import re

import pytest

from sia_tui.core.commands import CombineHeld, Undo
from sia_tui.core.events import Phase, Working
from tests.report import views
from tests.workshop import block

KNOBS = 30
MEASURE = """echo >> {count}
awk -v runs=$(wc -l < {count}) '
    /^k/ {{ sum += $3; size += $3 != 0; if (NR < 12) print "CASE", $1, $3 }}
    END {{
        split("1.3 0.6 -0.1 -1.4 -0.5 1.0 -0.9", errors)
        print "size:", 10 + size
        print "score:", 100 + sum + {noise} * errors[runs % 7 + 1]
    }}' knob.txt
"""


class Story:
    """Each turn is a method. Every proposal and edit sets a knob that no other does."""

    def __init__(self, shop, seed, noise):
        self.shop, self.dice, self.iterations = shop, random.Random(seed), 0
        self.unused, self.noise = list(range(KNOBS)), noise
        shop.write("knob.txt", "".join(f"k{k} = 0\n\n" for k in range(KNOBS)))
        shop.write("measure.sh", MEASURE.format(count=shop.outside() / "count", noise=noise))
        shop.write("holdout.sh", "awk '{ sum += $3 } END { print \"score:\", 90 + sum }' knob.txt")
        settings = {"review": "none", "propose_ahead": False, "require": ["size <= 9x"]}
        shop.configure(holdout="sh holdout.sh", checks=["true"], **settings)
        shop.configure(sandbox={"backend": "none" if noise else "auto"})  # for speed
        shop.commit()

    def propose(self, *values, then=None):
        knobs = (self.unused.pop(0) for _ in values)
        replies = [
            block(f"k{k} = 0", f"k{k} = {value}", hypothesis=f"Set k{k} to {value}.")
            for k, value in zip(knobs, values, strict=False)
        ]
        commands = [then] if then else []

        def react(event, session):
            applies = session.archive.held if then == CombineHeld() else session.archive.can_undo
            if (
                isinstance(event, Working)
                and event.phase == Phase.FINISHED
                and commands
                and applies
            ):
                session.send(commands.pop())
                return True
            return False

        go = self.shop.resume if self.iterations else self.shop.run
        self.iterations += len(values)
        go(*replies, iterations=self.iterations, react=react, answers=[])

    def search(self):
        self.propose(*self.dice.sample([12, 20, -8], 3))

    def hold_and_combine(self):
        self.propose(*([1.2] * 4 if self.noise else ["0.0", "0.00"]), then=CombineHeld())

    def undo(self):
        self.propose(15, then=Undo())

    def edit_by_hand(self):
        k, value = self.unused.pop(0), self.dice.choice([-3, 3])
        self.shop.write("knob.txt", self.shop.read().replace(f"k{k} = 0", f"k{k} = {value}"))
        self.propose("0.0")

    def roll_back(self):
        measured = [line["n"] for line in self.shop.history() if line["metric"] is not None]
        assert self.shop.sia("rollback", "--to", self.dice.choice(measured)).code == 0


def agree(shop, client, **more):
    """All views give the same value for each name that they share, and those are the true ones."""
    lines, (status,) = shop.history(), shop.sia("status", "--json").lines
    page = client.get(f"/session/{status['session']}").text
    seen = {
        "screen": views.of_screen(shop.root, shop.sia("status").out),
        "history": views.of_history(shop.sia("history").out),
        "status": views.of_summary(shop.sia("status").out),
        "page": views.of_page(page),
        "report": views.of_page(shop.sia("report", "-o", "-").out),
        "markdown": views.of_markdown(shop.sia("report", "--format", "markdown", "-o", "-").out),
        **more,
    }
    for name in set().union(*seen.values()):
        values = {view: found[name] for view, found in seen.items() if name in found}
        assert len(set(values.values())) == 1, (name, values)

    ancestors, n, known = set(), status["best_n"], {line["n"]: line for line in lines}
    while n is not None:
        ancestors, n = ancestors | {n}, known[n]["parent"]
    keeps = [line for line in lines if line["status"] == "kept"]
    undone = {line["n"] for line in keeps} - ancestors
    kept = sum(line["n"] in ancestors and line["author"] != "human" for line in keeps)
    assert {line["n"] for line in lines if line["undone"]} == undone
    for view in ("screen", "history", "page", "report", "markdown"):
        labels = {n: seen[view][f"#{n} label"] for n in known}
        assert {n for n in labels if labels[n] == "undone"} == undone
        counts = [[*labels.values()].count(label) for label in ("kept", "undone", "held")]
        assert counts == [int(seen[view][name] or 0) for name in ("kept", "undone", "held")]
    assert status["kept"] == int(seen["status"]["kept"]) == kept
    best = status["verified"]["best"] if status["verified"] else status["best"]
    assert float(seen["status"]["score_new"]) == pytest.approx(best, rel=1e-5)
    return lines


@pytest.mark.parametrize(("seed", "noise"), [(0, 0), (1, 1)])
def test_all_views_agree_through_keeps_holds_undo_rollback_edits_and_finish(shop, web, seed, noise):
    story, client = Story(shop, seed, noise), web(shop.root)
    turns = [story.hold_and_combine, story.undo, story.edit_by_hand, story.roll_back]
    story.dice.shuffle(turns)
    story.search()
    happened = []
    for turn in turns:
        turn()
        happened += agree(shop, client)
    story.search()
    ended = shop.sia("resume", "--max-iterations", story.iterations)
    agree(shop, client, summary=views.of_summary(ended.out))

    done = shop.sia("finish", "--yes", "--branch", "clean")

    assert done.code == 0, done.err
    agree(shop, client, pull_request=views.of_markdown(done.out))
    if not noise:  # otherwise it is up to the judge
        assert {"held", "kept", "discarded"} <= {line["status"] for line in happened}
        assert {line["author"] for line in happened if line["n"]} == {"model", "sia", "human"}
    assert any(line["undone"] for line in happened)
    total = 100 + sum(map(float, re.findall(r"= (\S+)", shop.git("show", "clean:knob.txt"))))
    assert float(views.of_markdown(done.out)["score_new"]) == pytest.approx(total, abs=noise)
