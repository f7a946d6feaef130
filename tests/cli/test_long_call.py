"""Headless output shows that a long proposal is alive, and what the run cost."""

import pytest

from sia_tui.cli.console import print_notice
from sia_tui.core.events import StillProposing
from sia_tui.propose import method
from tests.scripted import Reply
from tests.workshop import level, wait_for


def test_a_slow_reply_is_reported_ever_more_rarely(shop, monkeypatch, capsys):
    monkeypatch.setattr(method, "_FIRST_SIGN", 0.01)
    signs = []

    def react(event, session):
        if isinstance(event, StillProposing):
            signs.append(event)

    def slowly(body):
        wait_for(lambda: len(signs) >= 3)
        return level(2)

    shop.run(slowly, react=react)
    assert [sign.seconds for sign in signs[:3]] == pytest.approx([0.01, 0.04, 0.13])
    print_notice(signs[0])
    out, err = capsys.readouterr()
    assert not out and "#1" in err  # so that --json stays JSON


@pytest.mark.parametrize("as_json", [False, True])
def test_the_summary_has_the_cached_share_and_the_cost_of_a_keep(shop, as_json):
    shop.configure(llm={"prices": {"input": 1000, "output": 0, "cached_input": 0}})
    shop.server.script(*(Reply(level(value), cached_tokens=75) for value in (2, 0, 3, -1)))
    done = shop.sia("run", "--json" if as_json else "--headless", "--max-iterations", 4)
    if as_json:
        summary = done.lines[-1]
        assert (summary["cached_tokens"], summary["cost_per_keep"]) == (300, 0.05)
    else:
        assert "75% cached" in done.out and "$0.05 a keep" in done.out
