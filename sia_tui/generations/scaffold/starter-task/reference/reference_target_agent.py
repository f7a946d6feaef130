"""Ask the model each question once, and take the last line of its reply."""

import argparse
import json
import os
import re
from pathlib import Path
from urllib.request import Request, urlopen


def ask(prompt: str) -> str:
    body = {"model": os.environ["SIA_MODEL"], "max_tokens": 1024}
    body["messages"] = [{"role": "user", "content": prompt}]
    headers = {"Content-Type": "application/json"}
    if os.environ["SIA_PROVIDER"] == "anthropic":
        url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
        headers["x-api-key"] = os.environ["ANTHROPIC_API_KEY"]
        headers["anthropic-version"] = "2023-06-01"
    else:
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        headers["Authorization"] = "Bearer " + os.environ.get("OPENAI_API_KEY", "none")
    if re.match(r"gpt-\d|o\d", os.environ["SIA_MODEL"]):  # OpenAI's own models want this name
        body["max_completion_tokens"] = body.pop("max_tokens")
    with urlopen(Request(url, json.dumps(body).encode(), headers), timeout=600) as response:
        reply = json.load(response)
    if "choices" in reply:
        return reply["choices"][0]["message"]["content"] or ""
    return "".join(block.get("text", "") for block in reply["content"])


def save(file: Path, value: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--dataset_dir", type=Path, required=True)
    parser.add_argument("--working_dir", type=Path, required=True)
    args = parser.parse_args()
    answers = {}
    for n, q in enumerate(json.loads((args.dataset_dir / "questions.json").read_bytes())):
        prompt = q["question"] + "\n\nPut the answer alone on the last line."
        try:
            reply = ask(prompt)
        except Exception as error:  # a failed call costs one question, not the run
            print(f"question {q['id']}: {error}")
            reply = ""
        answers[q["id"]] = reply.strip().rpartition("\n")[2]
        chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}]
        save(args.working_dir / "agent_execution" / f"execution_q{n}.json", chat)
        save(args.working_dir / "submission.json", answers)


if __name__ == "__main__":
    main()
