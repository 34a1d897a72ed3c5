"""A scripted OpenAI-compatible server."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STALL = object()
HANG_UP = object()


@dataclass
class Raw:
    """A response given as is."""

    status: int
    body: object
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


@dataclass
class Stream:
    """Server-sent events. A number is a pause, bytes go as they are, and `STALL` stalls."""

    events: list


def chunk(content=None, finish_reason=None, **delta):
    choice = {"index": 0, "delta": {"content": content, **delta}, "finish_reason": finish_reason}
    return {
        "id": "c",
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "m",
        "choices": [choice],
    }


def usage_chunk(prompt, reply, **more):
    counts = {"prompt_tokens": prompt, "completion_tokens": reply, "total_tokens": prompt + reply}
    return chunk() | {"choices": [], "usage": counts | more}


def streamed(text, usage=(100, 20)):
    pieces = [chunk(text[start : start + 40]) for start in range(0, len(text), 40)]
    return Stream([*pieces, chunk(finish_reason="stop"), usage_chunk(*usage), "[DONE]"])


def completion(content, finish_reason="stop", usage=(100, 20)):
    message = {"role": "assistant", "content": content}
    body = {"choices": [{"message": message, "finish_reason": finish_reason}]}
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return Raw(200, body)


class ChatServer(ThreadingHTTPServer):
    """The last item of `script` is repeated for ever. A function is given the request's body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.bodies, self.headers, self.paths = [], [], [], []
        self.routes, self.hung_up = {}, threading.Event()
        self.stalling, self.closing = threading.Event(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(self.server.routes.get(self.path, Raw(404, "")))

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.startswith("/api/"):
            return self.do_GET()
        server.bodies.append(body)
        server.paths.append(self.path)
        server.headers.append({name.lower(): value for name, value in self.headers.items()})
        step = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        step = step(body) if callable(step) else step
        if isinstance(step, str):
            step = streamed(step) if body.get("stream") else completion(step)
        return self._stream(step.events) if isinstance(step, Stream) else self._send(step)

    def _stream(self, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        for event in events:
            if event is STALL:
                self._send(event)
            elif isinstance(event, float):
                self.server.closing.wait(event)
            else:
                data = event if isinstance(event, str | bytes) else json.dumps(event)
                try:
                    self.wfile.write(
                        data if isinstance(data, bytes) else f"data: {data}\n\n".encode()
                    )
                except OSError:
                    self.server.hung_up.set()
                    return

    def _send(self, step):
        server = self.server
        if step is STALL:
            server.stalling.set()
            server.closing.wait()
        if step is STALL or step is HANG_UP:
            return
        body = (step.body if isinstance(step.body, str) else json.dumps(step.body)).encode()
        self.send_response(step.status)
        sent = {"content-type": "application/json", "content-length": len(body), **step.headers}
        for name, value in sent.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
