"""The JSON messages between sia and the supervisor: a Job, then an Ending or an error text."""

from typing import Literal, NamedTuple, TypedDict

Network = Literal["open", "namespace", "seccomp"]
GATE = 60  # a file descriptor that reaches EOF when the command may start


class Rules(TypedDict):
    """For Landlock."""

    abi: int
    network: Network
    connect: bool  # False: seccomp refuses every connection, to a Unix socket too
    gateway: tuple[int, str] | None  # its port and its Unix socket, if seccomp is to let it in
    readable: list[str]
    writable: list[str]
    hidden: list[str]
    sealed: list[str]  # not writable, even inside a writable folder
    sockets: list[str]  # where Unix sockets can be reached, if the kernel can tell them apart


class Job(TypedDict):
    argv: list[str]
    cwd: str
    env: dict[str, str]
    timeout: float
    memory_mb: int | None
    scratch: str  # a folder that is made for it, and removed afterwards
    rules: Rules | None
    waits: bool  # the program reads GATE to its end by itself, as bubblewrap does


class Ending(NamedTuple):
    exit_code: int | None  # as a shell would give it; None at the deadline
    seconds: float
    out_of_memory: bool
