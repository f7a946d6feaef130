import pytest
from textual.color import Color

from sia_tui.core.errors import ConfigError
from sia_tui.tui import run_screen
from sia_tui.tui.themes import load_theme
from tests.tui.story import Told


def luminance(color):
    r, g, b = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in color.normalized
    )
    return 0.2126 * r + 0.7152 * g + 0.0722 * b


def test_an_unknown_theme_is_refused_before_the_screen_opens():
    with pytest.raises(ConfigError, match="sepia") as caught:
        run_screen(Told([], theme="sepia"))
    assert "light, mono" in caught.value.hint


@pytest.mark.parametrize("name", ["dark", "light"])
@pytest.mark.parametrize("no_color", [False, True])
def test_text_stands_out_from_the_background(name, no_color):
    theme = load_theme(name)
    fields = ("foreground", "primary", "secondary", "accent", "success", "warning", "error")
    for ink in (theme.variables["muted"], *(getattr(theme, field) for field in fields)):
        for paper in (theme.background, theme.panel, theme.variables["diff-removed"]):
            colors = [Color.parse(ink), Color.parse(paper)]
            low, high = sorted(luminance(c.monochrome if no_color else c) for c in colors)
            assert (high + 0.05) / (low + 0.05) >= 4, (ink, paper)
