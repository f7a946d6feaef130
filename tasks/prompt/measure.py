"""Ask the model about each case, with prompt.txt as the system prompt, through sia's gateway."""

import csv
import json
import os
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

ROOM = 1024  # tokens: a hosted model may think before its one word


def post(url, body):
    data = json.dumps({"model": os.environ["SIA_MODEL"], **body}).encode()
    try:
        with urlopen(Request(url, data, {"Content-Type": "application/json"})) as response:
            return json.load(response)
    except HTTPError as error:  # a failed call is not a wrong answer, so there is no score
        sys.exit(f"The model call failed: {error.read().decode()}")


def ask(prompt, message):
    user = {"role": "user", "content": message}
    messages = [{"role": "system", "content": prompt}, user]
    if os.environ["SIA_PROVIDER"] == "anthropic":
        body = {"system": prompt, "messages": [user], "max_tokens": ROOM}
        reply = post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body)
        return "".join(block.get("text", "") for block in reply["content"])
    if os.environ["SIA_PROVIDER"] == "openai":
        body = {"messages": messages, "max_completion_tokens": ROOM}
        reply = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
        return reply["choices"][0]["message"]["content"] or ""
    options = {"num_predict": 6, "temperature": 0}
    body = {"messages": messages, "options": options, "stream": False, "think": False}
    return post(os.environ["OLLAMA_HOST"] + "/api/chat", body)["message"]["content"]


def main(path):
    if "SIA_MODEL" not in os.environ:
        sys.exit("This needs sia's gateway: run it with `sia run`.")
    prompt = Path("prompt.txt").read_text(encoding="utf-8")
    cases = list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))
    right = 0
    for case in cases:
        answer = ask(prompt, case["message"])
        if answer.strip(" \n.*`\"'").lower() == case["team"]:
            right += 1
        else:
            print(f"{case['message']!r} is for {case['team']}, but the reply was {answer[:80]!r}")
    print(f"success_rate: {right / len(cases):.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
