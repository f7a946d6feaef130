"""A loopback server that speaks the Anthropic, OpenAI and Ollama APIs, from a script.

with ScriptedServer() as server:
    server.script("a reply", Failure(429), Reply("half a rep", cut=True))
    ...  # base_url is server.url, with /v1 after it for OpenAI
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Reply:
    text: str
    thinking: str = ""
    cut: bool = False  # it ran into the output cap
    input_tokens: int | None = 100  # cached ones included; None sends no usage (OpenAI only)
    output_tokens: int = 20
    cached_tokens: int = 0
    refusal: str = ""  # the category that the model refuses under
    delay: float = 0.0  # seconds before the first byte
    tools: tuple = ()  # calls to make, each a name and its arguments: a dict, or text as it is
    finish: str = ""  # in place of the API's usual reason
    usage: dict | None = None  # in place of the counts above, as some vendor writes it


def calls(*tools, text="", **fields):
    """A reply that calls tools, each given as a name and its arguments."""
    return Reply(text, tools=tools, **fields)


@dataclass(frozen=True)
class Failure:
    status: int
    message: str = "scripted failure"
    type: str = "api_error"
    retry_after: float | None = None


@dataclass(frozen=True)
class Stall:
    """Sends `text`, then nothing until the server closes."""

    text: str = ""


@dataclass(frozen=True)
class Broken:
    """Sends `text`, then ends with no stop reason: in silence, or with an error event."""

    text: str = ""
    error: str = ""


@dataclass(frozen=True)
class Page:
    """What a proxy's login page looks like: a 200 with HTML."""


@dataclass(frozen=True)
class Raw:
    """A 200 with exactly this body."""

    body: str
    content_type: str = "text/event-stream"


@dataclass(frozen=True)
class Redirect:
    server: str  # the same path, at this address


class ScriptedServer:
    def __init__(self, tls=None):
        self._tls = tls  # an SSL context, to serve HTTPS
        # The step to use when the queue is empty, or a callable from the request's body to one.
        self.default = Failure(400, "the script has run out")
        self.requests = []  # the bodies of the chat calls
        self.headers = []  # and their headers, with names in lower case
        self.paths = []  # of every POST
        self.models = ["scripted"]
        self.context_tokens = 32768  # what Ollama's show tells
        self.capabilities = ["completion"]
        self.closed = threading.Event()
        self._steps = deque()
        self._lock = threading.Lock()

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.scripted = self
        if self._tls:
            self._http.socket = self._tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"http{'s' if self._tls else ''}://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closed.set()
        self._http.shutdown()
        self._http.server_close()

    def script(self, *steps):
        """Queue steps. A string is a plain reply, and a callable is given the request's body."""
        self._steps.extend(steps)

    @property
    def prompts(self):
        """The whole text of each chat call."""
        return [
            "\n\n".join(filter(None, (_text(turn.get("content") or "") for turn in _turns(body))))
            for body in self.requests
        ]

    def results(self, request=-1):
        """The results of tool calls that one chat call holds, oldest first."""
        found = []
        for message in _turns(self.requests[request]):
            if message["role"] == "tool":
                found.append(_text(message["content"]))
            elif isinstance(message.get("content"), list):
                parts = message["content"]
                found += [_text(part["content"]) for part in parts if part["type"] == "tool_result"]
        return found

    def take(self, body, headers):
        with self._lock:
            self.requests.append(body)
            self.headers.append({name.lower(): value for name, value in headers.items()})
            step = self._steps.popleft() if self._steps else self.default
        step = step(body) if callable(step) else step
        return Reply(step) if isinstance(step, str) else step


def _turns(body):
    """A request's messages in any API, from its system prompt on."""
    yield {"role": "system", "content": body.get("system") or body.get("instructions")}
    for item in body.get("messages") or body["input"]:
        if "output" in item:
            yield {"role": "tool", "content": item["output"]}
        elif "role" in item:
            yield item


def _text(content):
    if isinstance(content, str):
        return content
    return "".join(_text(part.get("text") or part.get("content") or "") for part in content)


def _arguments(given):
    return given if isinstance(given, str) else json.dumps(given)


def _pieces(text):
    size = max(16, len(text) // 8)
    return [text[start : start + size] for start in range(0, len(text), size)]


class _Anthropic:
    content_type = "text/event-stream"

    def frame(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"

    def error(self, type, message):
        return {"type": "error", "error": {"type": type, "message": message}}

    def start(self, reply):
        usage = {
            "input_tokens": (reply.input_tokens or 0) - reply.cached_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
        }
        usage = (reply.usage or usage) | {"output_tokens": 1}
        message = {"id": "m", "type": "message", "role": "assistant", "model": "scripted"}
        yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
        blocks = [("thinking", reply.thinking)] * bool(reply.thinking) + [("text", reply.text)]
        for index, (kind, text) in enumerate(blocks):
            block = {"type": kind, kind: ""}
            yield {"type": "content_block_start", "index": index, "content_block": block}
            for piece in _pieces(text):
                delta = {"type": f"{kind}_delta", kind: piece}
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            if kind == "thinking":
                delta = {"type": "signature_delta", "signature": f"signed: {text}"}
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        for index, block in enumerate(self.uses(reply), len(blocks)):
            empty = block | {"input": {}}
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            for piece in _pieces(_arguments(block["input"])):
                delta = {"type": "input_json_delta", "partial_json": piece}
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}

    def uses(self, reply):
        return [
            {"type": "tool_use", "id": f"call_{index}", "name": name, "input": arguments}
            for index, (name, arguments) in enumerate(reply.tools)
        ]

    def whole(self, reply):
        message, end = next(self.start(reply))["message"], next(self.end(reply))
        content = [{"type": "text", "text": reply.text}, *self.uses(reply)]
        usage = message["usage"] | end["usage"]
        return message | end["delta"] | {"content": content, "usage": usage}

    def end(self, reply):
        delta = {"stop_reason": reply.finish or ("tool_use" if reply.tools else "end_turn")}
        if reply.cut:
            delta = {"stop_reason": "max_tokens"}
        if reply.refusal:
            details = {"type": "refusal", "category": reply.refusal}
            delta = {"stop_reason": "refusal", "stop_details": details}
        usage = {"output_tokens": reply.output_tokens}
        yield {"type": "message_delta", "delta": delta, "usage": usage}
        yield {"type": "message_stop"}


class _OpenAI:
    content_type = "text/event-stream"

    def frame(self, event):
        return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"

    def error(self, type, message):
        return {"error": {"type": type, "code": type, "message": message}}

    def chunk(self, delta, finish=None):
        return {"id": "c", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    def start(self, reply):
        yield from (self.chunk({"reasoning_content": piece}) for piece in _pieces(reply.thinking))
        yield from (self.chunk({"content": piece}) for piece in _pieces(reply.text))
        for index, call in enumerate(self.calls(reply)):
            named = call | {"function": call["function"] | {"arguments": ""}}
            pieces = (
                {"function": {"arguments": p}} for p in _pieces(call["function"]["arguments"])
            )
            yield from (
                self.chunk({"tool_calls": [p | {"index": index}]}) for p in (named, *pieces)
            )

    def calls(self, reply):
        functions = ({"name": name, "arguments": _arguments(given)} for name, given in reply.tools)
        return [
            {"id": f"call_{index}", "type": "function", "function": function}
            for index, function in enumerate(functions)
        ]

    def whole(self, reply):
        last, *usage, _ = self.end(reply)
        message = {"role": "assistant", "content": reply.text}
        message["tool_calls"] = self.calls(reply) or None
        finish = last["choices"][0]["finish_reason"]
        choice = {"index": 0, "message": message, "finish_reason": finish}
        head = {"id": "c", "object": "chat.completion", "created": 1, "model": "scripted"}
        return dict(*usage) | head | {"choices": [choice]}

    def end(self, reply):
        usual = reply.finish or ("tool_calls" if reply.tools else "stop")
        yield self.chunk(
            {}, "length" if reply.cut else "content_filter" if reply.refusal else usual
        )
        if reply.input_tokens is not None:
            usage = {
                "prompt_tokens": reply.input_tokens,
                "completion_tokens": reply.output_tokens,
                "total_tokens": reply.input_tokens + reply.output_tokens,
                "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
            }
            yield {"id": "c", "choices": [], "usage": reply.usage or usage}
        yield "[DONE]"


class _Responses(_OpenAI):
    def frame(self, event):
        return f"event: {event['type']}\n{super().frame(event)}"

    def error(self, type, message):
        return super().error(type, message) | {"type": "error"}

    def items(self, reply):
        if reply.thinking:
            summary = [{"type": "summary_text", "text": reply.thinking}]
            sealed = {"encrypted_content": f"sealed: {reply.thinking}"}
            yield {"type": "reasoning", "id": "rs", "summary": summary, **sealed}
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        if reply.refusal:
            part = {"type": "refusal", "refusal": reply.text}
        yield {"type": "message", "id": "msg", "role": "assistant", "content": [part]}
        for call in self.calls(reply):
            yield {"type": "function_call", "call_id": call["id"], **call["function"]}

    def start(self, reply):
        yield {"type": "response.created", "response": {"id": "resp", "output": []}}
        for index, item in enumerate(self.items(reply)):
            kind, text = {
                "reasoning": ("reasoning_summary_text", reply.thinking),
                "message": ("refusal" if reply.refusal else "output_text", reply.text),
                "function_call": ("function_call_arguments", item.get("arguments")),
            }[item["type"]]
            for piece in _pieces(text):
                yield {"type": f"response.{kind}.delta", "output_index": index, "delta": piece}
            yield {"type": "response.output_item.done", "output_index": index, "item": item}

    def whole(self, reply):
        usage = {
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "total_tokens": (reply.input_tokens or 0) + reply.output_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
        }
        return {
            "id": "resp",
            "object": "response",
            "status": "incomplete" if reply.cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if reply.cut else None,
            "output": list(self.items(reply)),
            "usage": reply.usage or usage,
        }

    def end(self, reply):
        whole = self.whole(reply)
        yield {"type": f"response.{whole['status']}", "response": whole}


class _Ollama:
    content_type = "application/x-ndjson"

    def frame(self, event):
        return json.dumps(event) + "\n"

    def error(self, type, message):
        return {"error": message}

    def start(self, reply):
        for kind, text in (("thinking", reply.thinking), ("content", reply.text)):
            for piece in _pieces(text):
                yield {"message": {"role": "assistant", "content": "", kind: piece}, "done": False}
        if reply.tools:
            yield {"message": self.message(reply) | {"content": ""}, "done": False}

    def message(self, reply):
        calls = [{"function": {"name": name, "arguments": given}} for name, given in reply.tools]
        return {"role": "assistant", "content": reply.text, "tool_calls": calls or None}

    def whole(self, reply):
        return next(self.end(reply)) | {"message": self.message(reply)}

    def end(self, reply):
        yield {
            "message": {"role": "assistant", "content": ""},
            "done": True,
            "done_reason": "length" if reply.cut else reply.finish or "stop",
            "prompt_eval_count": reply.input_tokens,
            "eval_count": reply.output_tokens,
        }


class _Generate(_Ollama):
    def plain(self, event):
        return {"response": event.pop("message")["content"], **event}

    def frame(self, event):
        return super().frame(self.plain(event) if "message" in event else event)

    def whole(self, reply):
        return self.plain(super().whole(reply))


_APIS = {
    "/v1/messages": _Anthropic(),
    "/v1/chat/completions": _OpenAI(),
    "/v1/responses": _Responses(),
    "/api/chat": _Ollama(),
    "/api/generate": _Generate(),
}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):  # a cancelled client hangs up
            super().handle()

    def do_GET(self):
        models, path = self.server.scripted.models, self.path.partition("?")[0]
        if path == "/api/tags":
            self._json(200, {"models": [{"name": name, "model": name} for name in models]})
        elif path == "/v1/models":
            self._json(200, {"data": [{"id": name} for name in models], "has_more": False})
        else:
            self._json(404, {"error": "no such path"})

    def do_POST(self):
        server, path = self.server.scripted, self.path.partition("?")[0]
        server.paths.append(self.path)
        path = path.removeprefix("/openai")  # as at Azure
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if path in _APIS:
            streamed = body.get("stream", path.startswith("/api/"))
            self._play(server.take(body, self.headers), _APIS[path], streamed)
        elif path == "/api/show" and body["model"] in server.models:
            info = {"general.architecture": "llama", "llama.context_length": server.context_tokens}
            self._json(200, {"model_info": info, "capabilities": server.capabilities})
        else:
            self._json(404, {"error": "not found"})

    def _play(self, step, api, streamed):
        closed = self.server.scripted.closed
        match step:
            case Failure():
                self._json(step.status, api.error(step.type, step.message), step.retry_after)
            case Raw():
                self._begin(200, step.content_type)
                self.wfile.write(step.body.encode())
            case Redirect():
                self.send_response(307)
                self.send_header("Location", step.server + self.path)
                self.end_headers()
            case Page():
                self._begin(200, "text/html")
                self.wfile.write(b"<html><body>Please sign in</body></html>\n")
            case Reply() if not streamed:
                closed.wait(step.delay)
                self._json(200, api.whole(step))
            case Reply():
                closed.wait(step.delay)
                self._stream(api, [*api.start(step), *api.end(step)])
            case Stall():
                self._stream(api, api.start(Reply(step.text)))
                closed.wait()
            case Broken():
                errors = [api.error("overloaded_error", step.error)] * bool(step.error)
                self._stream(api, [*api.start(Reply(step.text)), *errors])

    def _stream(self, api, events):
        self._begin(200, api.content_type)
        self.wfile.write("".join(map(api.frame, events)).encode())

    def _json(self, status, body, retry_after=None):
        self._begin(status, "application/json", retry_after)
        self.wfile.write(json.dumps(body).encode())

    def _begin(self, status, content_type, retry_after=None):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
