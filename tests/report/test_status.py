from tests.report.journals import writing


def test_the_resume_that_is_offered_after_a_limit_raises_it(shop):
    with writing(shop.root) as session:
        session.search(8)
        session.end()
    assert "sia resume --session abc123 --max-iterations 14" in shop.sia("status").out
