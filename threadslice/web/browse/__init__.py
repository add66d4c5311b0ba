"""`threadslice.browse`"""

import secrets
import socket
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from slicecore.errors import UsageError, missing_extra
from storage.database import Database

_LOOPBACK, _USUAL_PORT = "127.0.0.1", 8001


def browse(
    db: str | Path = "snapshot.db",
    *,
    port: int | None = None,
    keep_deleted: bool = False,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Serve pages to read and search the snapshot on 127.0.0.1, until interrupted.

    Without `port` it takes 8001, or any free one. `on_ready` is given the address, whose
    path is a secret token: nothing is served outside it. Deleted posts are shown without their
    words and authors, unless `keep_deleted` is given.
    """
    if not all(map(find_spec, ("flask", "waitress"))):
        raise missing_extra("Browsing", "browse")
    from threadslice.web.browse.server import serve

    with _listener(port) as listener, Database(db) as database:
        root = f"/{secrets.token_hex(16)}/"
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}{root}"
        serve(database, keep_deleted, root, listener, lambda: on_ready(address))


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, _USUAL_PORT if port is None else port))
    except (OSError, OverflowError):
        if port is None:
            return socket.create_server((_LOOPBACK, 0))
        raise UsageError(f"--port: {port} is taken or not allowed. Choose another.") from None
