"""An outside agent as the Meta and the Feedback agent."""

from sia_tui.core.events import Voice
from tests.generations.test_evolution import source, task  # noqa: F401
from tests.propose.outside.test_command import agent, said


def test_it_writes_generations_and_reads_only_the_public_data(shop):
    def write(solved):
        look = f"grep -rsho 'q7.: 1007\\|Add up each' {shop.root} ../.. . | sort -u"
        return f"{look}\ncat > target_agent.py <<'END'\n{source(solved)}END\necho Solve {solved}."

    first = f"grep -c 'You may also read: {shop.root}/sums/data/public$'\n{write(20)}"
    llm = shop.settings["llm"]
    past = 'grep -h \'"metric"\' "$SIA_HISTORY"/*/*; grep -rci "holdout\\|unseen" "$SIA_HISTORY"'
    past += " | grep -v :0"
    agent(shop, first, f"{past}; echo 'X = 1' > helper.py\n{write(30)}", llm=llm, max_gen=2)
    shop.commit()
    run = shop.run(iterations=9)

    assert [(e.status, e.metric) for e in run.experiments] == [("baseline", 0.4), ("kept", 0.6)]
    assert said(run, Voice.REPLY) == (
        '1\nAdd up each\nSolve 20.\n "metric": 0.4,\nAdd up each\nSolve 30.\n'
    )
    assert shop.read("runs/run_1/gen_2/helper.py") == "X = 1\n"
    assert shop.read("runs/run_1/gen_2/improvement.md").strip() == "Solve 30."
