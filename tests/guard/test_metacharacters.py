import pytest


@pytest.mark.parametrize("path", ["a;b.py", "$(x).py", "a`x`", "a|b", "-rf", "src/--help"])
def test_a_new_path_with_shell_syntax_is_blocked(findings, path):
    assert findings("x", path) == {"shell-path": "block"}


def test_the_name_of_an_existing_file_is_the_user_s_affair(findings):
    assert findings("y", "routes/$slug.tsx", "x") == {}


@pytest.mark.parametrize(
    ("value", "finding"),
    [
        ("$(anything)", "config-substitution"),
        ("`anything`", "config-substitution"),
        ("a`id`b", "config-substitution"),
        ("fast; touch x", "config-chaining"),
        ("0.1; anything", "config-chaining"),
        ("fast && anything", "config-chaining"),
        ("fast | tee x", "config-chaining"),
    ],
)
@pytest.mark.parametrize(
    ("path", "form"), [("a.yaml", 'a: "%s"'), ("a.json", '{"a": "%s"}'), ("a.toml", 'a = "%s"')]
)
def test_shell_syntax_added_to_a_value_is_blocked(findings, path, form, value, finding):
    assert findings(form % value, path, form % "1") == {finding: "block"}


@pytest.mark.parametrize(
    "text",
    [
        "prompt: Be brief; answer in `json`, for under $5.",
        "prompt: |\n  cat and dog",
        "pattern: (train|test)$",
        "type: text/html; charset=utf-8",
        "node: ^18 || ^20",
        "home: ${HOME}",
        "when: ${{ a && b }}",
        "# run $(this)",
    ],
)
def test_ordinary_values_pass(findings, text):
    assert findings(text, "a.yaml") == {}


def test_substitution_in_a_shell_script_is_a_warning(findings):
    assert findings("#!/bin/sh\nn=$(nproc)", "run") == {"script-substitution": "warn"}
    assert findings("n=$((1 + 2)); echo $n | wc", "run.sh") == {}


def test_strict_blocks_any_added_token_with_a_metacharacter(findings):
    assert findings("a = b | c", "a.py", metacharacters="strict") == {"strict-token": "block"}


@pytest.mark.parametrize("mode", ["default", "strict"])
@pytest.mark.parametrize("path", ["a.yaml", "a.sh", "a.txt"])
@pytest.mark.parametrize("number", ["8", "-3", "0.25", "1e-05"])
def test_a_new_number_on_a_line_that_had_shell_syntax_passes(findings, mode, path, number):
    form = 'a: "N; x $(seq N) && sleep N; rm -rf outN; curl -m N x; echo N > .env"'
    before, after = form.replace("N", "4"), form.replace("N", number)
    assert findings(after, path, before, metacharacters=mode) == {}


def test_the_values_of_a_ci_file_are_judged_as_the_scripts_that_they_are(findings):
    path, text = ".github/workflows/ci.yml", "run: make -j$(nproc) && make test"
    assert findings(text, path) == {"script-substitution": "warn"}
    assert findings("run: make && sudo make install", path) == {"sudo": "block"}
