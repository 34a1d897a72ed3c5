"""A System One teacher on loopback, which answers by a function and can be made to misbehave."""

import json
import threading
from http.server import BaseHTTPRequestHandler

from engrain.decision import answer, parse_question
from tests.chat_server import ChatServer

STALL, HANG_UP, HALF = "stall", "hang up", "half"


class LoopbackTeacher(ChatServer):
    """`decide(state, question)` gives an option or probabilities. `fault(n)` may spoil the n-th request."""

    request_queue_size = 64

    def __init__(self, decide, fault=lambda number: None):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.decide, self.fault = decide, fault
        self.requests, self.answered, self.tokens = [], [], []
        self.stalling = threading.Semaphore(0)
        self.counting = threading.Lock()

    def handle_error(self, *_):
        """A client that was killed is no news."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.counting:
            server.requests.append(request)
            server.tokens.append(self.headers["authorization"])
            fault = server.fault(len(server.requests))
        self.close_connection = fault in (STALL, HANG_UP, HALF)
        if fault == STALL:
            server.stalling.release()
            server.closing.wait()
        if fault in (STALL, HANG_UP):
            return
        answers = {}
        for name, asked in request["questions"].items():
            question = parse_question(asked)
            probabilities = server.decide(request["state"], question)
            answers[name] = probabilities and answer(
                question, {probabilities: 1} if isinstance(probabilities, str) else probabilities
            )
        usage = {"input_tokens": 50, "output_tokens": 0}
        body = json.dumps({"model": "loopback", "answers": answers, "usage": usage}).encode()
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("content-length", len(body))
        self.send_header("retry-after", "0")
        self.end_headers()
        if fault is None:
            server.answered.append(json.dumps([request["state"], request["questions"]]))
        self.wfile.write(body[: len(body) // 2] if fault == HALF else body)

    def log_message(self, *_):
        pass
