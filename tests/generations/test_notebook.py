from tests.generations.test_evolution import source, task  # noqa: F401
from tests.workshop import whole


def test_the_feedback_agent_reads_what_the_meta_agent_wrote(shop):
    shop.configure(max_gen=2)
    first, second = (whole("target_agent.py", source(solved)) for solved in (20, 30))
    shop.run(f"{first}NOTEBOOK idea: try three", second, iterations=9)
    assert "N1 idea: try three" in shop.server.prompts[1]
