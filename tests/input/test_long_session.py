from sia_tui.core.commands import SetNotes
from sia_tui.core.events import Started
from sia_tui.providers.protocol import count_tokens
from tests.workshop import level

GOAL, CONSTRAINT, NOTE = "Raise the level.", "Keep it on one line.", "Odd levels look best."


def test_after_500_experiments_a_request_fits_8k_with_the_users_words_whole(shop):
    shop.configure(goal=GOAL, constraints=CONSTRAINT, llm={"context_tokens": 8192})
    # Most change nothing, which fills the history as well and needs no measurement.
    replies = [
        level(1 if n % 4 else -n, f"Idea {n}: {'weigh the terms anew, ' * 15}")
        for n in range(1, 500)
    ]

    def react(event, session):
        if isinstance(event, Started):
            session.send(SetNotes((NOTE,)))

    run = shop.run(*replies, level(2), react=react)

    assert (len(run.statuses), run.statuses[-1]) == (501, "kept")
    for request, prompt in zip(shop.server.requests, shop.server.prompts, strict=True):
        assert count_tokens(prompt) + request["max_tokens"] <= 8192
        assert all(words in prompt for words in (GOAL, CONSTRAINT, NOTE))
