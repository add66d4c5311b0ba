"""`threadslice.browse`"""

import logging
import secrets
import socket
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from tempfile import gettempdir

from slicecore.errors import UsageError
from storage.database import Database
from threadslice.output.drafts import draft_folder
from threadslice.output.files import plain_errors
from threadslice.web.browse.working_copy import write_working_copy

log = logging.getLogger("threadslice")
_LOOPBACK, _USUAL_PORT = "127.0.0.1", 8001


def browse(
    db: str | Path = "snapshot.db",
    *,
    port: int | None = None,
    keep_deleted: bool = False,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Serve a searchable copy of the slice with Datasette on 127.0.0.1, until interrupted.

    Without `port` it takes 8001, or any free one. `on_ready` is given the address, whose
    path is a secret token: nothing is served outside it. Deleted posts are shown without their
    words and authors, unless `keep_deleted` is given.
    """
    if find_spec("datasette") is None:
        raise UsageError('Browsing needs an extra: pip install ".[browse]"')
    from threadslice.web.browse.server import serve

    with _listener(port) as listener, draft_folder(Path(gettempdir()), "browse") as folder:
        copy = folder / "snapshot.db"
        with Database(db) as database, plain_errors(database):
            log.info("Indexing the snapshot for search...")
            write_working_copy(database, copy, keep_deleted)
        root = f"/{secrets.token_hex(16)}/"
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}{root}"
        serve(copy, Path(database.label).name, root, listener, lambda: on_ready(address))


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, _USUAL_PORT if port is None else port))
    except (OSError, OverflowError):
        if port is None:
            return socket.create_server((_LOOPBACK, 0))
        raise UsageError(f"--port: {port} is taken or not allowed. Choose another.") from None
