import pytest

from sia_tui.config.schema import GuardSettings
from sia_tui.config.scope import Scope
from sia_tui.core.change import Change
from sia_tui.core.experiment import Level
from sia_tui.core.secrets import Secrets
from sia_tui.guard import Guard


@pytest.fixture
def guard(tmp_path):
    def build(targets=(".",), protected=("sia.yaml",), environ=None, **settings):
        scope = Scope(tmp_path, targets, protected)
        return Guard(scope, GuardSettings(**settings), Secrets(environ or {}))

    return build


@pytest.fixture
def findings(guard):
    """The level of each finding in one change, by name."""

    def judge(after, path="a.txt", before=None, **options):
        verdicts = guard(**options).judge([Change(path, before, after)])
        return {v.finding: v.level for v in verdicts if v.level is not Level.PASS}

    return judge
