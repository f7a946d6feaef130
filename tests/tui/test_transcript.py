from sia_tui.core.events import Voice
from sia_tui.tui.transcript import MAX_LINE, MAX_LINES, Transcript


def test_pieces_join_into_lines_by_voice():
    transcript = Transcript()
    transcript.say(1, Voice.THINKING, "hm")
    for piece in ("on", "e\r", "\n\ntw", "", "o"):
        transcript.say(1, Voice.REPLY, piece)
    assert [line.text for line in transcript] == ["#1", "hm", "one", "", "two"]


def test_a_flood_is_bounded_and_keeps_its_end():
    transcript = Transcript()
    transcript.say(1, Voice.OUTPUT, "line\n" * 100_000 + "x" * 3_000_000 + "end")
    assert len(transcript.lines) == MAX_LINES
    assert max(len(line.text) for line in transcript) == MAX_LINE
    assert transcript.lines[-1].text.endswith("end")
    assert transcript.about(1) == []
