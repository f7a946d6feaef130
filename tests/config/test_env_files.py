""".env files as people write them. Every secret here is made up."""

from io import StringIO

import pytest
from dotenv import dotenv_values

from sia_tui.config.env_files import is_env_file, redact
from sia_tui.core.secrets import Secrets
from sia_tui.core.text import decode

SECRET = "Zq7x-correct-horse"
RANDOM = "Zq7x9fK2mW8pL4vB1nR6tY3c"
PEM = "-----BEGIN PRIVATE{0}\n{1}\n{1}==\n-----END PRIVATE{0}".format(" KEY-----", RANDOM * 2)


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        (f"DB_PASSWORD={SECRET}", SECRET),
        (f'export DB_PASSWORD="{SECRET}" # production', SECRET),
        (f"  db_password = '{SECRET} # two'", f"{SECRET} # two"),
        (f"DB_PASSWORD: {SECRET}", SECRET),
        (f'DB_PASSWORD="{SECRET}"x', SECRET),
        (f"PASS={SECRET}", SECRET),
        ("DB_PASSWORD=Zq7x12", "Zq7x12"),
        (f"DBPASS={SECRET}", SECRET),
        (f"HASH_SALT={SECRET}", SECRET),
        (f"# OLD_PASSWORD={SECRET}", ""),
        (f"HOST=db # the password is {SECRET}", ""),
        (f"STRIPE_SK={RANDOM}", RANDOM),
        (f"MAPBOX={RANDOM}", RANDOM),
        (f"DATABASE_URL=postgres://me:{SECRET}@db/app", SECRET),
        (f"DATABASE_URL=postgres://db/app?user=me&password={SECRET}", SECRET),
        (f'SQL="Server=db;User Id=me;Password={SECRET};"', SECRET),
        (f'SETTINGS=\'{{"user": "me", "password": "{SECRET}"}}\'', SECRET),
        (f'SIGNING="{PEM}"', PEM),
        (f'SIGNING="{PEM}"'.replace("\n", "\\n"), PEM),
        (f"SIGNING={PEM}", PEM),
        (f'API_SECRET="{SECRET}\nsecond line"', f"{SECRET}\nsecond line"),
    ],
)
@pytest.mark.parametrize(("bom", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_secret_is_withheld_and_masked_and_its_neighbours_stay(tmp_path, line, printed, bom, end):
    file, secrets = tmp_path / ".env", Secrets({})
    file.write_bytes(f"{bom}FIRST=1\n{line}\nLAST='two words'\n".replace("\n", end).encode())
    text = decode(redact(file, secrets))
    assert "Zq7x" not in text + secrets.mask(printed)
    assert dotenv_values(stream=StringIO(text)).items() >= {("FIRST", "1"), ("LAST", "two words")}


@pytest.mark.parametrize(
    "text",
    [
        "MODEL=meta-llama/Llama-3.1-8B-Instruct\nMAX_TOKENS=4096\nURL=http://db:80/a?b=c#d\n",
        'COLOR="#fff"\nDATA=${HOME}/data\nEMPTY=\nCOMMIT=4b825dc642cb6eb9a060e54bf8d69288fbee4904',
        "if [ -d bin ]; then\n  export PATH=bin:$PATH\nfi\nBYPASS=1\nSECOND_PASS_ITERATIONS=3\n",
    ],
)
def test_other_values_are_left_as_they_are(tmp_path, text):
    (file := tmp_path / ".env").write_text(text)
    assert redact(file, Secrets({})) == text.encode()


def test_a_secret_that_is_passed_on_stays_and_is_masked(tmp_path):
    (file := tmp_path / ".env").write_text(f"A_TOKEN=other-{SECRET}\nDB_PASSWORD='{SECRET}'\n")
    secrets = Secrets({})
    assert redact(file, secrets, ["DB_PASSWORD"]) == f"DB_PASSWORD='{SECRET}'\n".encode()
    assert SECRET not in secrets.mask(SECRET)


def test_which_files_count():
    names = [".env", "api/.env.local", ".envrc", "deploy/prod.env", ".env-test", ".flaskenv"]
    assert all(map(is_env_file, names))
    assert not any(map(is_env_file, [".env.example", "env.py", ".environment", "my.envelope"]))
