import pytest

from sia_tui.core.notebook import MOST_ENTRIES, Entry, Section, changed, edits, to_text

WORKS, FAILS, IDEA = Section


def test_a_full_notebook_loses_the_models_oldest_of_its_fullest_section():
    mine, rare = Entry(IDEA, "mine", by_user=True), Entry(WORKS, "rare")
    ideas = [Entry(IDEA, f"idea {n}") for n in range(100)]
    assert changed((mine, rare), ideas, ()) == (mine, rare, *ideas[2 - MOST_ENTRIES :])


def test_an_edit_is_only_what_differs_so_what_came_meanwhile_stays():
    a, b, c = (Entry(WORKS, text) for text in ("- a", "# b", "c"))
    assert edits((a, b, c), to_text((a, b, c))) == ((), ())
    text = "loose\r\n" + to_text((a, b)).replace("# What does not", "# what does not\n*   d")
    now = changed((a, b, c), [late := Entry(IDEA, "late")], [a])
    own = Entry(IDEA, "loose", by_user=True), Entry(FAILS, "d", by_user=True)
    assert changed(now, *edits((a, b, c), text)) == (b, late, *own)


@pytest.mark.parametrize("text", ["x" * 241, "\n".join(map(str, range(41)))])
def test_an_edit_that_does_not_fit_is_refused_and_not_shortened(text):
    with pytest.raises(ValueError, match=r"240|40"):
        edits((), text)
