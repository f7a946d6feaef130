"""The screen while experiments overlap."""

from sia_tui.core.commands import Abandon
from sia_tui.core.events import Decided, Phase, Postponed, Said, Voice, Working
from tests.tui.story import Told, experiments, footer, proposal, started, text, until


async def test_it_shows_what_each_is_doing_and_abandons_the_one_on_show(screen):
    events = [started(), *map(Decided, experiments())]
    for n in range(13, 21):
        events += [Said(n, Voice.REPLY, f"idea {n}\n" * 20), proposal(n)[0]]
        events += [Working(Phase.MEASURING, f"Measuring #{n}", n)] * (n < 17)
    events += [Said(13, Voice.OUTPUT, "epoch 1\n"), Working(Phase.PROPOSING, "Asking", 21)]
    async with screen(session := Told(events)) as pilot:
        await until(pilot, "#13 · 3 more measuring · 1 proposing")
        for words in ("8 pending", "14 … measuring", "12 ○ discarded", "│ epoch 1"):
            assert words in text(pilot.app)
        assert "Abandon #13" in footer(pilot)

        await pilot.press(*["right"] * 4, "x")
        await until(pilot, "17 … waiting")
        assert session.sent == [Abandon(17)]

        await pilot.press("left", "3", "G")
        pilot.app.receive(Said(16, Voice.OUTPUT, "epoch 2\n"))
        pilot.app.receive(Postponed(21))
        await until(pilot, lambda: "proposing" not in text(pilot.app))
        await pilot.press("G")
        await until(pilot, "│ epoch 2")
