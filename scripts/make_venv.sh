#!/bin/sh
# Leaves a .venv with Python 3.11 or later, and pip. PYTHON names the interpreter to make it with.
set -eu

is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null; }

find_python() {
    for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do
        if is_recent "$name"; then echo "$name"; return; fi
    done
    uv python find --system '>=3.11' 2> /dev/null || true
}

if is_recent .venv/bin/python; then
    [ -x .venv/bin/pip ] && exit
    .venv/bin/python -m ensurepip --default-pip > /dev/null 2>&1 && exit
fi
python=${PYTHON:-$(find_python)}
if ! is_recent "$python"; then
    echo "sia needs Python 3.11 or later, and ${PYTHON:-python3} is older or missing." >&2
    echo "Install one: 'brew install python' on macOS, or 'uv python install' anywhere." >&2
    echo "If you have one that is not on PATH, name it: make PYTHON=/path/to/python3" >&2
    exit 1
fi
if [ -d .venv ]; then echo "Making .venv again: it lacks Python 3.11 or later, or pip." >&2; fi
"$python" -m venv --clear .venv
