import pytest

from sia_tui.config.scope import Scope
from sia_tui.session import project_files

UNITTEST = "class A(unittest.TestCase):\n    def test_a(self): ...\n"


def test_the_likely_target_and_commands_come_first(shop):
    shop.write("bench.py", "import solver\n")
    shop.write("Makefile", "all:\nbench: all\n")
    shop.write(".gitignore", "built.py\n")
    for name in ("README.md", "a.py", "built.py", ".env", "Cargo.toml", "src/solver.py"):
        shop.write(name, "")
    shop.commit()
    files = project_files.likely_targets(shop.root)
    assert files[0] == "src/solver.py"
    assert not {"built.py", ".env"} & set(files)
    commands = project_files.likely_commands(shop.root, files, files[:1])
    assert commands[0].endswith(" bench.py")
    assert {"make bench", "cargo test"} <= set(commands)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"tests/test_a.py": "def test_a(): ...", "Makefile": "check:\ntest:\n"},
            [".venv/bin/python -m pytest -q", "make test", "make check"],
        ),
        (
            {"tests/test_a.py": UNITTEST},
            [".venv/bin/python -m unittest discover -s tests", ".venv/bin/python -m pytest -q"],
        ),
        ({"test_prompt.py": "print('score: 1')"}, []),
        ({"package.json": '{"scripts": {"test": "jest"}}', "yarn.lock": ""}, ["yarn test"]),
        ({"package.json": r'{"scripts": {"test": "echo \"Error: no test specified\""}}'}, []),
        ({"go.mod": "", "run_tests.sh": ""}, ["go test ./...", "sh run_tests.sh"]),
    ],
)
def test_the_projects_own_tests_are_found_with_its_own_interpreter(shop, files, expected):
    for name, text in (files | {".venv/bin/python": ""}).items():
        shop.write(name, text)
    assert project_files.likely_tests(shop.root, list(files)) == expected


def test_tests_in_a_target_folder_are_protected_unless_they_are_the_aim():
    files = ["a/x.go", "a/x_test.go", "b/test_y.py"]
    assert project_files.tests_among(files, ["."]) == ["a/*_test.go", "b/test_*.py"]
    assert project_files.tests_among(files, ["a", "b/test_y.py"]) == ["a/*_test.go"]
    assert project_files.tests_among(files[1:], ["."]) == []


def test_helpers_and_expected_results_in_a_test_folder_are_protected_too(tmp_path):
    files = ["src/main/A.java", "src/test/ATest.java", "tests/files/expected.sql"]
    for named, left in ((["."], files[:1]), (["src", files[2]], files[::2])):
        scope = Scope(tmp_path, (".",), tuple(project_files.tests_among(files, named)))
        assert [path for path in files if not scope.is_protected(path)] == left


@pytest.mark.parametrize(
    "command", ["sh bench.sh", "python a.py | tail -1", "python -c 'print(1)'"]
)
def test_no_profiler_is_offered_for_what_is_not_one_plain_script(command):
    assert project_files.profiler_of(command) == ""
