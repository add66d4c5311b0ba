"""An HTTP server on loopback that answers with a function."""

import selectors
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Asked:
    path: str
    headers: dict
    body: bytes = b""
    at: float = field(default_factory=time.monotonic)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.path).query))


@dataclass
class Answer:
    """`body` may be an iterable of chunks, which is sent until the connection closes."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = Asked(self.path, dict(self.headers), body)
        self.server.asked.append(asked)
        answer = self.server.respond(asked)
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        content = answer.body.encode() if isinstance(answer.body, str) else answer.body
        is_whole = isinstance(content, bytes)
        length = {"Content-Length": len(content)} if is_whole else {"Connection": "close"}
        usual = {"Content-Type": "text/html; charset=utf-8", "Date": self.date_time_string()}
        self.send_response_only(answer.status)
        for name, value in (usual | length | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        for chunk in [content] if is_whole else content:
            self.wfile.write(chunk)

    do_POST = do_GET

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


def _server(respond):
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.respond, server.asked = respond, []
    server.url = f"http://127.0.0.1:{server.server_port}/"
    return server


@contextmanager
def serve(respond):
    """`respond` takes an `Asked` and returns an `Answer` or a body. Yields `.url` and `.asked`."""
    with _server(respond) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serve_many(respond, count):
    """Like `serve`, for a list of servers. One thread listens for all, so that idling is free."""
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        servers = [stack.enter_context(_server(respond)) for _ in range(count)]
        for server in servers:
            selector.register(server, selectors.EVENT_READ)

        def listen():
            with suppress(ValueError, OSError):  # The selector was closed.
                while True:
                    for ready, _ in selector.select(1):
                        ready.fileobj.handle_request()

        threading.Thread(target=listen, daemon=True).start()
        yield servers
