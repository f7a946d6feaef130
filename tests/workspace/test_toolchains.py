"""Real projects, fresh or built in place. Each scores its level, which starts at 2."""

import json
import os
import pwd
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.workspace import sharing
from tests.workshop import tree, whole

BACKENDS = ["bubblewrap", "landlock", "none"]
PYTHON = "LEVEL = @\n"
C = "int level(void) { return @; }\n"
MAIN = '#include <stdio.h>\nint level(void);\nint main() { printf("score: %d\\n", level()); }\n'


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(sys.executable).parent}")
    if "RUSTUP_HOME" not in os.environ:
        monkeypatch.setenv("RUSTUP_HOME", f"{pwd.getpwuid(os.getuid()).pw_dir}/.rustup")
    for name in ("UV_OFFLINE", "CARGO_NET_OFFLINE", "npm_config_offline"):
        monkeypatch.setenv(name, "true")
    monkeypatch.setenv("npm_config_update_notifier", "false")
    monkeypatch.setenv("UV_PYTHON", os.path.realpath(sys.executable))
    for name in ("PYTHONPATH", "VIRTUAL_ENV", "CARGO_HOME", "CARGO_TARGET_DIR"):
        monkeypatch.delenv(name, raising=False)


def require(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        pytest.skip(f"needs {', '.join(missing)}")


def shell(shop, command):
    done = subprocess.run(command, shell=True, cwd=shop.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def files_of(folder):
    """With no sandbox, Python adds bytecode to a shared environment, as it always does."""
    return {path: data for path, data in tree(folder).items() if "__pycache__" not in path}


def improve(shop, target, source, *, first="", **settings):
    """Only the better of two candidates is kept, and nothing else in the project changes."""
    shop.write(target, source.replace("@", "2"))
    shell(shop, first)
    shop.configure(target=target, **settings)
    before = files_of(shop.root)
    try:
        run = shop.run(*(whole(target, source.replace("@", level)) for level in "15"))
    finally:
        after = files_of(shop.root)
        changed = {path for path, _ in before.items() ^ after.items()}
        assert {path for path in changed if not path.startswith(".sia/")} <= {target}
    assert [experiment.metric for experiment in run.experiments] == [2, 1, 5]
    assert run.statuses == ["baseline", "discarded", "kept"]
    assert shop.read(target) == source.replace("@", "5")


def environment(folder):
    """A virtual environment that can also import pytest. Returns its site-packages."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (packages / "tools.pth").write_text(sysconfig.get_path("purelib"))
    return packages


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_editable_install_is_measured_by_pytest(shop, sandbox, backend):
    sandbox(backend)
    packages = environment(shop.root / ".venv")
    (packages / "__editable__.knob-1.0.pth").write_text(f"{shop.root}/src\n")
    script = f"#!{shop.root}/.venv/bin/python\nimport pytest\nexit(pytest.main())\n"
    shop.write(".venv/bin/pytest", script).chmod(0o755)
    shop.write("tests/test_it.py", "import knob\ndef test(): print('\\nscore:', knob.LEVEL)\n")
    improve(shop, "src/knob/__init__.py", PYTHON, evaluate=".venv/bin/pytest -qs")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("package", ["knob", "space.knob"])
def test_setuptools_import_hook_leads_to_the_copy(shop, sandbox, tmp_path, backend, package):
    sandbox(backend)
    template = "from setuptools.command.editable_wheel import _finder_template as t; print(t(*%r))"
    top = package.partition(".")[0]
    paths = ("finder", {top: f"{shop.root}/{top}"}, {top: [f"{shop.root}/{top}"]})
    paths = paths if top != package else (*paths[:2], {})
    finder = subprocess.check_output([sys.executable, "-c", template % (paths,)])
    packages = environment(tmp_path / "env")
    (packages / "__editable___knob_finder.py").write_bytes(finder)
    (packages / "knob.pth").write_text("import __editable___knob_finder as f; f.install()\n")
    shop.write("bench/run.py", f"import {package} as knob\nprint('score:', knob.LEVEL)\n")
    target = f"{package.replace('.', '/')}/__init__.py"
    improve(shop, target, PYTHON, evaluate=f"{tmp_path}/env/bin/python bench/run.py")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("first", "build"), [("", None), ("uv sync", None), ("uv sync",) * 2])
def test_uv(shop, sandbox, backend, first, build):
    require("uv")
    sandbox(backend)
    shell(shop, "uv init --lib --name knob --vcs none --no-pin-python")
    shop.write("bench.py", "import knob\nprint('score:', knob.LEVEL)\n")
    improve(
        shop, "src/knob/__init__.py", PYTHON, first=first, build=build, evaluate="uv run bench.py"
    )


@pytest.mark.parametrize("backend", ["landlock", "none"])
def test_an_install_that_cannot_be_redirected_stops_the_run(shop, sandbox, backend):
    sandbox(backend)
    (environment(shop.root / ".venv") / "knob.pth").write_text(f"{shop.root}/src\n")
    shop.write("bench.py", "import knob\nprint('score:', knob.LEVEL)\n")
    with pytest.raises(SiaError) as stop:
        improve(shop, "src/knob.py", PYTHON, evaluate=".venv/bin/python -I bench.py")
    assert "--workspace project" in stop.value.hint
    assert shop.server.requests == []


def cargo_project(shop):
    require("cargo", "cc")
    shop.write("Cargo.toml", '[package]\nname = "knob"\nversion = "0.1.0"\nedition = "2021"\n')
    shop.write("src/main.rs", 'fn main() { println!("score: {}", knob::LEVEL); }\n')
    return shop, "src/lib.rs", "pub const LEVEL: i32 = @;\n"


@pytest.mark.parametrize("backend", BACKENDS)
def test_cargo(shop, sandbox, backend):
    sandbox(backend)
    improve(*cargo_project(shop), first="cargo build", evaluate="cargo run -q")


def npm_project(shop):
    require("npm")
    top = {"name": "top", "workspaces": ["packages/*"], "scripts": {"bench": "node bench.js"}}
    shop.write("package.json", json.dumps(top))
    shop.write("packages/knob/package.json", '{"name": "knob", "version": "1.0.0"}')
    shop.write("bench.js", "console.log('score: ' + require('knob'))\n")
    return shop, "packages/knob/index.js", "module.exports = @\n"


@pytest.mark.parametrize("backend", BACKENDS)
def test_npm_workspaces_beside_a_large_package(shop, sandbox, monkeypatch, backend):
    sandbox(backend)
    monkeypatch.setattr(sharing, "SHARED_BYTES", 10_000)
    monkeypatch.setattr(sharing, "UNGUARDED_BYTES", 10_000)
    project = npm_project(shop)
    shell(shop, "npm install --no-audit")
    shop.write("node_modules/large/index.js", "module.exports = require('knob')" + " " * 10_000)
    shop.write("bench.js", "console.log('score: ' + require('large'))\n")
    improve(*project, evaluate="npm run -s bench")


def make_project(shop):
    require("make", "cc")
    shop.write("main.c", MAIN)
    shop.write("Makefile", "bench: main.o level.o\n\tcc -o $@ $^\n")
    return shop, "level.c", C


@pytest.mark.parametrize("backend", BACKENDS)
def test_make(shop, sandbox, backend):
    sandbox(backend)
    improve(*make_project(shop), first="make", build="make", evaluate="./bench")


def cmake_project(shop):
    require("cmake", "make", "cc")
    shop.write("main.c", MAIN)
    shop.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.10)\nproject(knob C)\nadd_library(level SHARED level.c)\n"
        "add_executable(bench main.c)\ntarget_link_libraries(bench level)\n",
    )
    return shop, "level.c", C


@pytest.mark.parametrize("backend", BACKENDS)
def test_cmake_with_a_build_folder_that_names_the_project(shop, sandbox, backend):
    sandbox(backend)
    first = "cmake -B build && cmake --build build"
    improve(*cmake_project(shop), first=first, evaluate="cd build && cmake .. && make && ./bench")
