import pytest
from textual.color import Color

from sia_tui.config.files import user_folder
from sia_tui.core.errors import ConfigError
from sia_tui.tui import run_screen
from sia_tui.tui.themes import load_theme
from tests.tui.story import Told, asked, engine_thread_of, until, until_review


def luminance(color):
    r, g, b = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in color.normalized
    )
    return 0.2126 * r + 0.7152 * g + 0.0722 * b


def test_an_unknown_theme_is_refused_before_the_session_runs(headless):
    with pytest.raises(ConfigError, match="sepia") as caught:
        run_screen(engine_thread_of(Told([], theme="sepia")))
    assert "light, mono" in caught.value.hint


@pytest.mark.parametrize("name", ["dark", "light", "high-contrast", "colour-blind-safe", "mono"])
@pytest.mark.parametrize("no_color", [False, True])
def test_text_stands_out_from_the_background(name, no_color):
    theme = load_theme(name)
    fields = ("foreground", "primary", "secondary", "accent", "success", "warning", "error")
    for ink in (theme.variables["muted"], *(getattr(theme, field) for field in fields)):
        for paper in (theme.background, theme.panel, theme.variables["diff-removed"]):
            colors = [Color.parse(ink), Color.parse(paper)]
            low, high = sorted(luminance(c.monochrome if no_color else c) for c in colors)
            assert (high + 0.05) / (low + 0.05) >= (7 if name == "high-contrast" else 4), (
                ink,
                paper,
            )


def save(content, name="mine"):
    file = user_folder() / "themes" / f"{name}.yaml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content)


def test_no_color_chooses_mono(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert load_theme(None).name == "mono"


def test_a_users_theme_takes_the_rest_from_light_or_dark():
    save("dark: false\naccent: teal\nvariables:\n  diff-added: '#010203'\n", name="dark")
    theme, light = load_theme("dark"), load_theme("light")
    assert (theme.accent, theme.background) == ("#008080", light.background)
    assert theme.variables == light.variables | {"diff-added": "#010203"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("accent: #ff0000", "line 1: `accent` is not a colour"),
        ("accent: [red]", "`accent` is not a colour"),
        ("\nvariables:\n  muted: dull", "line 3: `muted` is not a colour"),
        ("variables: red", "must hold names and colours"),
        ("acent: red", "has no `acent`"),
        ("dark: maybe", "true or false"),
        ("accent: [", "mine.yaml, line 1"),
    ],
)
def test_a_broken_theme_names_its_line(content, message):
    save(content)
    with pytest.raises(ConfigError, match=message):
        load_theme("mine")


async def saved_until(pilot, content, condition):
    """The watcher starts after the first paint, so the first save may come too early."""
    timer = pilot.app.set_interval(0.3, lambda: save(content))
    await until(pilot, condition)
    timer.stop()


async def test_a_saved_theme_is_reloaded_and_a_broken_one_is_not(screen):
    save("accent: '#111111'")
    async with screen(Told(until_review(theme="mine"), theme="mine")) as pilot:
        app = pilot.app
        await asked(pilot, 13)
        await saved_until(pilot, "accent: '#abcdef'", lambda: "#abcdef" in app.export_screenshot())
        assert "#111111" not in app.export_screenshot()
        await saved_until(pilot, "accent: nope", "is not a colour")
        assert "#abcdef" in app.export_screenshot()
