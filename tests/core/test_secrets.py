"""Every key here is made up, and built in pieces so that no scanner mistakes it for a real one."""

import random

import pytest

from sia_tui.core.secrets import MaskedStream, Secrets, is_secret_name, is_sensitive_path

BODY = "Zq7x" * 16
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
KEYS = {
    "an Anthropic API key": "sk-" + "ant-api03-" + BODY,
    "an OpenAI API key": "sk-" + "proj-" + BODY,
    "an API key": "sk-" + BODY[:48],
    "an AWS access key": "AK" + "IA" + BODY[:16].upper(),
    "a Google API key": "AI" + "za" + BODY[:35],
    "a GitHub token": "gh" + "p_" + BODY[:36],
    "a Hugging Face token": "hf" + "_" + BODY[:34],
    "a Slack token": "xox" + "b-1234-" + BODY[:24],
    "a Stripe key": "sk" + "_live_" + BODY[:24],
    "a JWT": "ey" + f"J{BODY}.ey" + f"J{BODY}.{BODY}",
    "a private key": f"{BEGIN}\n{BODY}\n{BODY}\nZq==\n{END}",
}
SECRET_NAMES = """
    OPENAI_API_KEY HF_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID PGPASSWORD MYSQL_PWD DB_PASS
    GITHUB_PAT npm_config__authToken apiKey GOOGLE_APPLICATION_CREDENTIALS SSH_AUTH_SOCK
    OPENAI_API_KEYS API_KEY_2 SECRET_KEY_BASE
"""
ORDINARY_NAMES = """
    TOKENIZERS_PARALLELISM MAX_TOKENS KEYBOARD_LAYOUT PWD OLDPWD PATH MONKEY TOKEN_LIMIT
    PAD_TOKEN SORT_KEY PASS_RATE GIT_AUTHOR_NAME PYTHON_KEYRING_BACKEND TIKTOKEN_CACHE_DIR
"""


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("lead", ["", "key='", "\n-", "\\n", "\x1b[31m"])
def test_a_key_is_found_whole_and_named(kind, lead):
    text = f"{lead}{KEYS[kind]}' and on"
    assert [(f.kind, text[f.start : f.end]) for f in Secrets({}).find(text)] == [(kind, KEYS[kind])]


@pytest.mark.parametrize(
    "text",
    [
        KEYS["a private key"].replace("\n", "\\n"),
        KEYS["a private key"].replace("\n", "\n-"),
        KEYS["a private key"].replace("\n", "\n+    "),
        f"{BEGIN}\n{BODY}\n{BODY}",
    ],
)
def test_a_private_key_is_masked_when_escaped_in_a_diff_or_cut_short(text):
    masked = Secrets({}).mask(f"{text}\nafter")
    assert "Zq" not in masked
    assert masked.endswith("]\nafter")


def test_ordinary_text_is_left_alone():
    text = f"task-{BODY} sk-toggleable__label-arrow hf_hub_download postgres 1 {'ab12' * 10}"
    assert Secrets({"DB_PASSWORD": "postgres", "A_KEY": "1"}).mask(text) == text


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_secret_s_name_is_known(name):
    assert is_secret_name(name)


@pytest.mark.parametrize("name", ORDINARY_NAMES.split())
def test_an_ordinary_name_is_not(name):
    assert not is_secret_name(name)


def test_a_variable_is_secret_by_name_by_value_or_by_request():
    environ = {
        "A_TOKEN": "made-up-one",
        "PLAIN": KEYS["a GitHub token"],
        "DATABASE_URL": "db://me:made-up@example.invalid/a",
        "NAMED": "made-up-two",
        "EDITOR": "something-long",
    }
    secrets = Secrets(environ, also=["NAMED"])
    assert secrets.names == environ.keys() - {"EDITOR"}
    kinds = [found.kind for found in secrets.find(" ".join(environ.values()))]
    assert kinds == [f"the value of ${name}" for name in environ if name != "EDITOR"]


def test_secrets_that_overlap_leave_nothing_behind():
    secrets = Secrets({"A_KEY": "made-up-value", "B_KEY": "value-and-more"})
    assert secrets.mask("made-up-value-and-more").partition("]")[2] == ""


def test_unmask_undoes_mask():
    rng, secrets = random.Random(0), Secrets({"A_KEY": "made-up-\udc80value"})
    pieces = [*KEYS.values(), "made-up-\udc80value", " ", "\n", "x", "'", "[secret:000000]"]
    for _ in range(300):
        text = "".join(rng.choices(pieces, k=6))
        masked = secrets.mask(text)
        assert "made-up" not in masked
        assert secrets.unmask(masked, text) == text


def test_unmask_brings_in_no_secret_from_elsewhere():
    secrets = Secrets({"A_KEY": "made-up-value"})
    masked = secrets.mask("made-up-value")
    assert secrets.unmask(masked, "a file without it") == masked


def test_sensitive_paths_are_told_from_their_look_alikes():
    sensitive = [".env.local", "a/.SSH/b", ".git/config", "a\\.aws\\b", "id_rsa", "tls.pem"]
    ordinary = [".gitignore", ".github/ci.yml", "env.py", "credentials.py", "a.git/b", "sia.yaml"]
    assert [path for path in sensitive + ordinary if is_sensitive_path(path)] == sensitive


def test_a_stream_is_masked_as_the_whole_text_is_wherever_it_is_cut():
    rng, secrets = random.Random(0), Secrets({"A_KEY": "made up, in\ntwo lines!"})
    parts = [*KEYS.values(), "made up, in\ntwo lines!", "made up", "task-", "日本語", "x"]
    for _ in range(200):
        text = "".join(part + rng.choice(" \n'") for part in rng.choices(parts, k=6))
        stream, size = MaskedStream(secrets), rng.randint(1, 30)
        pieces = [stream.feed(text[at : at + size]) for at in range(0, len(text), size)]
        assert "".join(pieces) + stream.flush() == secrets.mask(text)


def test_a_stream_holds_back_no_more_than_the_last_word():
    assert MaskedStream(Secrets({})).feed("Try a larger ra") == "Try a larger "


def test_a_value_of_several_lines_is_masked_in_a_diff():
    assert "two" not in Secrets({"A_KEY": "line one\nline two"}).mask("+line one\n+  line two")
