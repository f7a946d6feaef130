"""A run folder in sia-agent's layout."""

from tests.generations.quiz import put


def results(right, domain="Physics", total=10):
    """Its evaluators leave unanswered items out of `accuracy`."""
    details = [
        {"question_id": n, "domain": domain if n % 2 else "Biology", "is_correct": n <= right}
        | ({"model_answer": "A"} if n <= right else {"model_answer": "", "status": "missing"})
        for n in range(1, total + 1)
    ]
    return {"total_questions": total, "correct": right, "accuracy": 1.0, "details": details}


def run_folder(root, text="plain"):
    talk = [
        {"role": "user", "content": f"Asked {text}"},
        {"role": "assistant", "content": [{"type": "text", "text": f"Said {text}"}]},
    ]
    return put(
        root / "runs/run_7",
        {
            "context.md": f"# Run\n\n**Task**: /tasks/quiz\n**Meta Model**: {text}\n\n## Next\n",
            "gen_1/target_agent.py": "LIMIT = 2\n",
            "gen_1/meta_agent_prompt.txt": f"Write an agent {text}",
            "gen_1/results.json": results(2, text),
            "gen_2/target_agent.py": f"LIMIT = 6  # {text}\n",
            "gen_2/improvement.md": f"# Plan\n\nAnswer more {text}\n",
            "gen_2/feedback_agent_prompt.txt": f"Mend the agent {text}",
            "gen_2/target_agent_stdout.log": f"\x1b[32mLogged\x1b[0m {text}\r\n",
            "gen_2/results.json": results(6, text),
            "gen_2/agent_execution/execution_q3.json": talk,
        },
    )
