import tracemalloc

from sia_tui.core.secrets import Secrets
from sia_tui.sandbox.output import Output

KEY = "made-up-value-0123456789"


def capture(*pieces):
    output = Output(Secrets({"DEMO_API_KEY": KEY}), len)
    for piece in pieces:
        output.feed(piece)
    output.close()
    return output


def test_colours_characters_and_secrets_may_arrive_a_byte_at_a_time():
    data = f"\x1b[1;32mé\x1b(B\x1b[m\x1b]0;title\a\r\n50%\r{KEY}".encode() + b"\xff"
    log = capture(*(bytes([byte]) for byte in data)).log()
    assert log.startswith("é\n50%\n[secret")
    assert log.endswith("]\ufffd")


def test_a_long_log_keeps_its_start_and_end():
    log = capture(b"first\n", b"x" * 3_000_000, b"\nlast").log()
    assert log.startswith("first\n")
    assert log.endswith("\nlast")
    assert "characters left out" in log
    assert len(log) < 100_100


def test_a_cut_never_shows_part_of_a_secret():
    for shift in range(len(KEY) + 1):
        output = capture(("." * shift + f"{KEY} " * 4000 + "." * shift).encode())
        shown = output.log() + output.news()
        assert KEY[:6] not in shown
        assert KEY[-7:] not in shown


def test_news_of_a_flood_is_short_and_never_repeated():
    output = capture(b"line\n" * 100_000)
    assert len(output.news()) < 4_100
    assert output.news() == ""


def test_memory_stays_flat_on_one_endless_line():
    tracemalloc.start()
    capture(*[b"x" * 1_000_000] * 200)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000
