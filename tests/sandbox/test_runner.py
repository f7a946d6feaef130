import asyncio
import shutil
import tempfile
import tracemalloc
from pathlib import Path

import pytest

from sia_tui.core.errors import SiaError

KEY = "made-up-value-0123456789"


async def test_a_command_runs_in_the_project_with_no_input_and_both_streams_read(start, project):
    measure = await start()
    result = await measure("cat; pwd; printf 'score: \\033[32m2\\033[0m\\n' >&2; exit 3", "score")
    assert (result.exit_code, result.reading.value, result.reading.problem) == (3, 2, "")
    assert result.log == f"{project}\nscore: 2\n"


async def test_a_score_printed_before_a_hang_is_no_value(start):
    result = await (await start())("echo score: 9; sleep 60", "score", timeout=0.3)
    assert (result.exit_code, result.reading.value) == (None, None)
    assert "timed out" in result.reading.problem


async def test_a_pipeline_ends_quietly_when_its_reader_does(start):
    assert (await (await start())("yes | head -1")).log == "y\n"


async def test_seconds_is_a_metric_only_for_a_command_that_succeeds(start):
    measure = await start()
    assert (await measure("sleep 0.05", "@seconds")).reading.value >= 0.05
    assert "exited with 1" in (await measure("false", "@seconds")).reading.problem


async def test_a_result_file_counts_only_if_this_measurement_wrote_it(start):
    measure = await start()
    write = """echo '{"a": {"b": [1, 2], "c": 3, "d": 4}, "mb": 5}' > out.json"""
    for _ in range(3):
        assert (await measure(write, "out.json:a.b.-1")).reading.value == 2
    assert (await measure(write, "out.json:a.c")).reading.others == {"c": 3, "d": 4, "mb": 5}
    stale = await measure("true", "out.json:a.c")
    assert stale.reading.value is None
    assert "not written by this measurement" in stale.reading.problem


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("true", "did not write"),
        ("mkfifo out.json", "did not write"),
        ("echo '{' > out.json", "as JSON"),
        ("""echo '{"b": 1}' > out.json""", "keys there are b"),
        ("""echo '{"a": NaN}' > out.json""", "NaN"),
        ("""echo '{"a": true}' > out.json""", "true"),
    ],
)
async def test_a_bad_result_file_gives_the_cause(start, command, cause):
    result = await (await start())(command, "out.json:a")
    assert result.reading.value is None
    assert cause in result.reading.problem


async def test_a_metric_is_found_amid_a_flood_that_is_not_utf8(start):
    measure, shown = await start(), []
    flood = "head -c 100000000 /dev/zero; head -c 1000000 /dev/urandom; echo"
    tracemalloc.start()
    result = await measure(f"{flood}; echo score: 4; {flood}", "score", on_output=shown.append)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.reading.value == 4
    assert peak < 50_000_000
    assert max(map(len, shown)) < 4_100


async def test_output_is_shown_while_the_command_runs(start, project):
    measure = await start()
    waiting = "echo ready; until [ -e go ]; do sleep 0.01; done"
    result = await measure(waiting, on_output=lambda _: (project / "go").touch())
    assert result.exit_code == 0


async def test_a_secret_is_passed_only_by_name_and_then_masked(start, monkeypatch):
    monkeypatch.setenv("ONE_API_KEY", KEY)
    monkeypatch.setenv("TWO_API_KEY", KEY)
    measure, shown = await start(env=["TWO_API_KEY"]), []
    result = await measure(
        'echo "score $ONE_API_KEY:$TWO_API_KEY"', "score", on_output=shown.append
    )
    assert result.log.startswith("score :[secret")
    assert KEY not in repr((result, shown))


async def test_overlapping_measurements_do_not_end_each_other(start):
    measure = await start()
    slow, quick = await asyncio.gather(
        measure("sleep 0.2; echo x=1", "x"), measure("echo x=2", "x")
    )
    assert (slow.reading.value, quick.reading.value) == (1, 2)


async def test_measurements_leave_no_descriptor_or_temp_folder(start):
    measure = await start()
    temp = (await measure('mkdir -p "$TMPDIR/a/b"; chmod 0 "$TMPDIR/a"; echo "$TMPDIR"')).log
    held = len(list(Path("/dev/fd").iterdir()))
    await measure("true")
    assert len(list(Path("/dev/fd").iterdir())) <= held
    assert not Path(temp.strip()).exists()


async def test_a_missing_temp_folder_is_named_and_can_come_back(start, tmp_path, monkeypatch):
    temp = Path(tempfile.mkdtemp(dir="/tmp")).resolve()  # a long one would not be used
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    measure = await start()
    temp.rmdir()
    with pytest.raises(SiaError, match=f"could not be started.*{temp}") as raised:
        await measure("true")
    assert "temp folder" in raised.value.hint
    temp.mkdir()
    assert (await measure("true")).exit_code == 0
    shutil.rmtree(temp, ignore_errors=True)  # the supervisor may still be removing its folder

    monkeypatch.setattr(tempfile, "gettempdir", (tmp_path / "none").read_text)
    with pytest.raises(SiaError, match="could not be tested"):
        await start()


async def test_a_lost_supervisor_is_an_error_and_is_replaced(start):
    measure = await start()
    with pytest.raises(SiaError, match="supervises"):
        await measure("kill $PPID; sleep 60")
    assert (await measure("true")).exit_code == 0
