import pytest

from sia_tui.config.schema import SandboxSettings
from sia_tui.evaluate.printed import MAX_NAMES, printed_metrics
from sia_tui.evaluate.suggest import suggest_metrics
from sia_tui.sandbox import sandbox_hint

NOISE = """\
2026-01-02T12:30:01 INFO listening on localhost:8080 pid=41 at http://host/a?page=2
started: 2026-01-02
time: 12:30:01
version: 1.2.3
train.py:12: UserWarning: 3 workers
Traceback (most recent call last):
  File "train.py", line 3, in <module>
    fit(depth=4)
ValueError: 5
    limit = 7
"""


def test_every_printed_form_is_found_with_its_last_value():
    text = 'loss: 3\nloss: 2\nMETRIC peak_mb=512\nrate = 1e-3\n{"acc":0.5, "n": -3}\n'
    assert printed_metrics(text) == {"loss": 2, "peak_mb": 512, "rate": 1e-3, "acc": 0.5, "n": -3}


def test_timestamps_addresses_and_tracebacks_are_not_metrics():
    assert printed_metrics(NOISE) == {}


def test_a_name_that_ends_on_nan_has_no_value():
    assert printed_metrics("loss: 1\nloss: nan\n") == {}


def test_of_too_many_names_the_latest_are_kept():
    found = printed_metrics("".join(f"name{i}: 1\n" for i in range(500)))
    assert len(found) == MAX_NAMES
    assert "name499" in found


@pytest.mark.parametrize(
    ("log", "best"),
    [
        ("accuracy: 0.91\nloss: 0.3\nepoch: 5\n", ("accuracy", 0.91)),
        ("==== 12 passed in 0.5s ====\n", (r"([\d.]+) passed", 12)),
        ("ok. 7 passed; 0 failed\nok. 0 passed; 0 failed\n", (r"([1-9]\d*) passed", 7)),
        ("Took 1.5 s\n", (r"Took\s+([\d.]+)", 1.5)),
        ("-0.25\n", (r"^([\d.]+)$", -0.25)),
    ],
)
def test_the_likeliest_metric_is_suggested_first(log, best):
    assert suggest_metrics(log)[0] == best


def test_output_without_numbers_suggests_nothing():
    assert suggest_metrics("all done\n") == []


@pytest.mark.parametrize(
    ("log", "setting"),
    [
        ("socket.gaierror: [Errno -3] Temporary failure in name resolution", "--allow-network"),
        ("KeyError: 'HF_TOKEN'", "--env HF_TOKEN"),
        ("OSError: [Errno 30] Read-only file system: '/data/out'", "/data/out, add it"),
        ("/bin/sh: 1: cannot create /data/out: Permission denied", "sandbox.writable"),
        ("OSError: [Errno 30] Read-only file system: 'train.py'", "Protected"),
        ("failed to write a.rmeta: Invalid cross-device link (os error 18)", "bubblewrap"),
    ],
)
def test_a_failure_for_want_of_access_names_the_setting(log, setting):
    assert setting in sandbox_hint(log)


@pytest.mark.parametrize(
    "log", ["KeyError: 'score'", "/bin/sh: 1: ./run.sh: Permission denied", "FileNotFoundError"]
)
def test_other_failures_get_no_hint(log):
    assert sandbox_hint(log) == ""


@pytest.mark.parametrize(
    ("log", "settings"),
    [
        ("Connection refused", {"network": True}),
        ("KeyError: 'HF_TOKEN'", {"env": ["HF_TOKEN"]}),
        ("Protocol not available", {"unix_sockets": True}),
        ("/data/out: Permission denied", {"backend": "none"}),
    ],
)
def test_what_is_allowed_already_is_not_advised(log, settings):
    assert sandbox_hint(log)
    assert sandbox_hint(log, SandboxSettings(**settings)) == ""
