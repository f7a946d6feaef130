"""The GPUs that this process may use, and the variables that give a command one of them."""

import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

# Where several are set, each counts within the next.
_VARIABLES = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
_AMD = Path("/sys/class/kfd/kfd/topology/nodes")


@dataclass(frozen=True)
class Gpus:
    each: list[dict[str, str]]  # the variables that select it
    alike: bool  # all are of one model


def find_gpus() -> Gpus:
    models = _nvidia()
    if named := next((name for name in _VARIABLES if name in os.environ), None):
        listed = (part.strip() for part in os.environ[named].split(","))
        ids = takewhile(lambda part: part and not part.startswith(("-", "NoDev", "none")), listed)
        each = [{named: gpu} for gpu in dict.fromkeys(ids)]
    elif models:
        # nvidia-smi counts in this order, and CUDA by default in another.
        each = [{"CUDA_VISIBLE_DEVICES": gpu, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"} for gpu in models]
    else:
        each = [{"ROCR_VISIBLE_DEVICES": str(gpu)} for gpu in range(_count_amd())]
    return Gpus(each, alike=len(set(models.values())) < 2)


def _nvidia() -> dict[str, str]:
    """The model of each, by its index."""
    query = ["nvidia-smi", "--query-gpu=index,name", "--format=csv,noheader"]
    try:
        done = subprocess.run(
            query, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return {}
    rows = (line.partition(",") for line in done.stdout.decode(errors="replace").splitlines())
    return {index: name.strip() for index, _, name in rows if index.isdecimal()}


def _count_amd() -> int:
    with suppress(OSError):
        return sum(node.read_text().strip() != "0" for node in _AMD.glob("*/gpu_id"))
    return 0
