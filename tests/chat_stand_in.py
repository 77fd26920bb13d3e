"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, logprobs=None, finish="stop"):
    tokens = logprobs and {"content": [{"token": token, "logprob": log} for token, log in logprobs]}
    choice = {"message": {"role": "assistant", "content": content}, "logprobs": tokens, "finish_reason": finish}
    return 200, {"choices": [choice]}, {}


def failure(status, message, code=None, **headers):
    return status, {"error": {"message": message, "code": code}}, {"retry-after-ms": "1", **headers}


class StandIn(ThreadingHTTPServer):
    """`reply` takes a text and its request, and gives a status, a body and headers."""

    def __init__(self, reply):
        super().__init__(("127.0.0.1", 0), Handler)
        self.reply, self.requests, self.keys = reply, [], set()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def texts(self):
        """Those that it was sent, bar the made-up ones."""
        sent = (request["messages"][-1]["content"] for request in self.requests)
        return [text for text in sent if "made up" not in text]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        status, body, headers = self.server.reply(request["messages"][-1]["content"], request)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass
