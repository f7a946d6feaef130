import json
import os
import random
import runpy
import shutil
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise, permutations, product
from pathlib import Path

import chess
import pytest

from sia_tui.core.bundled import bundled
from sia_tui.generations.scaffold import STARTER
from sia_tui.generations.task import find_task

SCRIPTS = Path(__file__).parents[2] / "scripts"


def load(file):
    return json.loads(file.read_bytes())


class Task:
    """A copy of a task. Each subclass knows its task's files and forms."""

    def __init__(self, folder):
        self.folder = shutil.copytree(self.source, folder / "task")
        self.gen = folder / "gen"
        (self.gen / self.submission).parent.mkdir(parents=True)
        self.public = self.folder / "data" / "public"
        self.questions = load(self.public / self.listing)

    def cut(self, count):
        (self.public / self.listing).write_text(json.dumps(self.questions[:count]))

    def run(self, *arguments, **env):
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)

    def evaluate(self):
        return self.run(self.public / "evaluate.py", "--gen-dir", self.gen)

    def results(self):
        done = self.evaluate()
        assert done.returncode == 0, done.stderr
        return load(self.gen / "results.json")

    def score(self, pairs):
        (self.gen / self.submission).write_text(json.dumps(self.form(pairs)))
        return self.results()


class Gpqa(Task):
    source = bundled("tasks") / "gpqa"
    listing, submission = "diamond_questions.json", "results/submission.json"

    def answers(self):
        records = load(self.folder / "data" / "private" / self.listing)
        return [(record["id"], record["correct_answer_letter"]) for record in records]

    def form(self, pairs):
        return {"details": [{"question_id": id, "model_answer": given} for id, given in pairs]}

    def reply(self, answer):
        return f"A first look says E.\n\n**Answer:** {answer}"


class Chess(Task):
    source = bundled("tasks") / "chess-hard"
    listing, submission = "chess_hard.json", "responses.json"

    def answers(self):
        return list(load(self.folder / "data" / "private" / "answers.json").items())

    def form(self, pairs):
        return [{"question_id": id, "solution": given} for id, given in pairs]

    def reply(self, answer):
        return f"Not solution = 1, but\nsolution = {json.dumps(answer)}"


class Starter(Task):
    source, listing, submission = STARTER, "questions.json", "submission.json"
    answers = Chess.answers
    form = staticmethod(dict)

    def reply(self, answer):
        return f"Let me see.\n{answer}\n"


@pytest.fixture(params=[Gpqa, Chess, Starter])
def task(request, tmp_path):
    return request.param(tmp_path)


@pytest.fixture
def model():
    """Whole replies, not streams, in either API. A reply of None is a failure."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append((self.path, body))
            text = server.replies.pop(0)
            reply = {"choices": [{"message": {"content": text}}]}
            if self.path == "/v1/messages":
                reply = {"content": [{"type": "thinking"}, {"type": "text", "text": text}]}
            self.send_response(500 if text is None else 200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_sia_and_the_evaluator_count_the_same_items_of_a_slice(task):
    task.cut(4)
    found, results = find_task(None, task.folder), task.score(task.answers())
    assert found.total == results["total"] == 4
    assert list(found.ids) == [str(item["question_id"]) for item in results["details"]]


def test_the_private_answers_score_full_marks(task):
    results = task.score(task.answers())
    assert results["accuracy"] == 1
    assert results["correct"] == results["attempted"] == results["total"] == len(task.questions)
    assert {"question_id", "is_correct", "model_answer", "expected", "domain"} == set(
        results["details"][0]
    )


def test_one_right_answer_counts_once_and_against_every_item(task):
    first, second, *_ = task.answers()
    results = task.score([first, first, (second[0], None), ("no such id", first[1])])
    assert (results["correct"], results["attempted"]) == (1, 1)
    assert results["accuracy"] == 1 / len(task.questions)


def test_a_malformed_answer_is_wrong(task):
    junk = ["ABCD", "", ["A"], {"A": 1}, True, [1, 2, 3], ["--", "--", "--"], "9" * 5000, 1.5]
    results = task.score([(id, junk[n % len(junk)]) for n, (id, _) in enumerate(task.answers())])
    assert (results["correct"], results["total"]) == (0, len(task.questions))


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "wrote no"), (b"[\xff", "as JSON"), (b"7", "must hold")]
)
def test_a_broken_submission_gets_a_message_and_no_score(task, content, cause):
    if content:
        (task.gen / task.submission).write_bytes(content)
    done = task.evaluate()
    assert done.returncode == 1
    assert cause in done.stderr and task.submission in done.stderr
    assert "Traceback" not in done.stderr
    assert not (task.gen / "results.json").exists()


@pytest.mark.parametrize(
    ("provider", "name", "path", "cap"),
    [
        ("anthropic", "claude", "/v1/messages", "max_tokens"),
        ("openai", "gpt-5", "/v1/chat/completions", "max_completion_tokens"),
        ("ollama", "qwen", "/v1/chat/completions", "max_tokens"),
    ],
)
def test_the_reference_agent_answers_a_slice_and_survives_a_failed_call(
    task, model, provider, name, path, cap
):
    task.cut(3)
    model.replies = [None, *(task.reply(answer) for _, answer in task.answers()[1:3])]
    url = f"http://127.0.0.1:{model.server_port}"
    done = task.run(
        task.folder / "reference" / "reference_target_agent.py",
        *("--dataset_dir", task.public, "--working_dir", task.gen),
        **{"SIA_PROVIDER": provider, "SIA_MODEL": name, "ANTHROPIC_API_KEY": "made-up"},
        **{"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1"},
    )
    assert done.returncode == 0, done.stderr
    assert [item["is_correct"] for item in task.results()["details"]] == [False, True, True]
    calls = [
        (where, body["model"], len(body["messages"]), body[cap]) for where, body in model.calls
    ]
    assert calls == [(path, name, 1, 1024)] * 3
    assert len(list(task.gen.glob("agent_execution/execution_q[012].json"))) == 3


def test_every_chess_answer_is_legal_and_in_its_standard_spelling(tmp_path):
    task = Chess(tmp_path)
    answers = dict(task.answers())
    positions = [q for q in task.questions if q["problem"]["template"] == "best_3_moves"]
    assert (len(positions), len(answers)) == (25, 50)
    for question in positions:
        board, line = chess.Board(question["problem"]["fen"]), answers[question["question_id"]]
        assert board.is_valid() and board.fen() in question["prompt"]
        assert len(line) == 3
        assert [board.san_and_push(board.parse_san(move)) for move in line] == line


def test_chess_moves_may_be_spelled_otherwise_but_not_reordered(tmp_path):
    task = Chess(tmp_path)
    (id, line), (knight, moves), *_ = task.answers()
    board = chess.Board(task.questions[0]["problem"]["fen"])
    coordinates = [board.push_san(move).uci() for move in line]
    assert task.score([(id, coordinates), (knight, str(moves))])["correct"] == 2
    results = task.score([(id, line[1:] + line[:1]), (knight, moves + 1)])
    assert (results["correct"], results["attempted"]) == (0, 2)


@pytest.fixture(scope="module")
def knight():
    pytest.importorskip("scipy")
    return runpy.run_path(str(SCRIPTS / "knight_path.py"))


def test_knight_distances_respect_the_corner(knight):
    moves = knight["distances"]((0, 0), 8)
    assert [moves[square] for square in [(1, 2), (0, 1), (1, 1), (7, 7)]] == [1, 3, 4, 6]


@pytest.mark.parametrize("targets", range(1, 8))
def test_the_knight_path_solver_equals_brute_force(knight, targets):
    rng = random.Random(targets)
    for size in (5, 8, 12, 20):
        start, *rest = squares = rng.sample(list(product(range(size), repeat=2)), targets + 1)
        moves = {square: knight["distances"](square, size) for square in squares}
        routes = (pairwise((start, *order)) for order in permutations(rest))
        fewest = min(sum(moves[a][b] for a, b in route) for route in routes)
        assert knight["fewest_moves"](start, rest, size) == fewest


def test_the_science_questions_are_what_their_generator_makes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS / "science_questions")
    made = runpy.run_path(str(SCRIPTS / "science_questions" / "__main__.py"))["questions"]()
    task = Gpqa(tmp_path)
    assert len({question.text for question in made}) == 66
    for question, public, (_, letter) in zip(made, task.questions, task.answers(), strict=True):
        assert set(public) == {"id", "domain", "subdomain", "Question", "options"}
        assert (public["Question"], public["options"]) == (question.text, question.options())
        assert public["options"][letter] == question.right


def test_guessing_by_letter_or_by_size_earns_little(tmp_path):
    task = Gpqa(tmp_path)
    letters = [letter for _, letter in task.answers()]
    sizes = Counter()
    for question, letter in zip(task.questions, letters, strict=True):
        values = {key: float(text.split()[0]) for key, text in question["options"].items()}
        assert len(set(values.values())) == 4
        sizes[sorted(values, key=values.get).index(letter)] += 1
    assert max(*Counter(letters).values(), *sizes.values()) < len(letters) / 3
