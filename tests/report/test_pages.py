"""What the pages say and how it looks, in real Chromium."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Measured, Reduced, RolledBack
from sia_tui.core.experiment import Author, Interval, Status
from sia_tui.core.score import Score
from tests.generations.quiz import put
from tests.report.browser import PROGRAM, chromium
from tests.report.folders import run_folder
from tests.report.journals import writing
from tests.workshop import level, wait_for

pytestmark = pytest.mark.skipif(not (PROGRAM and find_spec("playwright")), reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, shop, web):
    base = str(web(shop.root).base_url).rstrip("/")
    with browser.new_page(viewport={"width": 1200, "height": 700}) as page:
        page.set_default_timeout(60_000)

        def visit(path="/session/abc123"):
            page.goto(path if path.startswith("file:") else base + path)
            return page

        yield visit


def elsewhere(function):
    """Playwright has an event loop on this thread, and a session needs its own."""
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(function)
    finally:
        thread.shutdown(wait=False)


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def colour(page, selector):
    return page.locator(selector).evaluate("(element) => getComputedStyle(element).color")


def test_the_tree_the_parts_the_objectives_and_the_cases(shop, visit):
    with writing(shop.root, goal="Be quick.", secondary={"mb": "minimize"}) as writer:

        def add(status, loss, mb=50, cases=None, **about):
            made = replace(writer.propose(f"Idea {writer.archive.next_n}."), **about)
            where = {"version": made.version, "snapshot": "", "machine": ""}
            writer.write(Measured(n=made.n, score=Score(metric=loss, cases=cases or {}), **where))
            writer.decide(made, status, loss, others={"mb": mb}, gain=1)

        add(Status.BASELINE, 100, cases={"same": 1, "fixed": 9, "<b>broken": 2})
        add(Status.HELD, 99)
        add(Status.HELD, 98)
        add(Status.KEPT, 90, author=Author.SIA, parents=(1, 2))
        add(Status.KEPT, 80)
        add(Status.KEPT, 70)
        writer.write(RolledBack(3))
        add(Status.KEPT, 95, 40, {"same": 1, "fixed": 3, "<b>broken": 4}, author=Author.HUMAN)
    assert shop.sia("report", "-o", "report.html").code == 0

    for page in map(visit, ("/session/abc123", (shop.root / "report.html").as_uri())):
        assert texts(page, "#result tbody th") == ["#0", "#3", "#1", "#2", "#6"]
        assert texts(page, "#result .part th") == ["#1", "#2"]
        assert {"50 → 40 (-20.0%)", "#4, #5"} <= set(texts(page, "#answers dd"))
        assert texts(page, "#cases tbody tr") == [
            *("<b>broken 2 4 worse +100.0%", "fixed 9 3 better -66.7%", "same 1 1 unchanged")
        ]
        assert sorted(texts(page, ".row.undone .n")) == ["#4", "#5"]
        assert page.locator("#chart a.undone").count() == 2
        trunk, branch = (page.locator(f"#e{n} .node").bounding_box()["x"] for n in (3, 4))
        assert trunk == page.locator("#e0 .node").bounding_box()["x"] != branch
        green = colour(page, "#e3 .status")
        assert colour(page, "#e3 .step") == green
        assert green not in [
            colour(page, part) for part in ("#e6 .step", "#e6 .status", "#e5 .step")
        ]
        assert "files are" not in page.locator("main").inner_text()

    page.click("[data-only=kept]")
    assert texts(page, ".row:visible .n") == ["#3"]
    page.locator("#chart a.undone").last.dispatch_event("click")
    page.wait_for_selector("#e5[open]")
    assert "diff against #4" in page.locator("#e5").inner_text().lower()
    (card,) = texts(visit("/"), ".cards li")
    assert all(part in card for part in ("Yes, the gain holds", "Be quick.", "a model"))


def test_after_finish_the_page_has_its_figures_and_a_loss_reads_as_worse(shop, visit):
    with writing(shop.root) as writer:
        writer.add(Status.BASELINE, 100, noise=1)
        writer.add(Status.KEPT, 95, noise=1)
        found = {"gain": Interval(100, 107, -9, -5, 6), "failed": True, "holdout": None}
        writer.write(Reduced(kept=(1,), dropped=(), branch="tidy", patch=None, **found))
    (answers,) = texts(visit(), "#answers")
    assert all(part in answers for part in ("100 → 107", "Branch tidy", "worse than the start"))
    assert "sia finish --session" not in answers


def test_an_overfitted_agent_is_to_be_taken_with_care(shop, visit):
    with writing(shop.root, task="quiz", metric=None, direction="maximize") as writer:
        writer.generation(13, 6)
        writer.generation(46, 7)
    page = visit()
    assert texts(page, "#answers .big.warn") == ["With care"]
    assert "from 13 to 46 of 46" in texts(page, ".checks .warn")[0]
    assert texts(visit("/"), ".verdict") == ["With care"]


def test_a_row_has_only_the_percentage_that_decided_it(shop, visit):
    with writing(shop.root) as writer:
        writer.add(Status.BASELINE, 100, noise=1)
        decided = {"against": 102.06, "reason": "+1.8%, no gain", "others": {"loss": 105}}
        writer.add(Status.DISCARDED, 103.9, noise=1, **decided)
    page = visit()
    page.click("#e1 summary")
    page.wait_for_selector("#e1 .facts")
    (row,) = texts(page, "#e1")
    assert row.count("%") == row.count("+1.8%") == 2 and "105" not in row


def test_a_session_loses_its_items_when_another_run_takes_its_folder(shop, visit):
    with writing(shop.root, task="quiz", run_id="7", metric=None, direction="maximize") as writer:
        writer.generation(13, 6)
    put(run := run_folder(shop.root, "Ours"), {".session": "abc123"})
    page = visit("/session/abc123/0")
    assert texts(page, "#items tbody tr")
    shutil.rmtree(run)
    put(run_folder(shop.root, "Theirs"), {".session": "xyz789"})
    page.reload()
    assert texts(page, "#items .problem") == ["This generation's folder is gone."]
    assert not texts(page, "#items tbody tr") and "Theirs" not in page.content()


def test_generations_have_one_numbering(shop, visit):
    with writing(shop.root, task="quiz", metric=None, direction="maximize") as writer:
        counts = {"others": {"correct": 2, "total": 10}}
        writer.add(Status.BASELINE, 0.2, generation=1, **counts)
        writer.add(Status.REJECTED, None)
        writer.add(Status.KEPT, 0.9, generation=2, **counts)
    page = visit("/session/abc123?open=2")
    assert texts(page, ".row .n") == ["gen 2", "\u2013", "gen 1"]
    assert "#" not in page.locator("main").text_content()
    assert "Diff against gen 1" in visit("/session/abc123/2").locator("main").text_content()


def test_a_failed_baseline_shows_its_output_and_the_hint(shop, visit):
    shop.write("measure.sh", "echo '<b>the database is down'; exit 4\n")
    assert isinstance(elsewhere(lambda: shop.run(level(2))).exception(), SiaError)
    page = visit("/")
    page.click(".cards a")
    (failure,) = texts(page, "#failure")
    assert "<b>the database is down" in failure and "sia check tries the command" in failure


def test_waiting_for_you_being_measured_and_cut_off_look_different(shop, visit):
    def looks(page, label):
        page.wait_for_selector(f"#e1.{label}")
        return *texts(page, "#e1 .status"), *texts(page, ".pill"), colour(page, ".pill")

    with writing(shop.root) as writer:
        writer.add(Status.BASELINE, 100)
        writer.propose("Lost.")
    seen = [looks(visit(), "cut-off")]
    go = shop.outside() / "go"
    hold = f"grep -q 5 knob.txt && until [ -e {go} ]; do sleep 0.02; done\n"
    shop.write("measure.sh", hold + shop.read("measure.sh"))
    shop.configure(review="each")
    run = elsewhere(lambda: shop.run(level(5), answers=[lambda *_: None]))
    try:
        wait_for(lambda: shop.last and shop.last.questions)
        page = visit(f"/session/{shop.history()[0]['session']}")
        seen.append(looks(page, "waiting-for-you"))
        assert "sia approve 1" in texts(page, "#answers")[0]
        shop.sia("approve")
        seen.append(looks(page, "measuring"))
    finally:
        go.touch()
        shop.sia("stop")
    run.result()
    assert [len(set(each)) for each in zip(*seen, strict=True)] == [3, 3, 3]


def test_a_list_that_is_read_from_its_top_keeps_the_newest_rows_in_view(shop, visit):
    with writing(shop.root) as writer:
        writer.search(40)
        page = visit()
        page.locator("#experiments").evaluate("(list) => list.scrollIntoView()")
        top = page.locator("#e39").bounding_box()["y"]
        with writer.journal.transaction():
            for _ in range(8):
                writer.add(Status.DISCARDED, 99)
    assert page.locator("#e47").bounding_box()["y"] == pytest.approx(top, abs=2)
