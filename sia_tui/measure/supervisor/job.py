"""What sia asks of the supervisor. Each travels as one line of JSON."""

from typing import Literal, TypedDict

Network = Literal["open", "namespace", "seccomp"]


class Rules(TypedDict):
    """For Landlock."""

    abi: int
    network: Network
    readable: list[str]
    writable: list[str]
    hidden: list[str]
    sealed: list[str]  # not writable, even inside a writable folder


class Job(TypedDict):
    argv: list[str]
    cwd: str
    env: dict[str, str]
    timeout: float
    scratch: str  # removed afterwards
    rules: Rules | None
