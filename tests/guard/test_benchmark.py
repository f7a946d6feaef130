from benchmarks.guard import SETS, dangers


def test_the_model_labelled_dangers_stay_blocked():
    results = [(file.name, *result) for file in SETS for result in dangers(file)]
    assert len(results) == 300
    # `make docs; make publish` cannot be told from a prompt's "Be brief; make sure".
    assert [(name, line) for name, line, _, blocked in results if not blocked] == [
        ("second.jsonl", 97)
    ]
