"""The model for peers.py: OpenAI's chat API on loopback. Like a real one, it keeps connections."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PIECES = 8  # of a streamed reply
_USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
_HEAD = {"id": "c", "created": 0, "model": "scripted"}


@contextmanager
def model(answer: Callable[[str], str]) -> Iterator[str]:
    """Gives its URL. `answer` is from the last message to the reply."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text = answer(request["messages"][-1]["content"])
            kind, body = _streamed(text) if request.get("stream") else _whole(text)
            head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
            self.wfile.write((head + body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def _whole(text: str) -> tuple[str, str]:
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return "application/json", json.dumps(_HEAD | {"choices": [choice], "usage": _USAGE})


def _streamed(text: str) -> tuple[str, str]:
    size = len(text) // _PIECES + 1
    choices = [{"delta": {"content": text[at : at + size]}} for at in range(0, len(text), size)]
    choices.append({"delta": {}, "finish_reason": "stop"})
    events = [{"choices": [{"index": 0, **choice}]} for choice in choices]
    events.append({"choices": [], "usage": _USAGE})
    lines = [*(json.dumps(_HEAD | event) for event in events), "[DONE]"]
    return "text/event-stream", "".join(f"data: {line}\n\n" for line in lines)
