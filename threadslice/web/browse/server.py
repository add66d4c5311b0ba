"""The web server, and the guard in front of the pages."""

import logging
import secrets
import socket
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Response
from waitress.server import create_server

from storage.database import Database
from threadslice.web.browse.views import application

_REFUSAL = "Open the whole address that `threadslice browse` printed."


def serve(
    database: Database,
    keep_deleted: bool,
    root: str,
    listener: socket.socket,
    on_ready: Callable[[], object],
) -> None:
    """Serve the snapshot under the secret path `root`."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    pages = _guarded(application(database, keep_deleted), root)
    server = create_server(pages, sockets=[listener])
    try:
        on_ready()
        server.run()
    finally:
        server.close()


def _guarded(pages: WSGIApplication, root: str) -> WSGIApplication:
    """Answer only under `root`, and only to a loopback name.

    The token is in the path because a browser would send a cookie to every port of 127.0.0.1,
    other users' servers too. A web page elsewhere could point its own host name at 127.0.0.1.
    """

    def guarded(request: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        host, path = request.get("HTTP_HOST", "").split(":")[0], request["PATH_INFO"]
        has_token = secrets.compare_digest(path[: len(root)].encode(), root.encode())
        if not has_token or host not in ("127.0.0.1", "localhost"):
            return Response(_REFUSAL, 403, mimetype="text/plain")(request, start_response)
        request.update(SCRIPT_NAME=root[:-1], PATH_INFO=path[len(root) - 1 :])
        return pages(request, start_response)

    return guarded
