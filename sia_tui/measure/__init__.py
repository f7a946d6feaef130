"""Running a command in a sandbox, and reading a metric from it."""

from sia_tui.measure.backends import Enforcement
from sia_tui.measure.hints import sandbox_hint, suggest_metrics
from sia_tui.measure.metric import Metric
from sia_tui.measure.policy import Workspace
from sia_tui.measure.printed import times_printed
from sia_tui.measure.runner import Measurement, Runner

__all__ = [
    "Enforcement",
    "Measurement",
    "Metric",
    "Runner",
    "Workspace",
    "sandbox_hint",
    "suggest_metrics",
    "times_printed",
]
