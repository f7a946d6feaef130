from sia_tui.report.status import commands
from sia_tui.session.status import SessionStatus
from sia_tui.store.project import Project
from tests.report.journals import writing


def test_the_resume_that_is_offered_after_a_limit_raises_it(tmp_path):
    with writing(tmp_path) as session:
        session.search(8)
        session.end()
    offered = commands(SessionStatus.of(Project.at(tmp_path), None))
    assert "resume --session abc123 --max-iterations 14" in offered
