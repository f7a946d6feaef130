"""Have MLE-bench grade GEN/submission.csv, into GEN/results.json: evaluate.py --gen-dir GEN"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

GRADE = """
import json, sys
from pathlib import Path
from mlebench.grade import grade_csv
from mlebench.registry import registry

source, submission, results = map(Path, sys.argv[1:])
competition = registry.set_data_dir(source.parent).get_competition(source.name)
report = grade_csv(submission, competition)
results.write_text(json.dumps({
    "score": None if report.score is None else float(report.score),
    "grader": competition.grader.name,
    "lower_is_better": bool(report.is_lower_better),
}))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gen-dir", type=Path, required=True)
    folder = parser.parse_args().gen_dir.resolve()
    scoring = json.loads(Path(__file__).with_name("scoring.json").read_bytes())
    files = (scoring["competition"], folder / "submission.csv", folder / "results.json")
    # Not in the agent's folder, where Python would import what the agent left.
    with tempfile.TemporaryDirectory() as empty:
        if subprocess.run([scoring["python"], "-c", GRADE, *files], cwd=empty).returncode:
            sys.exit(1)
    score = json.loads((folder / "results.json").read_bytes())["score"]
    if score is None:
        sys.exit("MLE-bench found no valid submission.csv.")
    print(f"score: {score}")


if __name__ == "__main__":
    main()
