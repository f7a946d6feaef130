import random
from dataclasses import replace

import pytest

from sia_tui.account.account import Account
from sia_tui.core.events import Decided
from sia_tui.report.chart import Chart, RowScale
from sia_tui.report.plot import Plot
from sia_tui.report.svg import Drawing
from sia_tui.store.archive import Archive
from tests.tui.story import METRICS, experiments


def chart_of(history):
    return Chart(Account(Archive(Decided(replace(e, holdout=None)) for e in history)))


def drawn(metrics):
    plot = Plot(chart_of(experiments(metrics)), 60, 9)
    return plot, str(plot).split("\n")


def test_one_outlier_does_not_flatten_the_chart():
    plot, lines = drawn([10, 11, -1e9, 12, 10.5, 13])
    assert len({plot.cells[n][1] for n in (0, 1, 3, 5)}) == 4
    assert "↓" in lines[8]


def test_failures_have_a_row_of_their_own():
    _, lines = drawn(METRICS)
    assert [line.strip()[:4] for line in lines if "✗" in line] == ["fail"]
    assert lines[9].count("✗") == 2


def test_the_best_steps_up_at_a_keep_that_was_decided_late():
    start, kept, lost = experiments([1, 3, 0.5])
    late = [start, replace(lost, n=9, best=1), kept]
    in_order = [start, kept, replace(lost, n=9)]
    assert str(Plot(chart_of(late), 60, 9)) == str(Plot(chart_of(in_order), 60, 9))


def test_ticks_are_round():
    scale = RowScale.fit(203.7, 291.2, 10)
    assert [label for row in range(10) if (label := scale.label(row))] == [
        "200", "220", "240", "260", "280",
    ]  # fmt: skip


def test_a_hundredfold_range_gets_a_log_scale():
    scale = RowScale.fit(0.004, 3.1, 12)
    assert {"0.01", "0.1", "1"} <= {scale.label(row) for row in range(12)}


def test_a_scale_holds_its_range_and_has_a_tick():
    rng = random.Random(0)
    for _ in range(2000):
        low = rng.choice([0, 1, -1]) * 10 ** rng.uniform(-12, 12)
        high, rows = low + rng.choice([0, 10 ** rng.uniform(-12, 12)]), rng.randint(2, 40)
        scale = RowScale.fit(low, high, rows, rng.choice([None, True, False]))
        assert -0.51 < scale.row(low) <= scale.row(high) < rows - 0.49, (low, high, rows)
        assert any(map(scale.label, range(rows))), (low, high, rows)


@pytest.mark.parametrize(
    "metrics", [[0], [5, 5, 5], [-1e308, 1e308], [1e-320, 2e-320], [1.7e308], range(5000)]
)
def test_any_finite_values_fit_the_width(metrics):
    _, lines = drawn(metrics)
    assert len(lines) == 12
    assert max(map(len, lines)) == 60


@pytest.mark.parametrize(
    "values",
    [(5, 5), (0, 0), (-1e308, 1e308), (5e-324, 1e-320), (1e-3, 1e9), (1, 1 + 1e-12), (-2, -1)],
)
def test_a_page_holds_any_numbers(values):
    drawing = Drawing(chart_of(experiments(values)))
    first, second = sorted(drawing.dots, key=lambda dot: dot.x)
    assert 0 < second.y <= first.y < 100
    labels = [text for _, text in drawing.ticks()]
    assert len(set(labels)) == len(labels) > 0


@pytest.mark.parametrize("metrics", [METRICS, [1, 40, 2], [1, 60, 2], [10, 11, -1e9, 12, 10.5, 13]])
def test_the_screen_and_the_pages_choose_the_same_scale_and_outliers(metrics):
    chart = chart_of(experiments(metrics))
    plot, drawing = Plot(chart, 60, 16), Drawing(chart)
    assert plot.scale == drawing.scale
    off_the_screen = {n for n, cell in plot.cells.items() if plot.character(cell) in "↑↓"}
    assert off_the_screen == {dot.experiment.n for dot in drawing.dots if dot.kind == "beyond"}


def test_the_nearest_point_is_found():
    plot, lines = drawn(METRICS)
    assert plot.nearest(lines[9].index("✗"), 9) == 3


def test_of_the_points_in_one_cell_a_click_takes_the_one_that_shows():
    plot, lines = drawn([0, 1, *[-1] * 304, 0.999, 1.001, 0.999, *[-1] * 300])
    assert plot.cells[306] == plot.cells[307]
    [(y, line)] = [row for row in enumerate(lines) if "●" in row[1]]
    assert plot.nearest(line.rindex("●"), y) == 307


def test_a_chosen_log_scale_fills_the_height_with_short_labels():
    scale = RowScale.fit(2, 32, 9, log=True)
    assert [round(scale.row(value)) for value in (2, 8, 32)] == [0, 4, 8]
    assert [scale.label(row) for row in range(0, 9, 2)] == ["2", "4", "8", "16", "30"]
    assert not RowScale.fit(-1, 32, 9, log=True).log
