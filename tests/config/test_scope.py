import pytest

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core.errors import ConfigError
from sia_tui.store.project import Project
from sia_tui.store.targets import find_targets

FILES = ["run.py", "data.txt", "measure.sh", "Makefile", "sub/b.js", "pkg/__main__.py"]


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("python -u run.py data.txt 2>&1 | tail -3", {"run.py"}),
        ('X=1 timeout 5m "$SIA_PYTHON" run.py && ./measure.sh data.txt', {"run.py", "measure.sh"}),
        ("uv run python3.12 -m pkg data.txt", {"pkg/__main__.py"}),
        ("uv run run.py", {"run.py"}),
        ("cd sub; node b.js", {"sub/b.js"}),
        ("bash -c 'sh measure.sh'\nmake bench", {"measure.sh", "Makefile"}),
        ("python -W ignore run.py", {"run.py"}),
        ("wc -c data.txt run.py", set()),
        ("python -c 'print(1)' data.txt", set()),
        ("python missing.py data.txt", set()),
        ("echo 'open", set()),
    ],
)
def test_what_a_command_executes_is_protected_and_what_it_reads_is_not(shop, command, scripts):
    for name in FILES:
        shop.write(name, "")
    scope = Scope.of(Config(root=shop.root, target=".", evaluate=command))
    assert {name for name in FILES if scope.is_protected(name)} == scripts


def targets(shop, **settings):
    return find_targets(Project.at(shop.root), Scope.of(Config(root=shop.root, **settings)))


def test_a_folder_gives_only_the_text_files_that_may_be_edited(shop):
    for name in ("src/a.py", "src/x/b.py", "src/out.log", "src/.env", "src/__pycache__/a.txt"):
        shop.write(name, "text\n")
    shop.write("src/image.png", b"\0\1")
    shop.write("src/tests/t.py", "")
    shop.write(".gitignore", "*.log\n")
    shop.commit()
    assert targets(shop, target="src/", protect="src/tests") == ["src/a.py", "src/x/b.py"]
    assert targets(shop, target="src/*.py") == ["src/a.py"]
    assert targets(shop, target="**/b.py") == ["src/x/b.py"]


def test_a_link_stands_for_the_file_that_it_points_to(shop):
    (shop.root / "link").symlink_to("knob.txt")
    assert targets(shop, target="link") == ["knob.txt"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"target": "../x"}, "outside the project"),
        ({"target": "sia.yaml"}, "protected"),
        ({"target": "knob.txt", "protect": "*.txt"}, "protected"),
        ({"target": "image"}, "not a text file"),
        ({"target": "huge"}, "limit of 4 MB"),
    ],
)
def test_an_unfit_target_is_refused_with_the_cause(shop, settings, cause):
    shop.write("image", b"\0")
    shop.write("huge", b"x" * (5 << 20))
    with pytest.raises(ConfigError, match=cause):
        targets(shop, **settings)


def test_an_npm_script_is_followed_to_the_file_that_it_runs(shop):
    shop.write("package.json", '{"scripts": {"test": "npm test && node b.js data.js"}}')
    for name in ("b.js", "data.js"):
        shop.write(name, "")
    assert targets(shop, target="*.js*", evaluate="npm run --silent test") == ["data.js"]
