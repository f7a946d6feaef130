import asyncio
import json
import os
import subprocess
import sys
import zipfile

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.generations.requirements import requirement_problem
from sia_tui.workspace.venv import provide
from tests.generations.quiz import put


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    """The only package that pip can find is `tiny`, and there is no uv."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    files = {
        "tiny.py": "SIZE = 1",
        "tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
        "tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "tiny-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(tmp_path / "tiny-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))


def stand_in_for_uv(folder, code):
    put(folder, {"uv": f"#!{sys.executable}\nimport json, os, sys, time\n{code}\n"})
    (folder / "uv").chmod(0o755)


async def test_a_wheel_is_installed_once_and_outlives_a_failed_update(tmp_path):
    said = []
    python = await provide(tmp_path / "venv", ["tiny>=1  # small"], said.append)
    stand_in_for_uv(tmp_path, "sys.exit('absent is not there')")
    with pytest.raises(SiaError, match="absent is not there"):
        await provide(tmp_path / "venv", ["tiny>=1", "absent"], print)
    assert await provide(tmp_path / "venv", ["tiny>=1"], said.append) == python
    assert len(said) == 1
    assert subprocess.run([python, "-c", "import tiny"]).returncode == 0


async def test_a_half_made_environment_is_made_again_with_no_installer(tmp_path):
    stand_in_for_uv(tmp_path, "sys.exit(1)")
    python = await provide(put(tmp_path / "venv", {"bin/python": ""}), ["# none"], print)
    prefix = subprocess.check_output([python, "-c", "import sys; print(sys.prefix)"], text=True)
    assert prefix.strip() == str(tmp_path / "venv")


async def test_the_installer_takes_only_wheels_and_gets_no_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("ODDLY_NAMED", "made-up")
    stand_in_for_uv(tmp_path, "json.dump([sys.argv, dict(os.environ)], open('../call', 'w'))")
    await provide(tmp_path / "venv", ["tiny"], print)
    arguments, environment = json.loads((tmp_path / "call").read_text())
    assert "--only-binary :all:" in " ".join(arguments)
    assert "made-up" not in environment.values()


async def test_an_installer_never_meets_what_an_earlier_wheel_left(tmp_path):
    stand_in_for_uv(tmp_path, "open('left.pth', 'x')")
    await provide(tmp_path / "venv", ["one"], print)
    assert (await provide(tmp_path / "venv", ["one", "two"], print)).exists()


async def test_cancelling_ends_the_installer(tmp_path):
    stand_in_for_uv(tmp_path, "os.mkdir(f'../pid-{os.getpid()}'); time.sleep(30)")
    work = asyncio.create_task(provide(tmp_path / "venv", ["tiny"], print))
    async with asyncio.timeout(20):
        while not (started := list(tmp_path.glob("pid-*"))):
            await asyncio.sleep(0.01)
    work.cancel()
    await asyncio.wait([work])
    assert work.cancelled() and not (tmp_path / "venv").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(started[0].name[4:]), 0)


@pytest.mark.parametrize(
    "line",
    ["", " # see a/b", "numpy", "zope.interface\r\n", "a-b[c, d] >= 1.0, <2  # why", "a==1.*"],
)
def test_plain_requirements_are_allowed(line):
    assert requirement_problem(line) == ""


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("-r other.txt", "option"),
        ("a @ file:///a", "URL"),
        ("./a", "path"),
        ("a-1.tar.gz", "path"),
        ("a.whl[b]", "path"),
        ("a --hash=1", "not a package's name"),
        ("a==${HOME}", "not a package's name"),
        ("# x\f--pre", "control character"),
    ],
)
def test_other_requirements_are_refused_with_the_reason(line, why):
    assert why in requirement_problem(line)
