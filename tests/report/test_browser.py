"""The pages in real Chromium. They are one test, so that parallel runs start one browser."""

from importlib.util import find_spec

import pytest

from sia_tui.core.experiment import Status
from sia_tui.report import document
from tests.generations.quiz import put
from tests.report.browser import PROGRAM, chromium
from tests.report.folders import run_folder
from tests.report.journals import writing

EVIL = "\"'><script>ran=1</script><img src=x onerror=ran=1>"
NAME = "<img src=x onerror=ran=1>\"'.py"
TOP = "(element) => element.getBoundingClientRect().top"


@pytest.mark.skipif(not (PROGRAM and find_spec("playwright")), reason="needs Chromium")
def test_the_pages_in_chromium(shop, web, monkeypatch):
    requests, complaints = [], []
    base = str(web(shop.root).base_url).rstrip("/")
    with chromium() as browser, writing(shop.root, target=NAME, goal=EVIL) as writer:
        page = browser.new_page(viewport={"width": 390, "height": 700})
        page.set_default_timeout(60_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: complaints.append(message.text))

        a_session_updates_in_place(page, base, writer)
        hostile_text_stays_text(page, base, shop.root)
        page.goto("about:blank")
        assert all(url.startswith(f"{base}/") for url in requests)
        monkeypatch.setattr(document, "EAGER", 3)
        file = the_report_works_as_a_file(page, shop, writer)

        assert (set(requests[requests.index(file) :]), complaints) == ({file}, [])
        with page.expect_console_message(lambda said: "inline event handler" in said.text):
            page.evaluate("document.body.innerHTML = '<img src=x onerror=ran=1>'")
        assert page.evaluate("window.ran") is None


def inert(page, *shown):
    text = page.locator("main").text_content()
    assert [part for part in shown if part not in text] == []
    assert page.locator("img, #page script").count() == 0 and page.evaluate("window.ran") is None
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def a_session_updates_in_place(page, base, writer):
    writer.search(30)
    slow, quick = writer.propose(f"Slow {EVIL}", f"Log {EVIL}"), writer.propose("Quick.")
    page.goto(f"{base}/session/{writer.name}")
    page.evaluate("window.unmoved = true")
    row = page.locator(f"#e{slow.n}.row")
    row.locator("summary").focus()
    page.keyboard.press("Enter")
    row.locator("pre.text").evaluate("(log) => getSelection().selectAllChildren(log)")
    row.evaluate("(row) => row.scrollIntoView({block: 'center'})")
    top = row.evaluate(TOP)
    assert page.locator(".row.cut-off").count() == 2

    with writer.journal.transaction():
        writer.decide(quick, Status.KEPT, 25.0, holdout=120.0)
        writer.decide(slow, Status.CRASHED, None, reason=f"Died {EVIL}")
        for _ in range(5):
            writer.add(Status.DISCARDED, 70.0)
    page.wait_for_selector(f"#e{slow.n}.crashed[open]")

    assert page.evaluate("window.unmoved") and page.locator(".row").count() == 37
    assert page.title().startswith("loss fell 75.0%") and abs(row.evaluate(TOP) - top) < 2
    assert page.evaluate("document.activeElement.parentNode.id") == f"e{slow.n}"
    assert page.evaluate("getSelection().toString()") == f"Log {EVIL}"
    inert(page, f"Slow {EVIL}", f"Died {EVIL}", NAME, "Not as it stands")
    shown = page.locator("#page").text_content()
    page.goto(f"{base}/session/{writer.name}?open={slow.n}")
    assert page.locator("#page").text_content() == shown


def hostile_text_stays_text(page, base, root):
    put(run_folder(root, EVIL), {f"gen_2/{NAME}": "pass\n"})
    for path, shown in {
        "/": [NAME],
        "/session/abc123/30": [f"Slow {EVIL}", f"Log {EVIL}", NAME],
        "/run/run_7": [f"Gen{EVIL}", f"Answer more {EVIL}"],
        "/run/run_7/2": [f"Logged {EVIL}", f"Mend the agent {EVIL}", f"{EVIL} 60%", NAME],
        "/run/run_7/2/3": [f"Asked {EVIL}", f"Said {EVIL}"],
    }.items():
        page.goto(base + path)
        inert(page, *shown)


def the_report_works_as_a_file(page, shop, writer):
    late = f"Late </noscript></sia-later>{EVIL}"
    with writer.journal.transaction():
        for _ in range(170):
            writer.decide(writer.propose(late, f"{late} log"), Status.DISCARDED, 70.0)
    assert shop.sia("report", "-o", "report.html").code == 0
    file = (shop.root / "report.html").as_uri()
    page.goto(f"{file}#e150")
    page.wait_for_selector("#e150[open] pre.text")
    assert 0 <= page.locator("#e150").evaluate(TOP) + 1 < 700
    page.wait_for_selector("#e206", state="attached")
    assert page.locator(".row").count() == 207 and not page.locator("#e151 pre").count()
    assert page.locator("#e150 pre.text").text_content() == f"{late} log"
    page.locator("#chart .crashed").last.dispatch_event("click")
    page.wait_for_selector("#e30[open] pre.text")
    inert(page, f"Slow {EVIL}", f"Log {EVIL}", NAME, "sia finish --session abc123")
    paper = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(paper)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) != light
    return file
