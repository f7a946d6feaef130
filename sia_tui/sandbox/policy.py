"""What a command may read, write and reach, whichever back end enforces it."""

import os
import pwd
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.endpoint import GatewayEndpoint
from sia_tui.core.errors import ConfigError

# Both relative to the home folder.
CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".vault-token"),
    *(".netrc", ".git-credentials", ".pgpass", ".npmrc", ".pypirc", ".env", ".kaggle"),
    *(".config/gcloud", ".config/gh", ".config/git/credentials", ".config/rclone", ".ray"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".local/share/keyrings"),
    *(".cache/huggingface/token", ".cache/huggingface/stored_tokens"),
    *(".claude", ".claude.json", ".codex", ".mozilla", ".config/google-chrome"),
    *(".bash_history", ".zsh_history", "Library/Keychains", "Library/Cookies"),
    *("Library/Application Support/Google/Chrome", "Library/Application Support/Firefox"),
)
# Commands in a copy may write only these caches, whose tools key them by content. A tool cannot
# make its folder from inside the sandbox, so sia makes the first, if that program is there.
_CACHES = {
    "uv": ("{cache}/uv",),
    "pip": ("{cache}/pip",),
    "python3": ("{cache}/huggingface",),
    "npm": (".npm",),
    "cargo": (".cargo/registry", ".cargo/git"),
    "go": ("{cache}/go-build", "go/pkg"),
    "mvn": (".m2/repository",),
    "ccache": ("{cache}/ccache", ".ccache"),
    "nvidia-smi": (".triton", ".nv"),
}
_CACHE_VARIABLES = (
    *("UV_CACHE_DIR", "PIP_CACHE_DIR", "GOCACHE", "CCACHE_DIR", "TRITON_CACHE_DIR", "HF_HOME"),
)
_OTHER_CACHE_VARIABLES = ("XDG_CACHE_HOME", "CARGO_TARGET_DIR")
_TOOL_VARIABLES = (
    *("HOME", "PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "CARGO_HOME", "RUSTUP_HOME"),
)
PROFILER = Path(__file__).with_name("profiler.py")
_GPUS = ("nvidia*", "dri", "kfd", "dxg", "accel*")
# bubblewrap rereads the mount table for each mount: 100 of them cost 60 ms, and 500 a second.
MAX_READ_ONLY = 64


@dataclass(frozen=True)
class SandboxView:
    """One command's view. Of `root`, `hidden` and `readable`, the deepest rule wins."""

    root: Path
    read_only: tuple[Path, ...] = ()  # absolute files or folders, which need not exist
    hidden: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()  # and not writable; even under /tmp or in a hidden folder
    env: Mapping[str, str] = field(default_factory=dict)
    endpoint: GatewayEndpoint | None = None
    temp: Path | None = None  # a temp folder that outlasts the command, in place of a new one
    original: Path | None = None  # `root` is a copy of this project, which is out of reach
    # Places in a copy that stand for something else, to be read and not written. Where the sandbox
    # relocates, each is mounted over; elsewhere, it must link to its source.
    shared: Mapping[Path, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Policy:
    """Everything is readable and nothing is writable, except as named here."""

    network: bool
    writable: frozenset[Path]
    other_caches: frozenset[Path]  # those of `writable` that a copy may not write
    sockets: frozenset[Path]  # where the host's can be reached; not caches, where daemons listen
    hidden: frozenset[Path]
    python: frozenset[Path]  # readable even inside a hidden folder
    tools: frozenset[Path]  # as spelled, to be shown if they lie where the host's files are not
    gpus: frozenset[Path]

    @classmethod
    def of(cls, settings: SandboxSettings, root: Path, env: Mapping[str, str]) -> "Policy":
        home = Path.home()
        folders = [cache_folder(), home / ".cache", home / "Library/Caches"]
        caches = list(_paths_in(env, _CACHE_VARIABLES))
        for program, names in _CACHES.items():
            own = [home / name.format(cache=folder) for name in names for folder in folders]
            if shutil.which(program):
                with suppress(OSError):
                    own[0].mkdir(parents=True, exist_ok=True)
            caches += own
        others = real([*folders, *_paths_in(env, _OTHER_CACHE_VARIABLES)])
        writable = [_made(_named(root, path, "writable")) for path in settings.writable]
        hidden = [folder / name for folder in _homes() for name in CREDENTIALS]
        hidden += [_named(root, path, "hidden") for path in settings.hidden]
        hidden += [_named(root, path, "agent_login") for path in settings.login_folders]
        python = {Path(sys.prefix), Path(sys.base_prefix)}
        tools = {*python, PROFILER, *map(Path, sys.path), *_paths_in(env, _TOOL_VARIABLES)}
        tools |= environments_of(tools)
        tools |= set(_links_to(Path(sys.executable)))
        return cls(
            settings.network,
            writable=frozenset(real(caches + writable) | others),
            other_caches=frozenset(others - real(writable)),
            sockets=frozenset(real(writable)),
            hidden=frozenset(hidden),
            python=frozenset(real(python)),
            tools=frozenset(path for path in tools if path.is_absolute()),
            gpus=frozenset(path for name in _GPUS for path in Path("/dev").glob(name)),
        )

    def for_copy(self, original: Path) -> "Policy":
        """Nothing of the project stays writable, nor any cache that could hold a result."""
        writable = self.writable - self.other_caches
        return replace(
            self,
            writable=frozenset(path for path in writable if not within(path, [original])),
            sockets=frozenset(path for path in self.sockets if not within(path, [original])),
        )


def environments_of(paths: Iterable[Path]) -> set[Path]:
    """The Python environments that these are, or are programs of, and what those were made from."""
    found = set()
    for folder in {folder for path in paths for folder in (path, *path.parents[:2])}:
        if any(os.access(folder / mark, os.F_OK) for mark in ("pyvenv.cfg", "conda-meta")):
            found.add(folder)
            if os.access(python := folder / "bin/python", os.F_OK):
                found |= {python.resolve().parent.parent, *_links_to(python)}
    return found


def cache_folder() -> Path:
    return next(_paths_in(os.environ, ["XDG_CACHE_HOME"]), Path.home() / ".cache")


def moved(path: Path, old: Path, new: Path) -> Path:
    return new / path.relative_to(old) if within(path, [old]) else path


def moved_variables(env: Mapping[str, str], old: Path, new: Path) -> dict[str, str]:
    """Search paths such as PYTHONPATH, leading into `new` wherever they led into `old`."""
    inside = re.compile(rf"(?<![^:])(?!{re.escape(str(new))}){re.escape(str(old))}(?![^:/])")
    names = {*_TOOL_VARIABLES, *_CACHE_VARIABLES, *_OTHER_CACHE_VARIABLES} & env.keys()
    return {name: inside.sub(lambda _: str(new), env[name]) for name in names}


def real(paths: Iterable[Path]) -> set[Path]:
    """Those that exist now, with links resolved."""
    return {path.resolve() for path in paths if os.access(path, os.F_OK)}


def within(path: Path, folders: Iterable[Path]) -> bool:
    # is_relative_to is ten times slower, which shows with hundreds of paths.
    inside = str(path) + "/"
    return any(name == "/" or inside.startswith(name + "/") for name in map(str, folders))


def protected(view: SandboxView, hidden: set[Path]) -> list[Path]:
    """Folders first, then files in the order given, for as many as we can afford."""
    covered = [path for path in hidden if not within(view.root, [path])]
    present = [path for path in dict.fromkeys(view.read_only) if os.access(path, os.F_OK)]
    kept: list[Path] = []
    for path in map(Path.resolve, sorted(present, key=os.path.isfile)):
        if len(kept) == MAX_READ_ONLY:
            break
        # A mount would show a path that lies beside the root in a hidden folder.
        if not within(path, [*(covered if within(path, [view.root]) else hidden), *kept]):
            kept.append(path)
    return kept


def repository(root: Path) -> Iterator[Path]:
    """The folders that git reads when it runs in `root`."""
    for top in chain([root], root.parents):
        if not os.access(git := Path(top, ".git"), os.F_OK):
            continue
        yield from (top, git)
        if git.is_file():  # in a linked worktree or a submodule
            with suppress(OSError, ValueError):
                linked = top / git.read_text().removeprefix("gitdir:").strip()
                yield linked.resolve()
                yield (linked / (linked / "commondir").read_text().strip()).resolve()
        return


def paths_named(command: str, root: Path) -> Iterator[Path]:
    """The full paths in a command, and those that lead out of `root`."""
    pattern = r"""(?<=["'])(?:\.\.)?/[^"'\n]+|(?<![\w./])(?:\.\.)?/[^\s"';|&<>():]+"""
    for match in re.finditer(pattern, command):
        yield Path(os.path.normpath(root / match[0].replace("\0", "")))


def _links_to(path: Path) -> Iterator[Path]:
    """Every link that is followed on the way to a file that exists."""
    for step in filter(Path.is_symlink, (*path.parents, path)):
        yield (link := step.parent.resolve() / step.name)
        yield from _links_to(link.parent / link.readlink())


def _homes() -> set[Path]:
    with suppress(KeyError):
        return {Path.home(), Path(pwd.getpwuid(os.getuid()).pw_dir)}
    return {Path.home()}


def _paths_in(env: Mapping[str, str], names: Iterable[str]) -> Iterator[Path]:
    for name in names:
        yield from (Path(part) for part in env.get(name, "").split(":") if part.startswith("/"))


def _named(root: Path, path: str, setting: str) -> Path:
    try:
        return (root / Path(path).expanduser()).resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise ConfigError(f"sandbox.{setting}: {path} is not a usable path: {error}") from error


def _made(path: Path) -> Path:
    try:
        if not path.exists():
            path.mkdir(parents=True)
    except OSError as error:
        message = f"sandbox.writable: {path} cannot be made: {error.strerror}."
        raise ConfigError(message, "Name a path that exists, or that you can create.") from error
    return path
