from sia_tui.core.events import Voice
from sia_tui.tui.transcript import MAX_LINE, MAX_LINES, Transcript


def test_pieces_join_into_lines_by_voice():
    transcript = Transcript()
    transcript.say(1, Voice.THINKING, "hm")
    for piece in ("on", "e\r", "\n\ntw", "", "o"):
        transcript.say(1, Voice.REPLY, piece)
    assert [line.text for line in transcript] == ["#1", "hm", "one", "", "two"]


def test_experiments_that_overlap_stay_whole_and_the_lead_comes_last():
    transcript = Transcript()
    transcript.lead(1)
    for n, text in [(1, "a"), (2, "b"), (1, "a"), (3, "c"), (2, "b")]:
        transcript.say(n, Voice.REPLY, text)
    assert [line.text for line in transcript] == ["#2", "bb", "#3", "c", "#1", "aa"]
    transcript.end(1)
    transcript.lead(2)
    assert [line.text for line in transcript] == ["#3", "c", "#1", "aa", "#2", "bb"]


def test_a_flood_is_bounded_and_keeps_its_end():
    transcript = Transcript()
    transcript.say(1, Voice.OUTPUT, "line\n" * 100_000 + "x" * 3_000_000 + "end")
    assert len(transcript.lines) == MAX_LINES
    assert max(len(line.text) for line in transcript) == MAX_LINE
    assert transcript.lines[-1].text.endswith("end")
    assert transcript.about(1) == []
