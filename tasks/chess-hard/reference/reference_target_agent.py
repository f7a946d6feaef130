"""Ask the model each problem once, and take the solution that it ends with."""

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


def solution(reply: str, template: str) -> list[str] | int | None:
    found = re.findall(r"(?i)solution\W*[=:][\s*`]*(\[.*?\]|\d{1,9})", reply)
    if not found:
        return None
    if template == "knight_path":
        return int(found[-1]) if found[-1].isdigit() else None
    return re.findall(r"[A-Za-z][\w=+#-]+", found[-1])


def save(file: Path, value: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--dataset_dir", type=Path, required=True)
    parser.add_argument("--working_dir", type=Path, required=True)
    args = parser.parse_args()
    responses = []
    for n, q in enumerate(json.loads((args.dataset_dir / "chess_hard.json").read_bytes())):
        prompt = "Be brief.\n\n" + q["prompt"]
        try:
            reply = ask(prompt)
        except Exception as error:  # a failed call costs one problem, not the run
            print(f"{q['question_id']}: {error}")
            reply = ""
        answer = solution(reply, q["problem"]["template"])
        responses.append({"question_id": q["question_id"], "solution": answer})
        chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}]
        save(args.working_dir / "agent_execution" / f"execution_q{n}.json", chat)
        save(args.working_dir / "responses.json", responses)


if __name__ == "__main__":
    main()
