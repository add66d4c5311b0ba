"""Datasette, with our pages, behind a guard."""

import asyncio
import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from datasette import Response
from datasette.app import Datasette
from datasette.plugins import pm

from threadslice.web.browse import pages

_SETTINGS = {"sql_time_limit_ms": 20_000, "suggest_facets": False, "allow_download": False}
_TABLES = {
    "threads": {"label_column": "title"},
    "posts": {"label_column": "id", "facets": ["source"]},
    "about": {"hidden": True},
}
_HEADERS = [
    (b"content-security-policy", b"default-src 'self' 'unsafe-inline' data:; form-action 'self'"),
    (b"referrer-policy", b"no-referrer"),
]


def serve(
    copy: Path, title: str, root: str, listener: socket.socket, on_ready: Callable[[], object]
) -> None:
    """Serve `copy` under the secret path `root`."""
    pm.register(pages)
    try:
        asyncio.run(_serve(copy, title, root, listener, on_ready))
    finally:
        pm.unregister(pages)


async def _serve(
    copy: Path, title: str, root: str, listener: socket.socket, on_ready: Callable[[], object]
) -> None:
    datasette = Datasette(
        immutables=[str(copy)],
        cache_headers=False,
        metadata={"title": title, "databases": {copy.stem: {"tables": _TABLES}}},
        settings=_SETTINGS | {"base_url": root},
        template_dir=str(Path(__file__).with_name("templates")),
    )
    config = uvicorn.Config(
        _guarded(datasette.app(), root),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
    )
    try:
        await datasette.invoke_startup()
        on_ready()
        await uvicorn.Server(config).serve([listener])
    finally:
        datasette.get_database(copy.stem).close()  # Windows cannot delete an open file.


def _guarded(app: Any, root: str) -> Any:
    """Answer only under `root`, and only to a loopback name.

    The token is in the path because a browser would send a cookie to every port of 127.0.0.1,
    other users' servers too. A web page elsewhere could point its own host name at 127.0.0.1.
    """

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        async def send_with_headers(message: Any) -> None:
            if message["type"] == "http.response.start":
                message = message | {"headers": [*message.get("headers", ()), *_HEADERS]}
            await send(message)

        host = dict(scope["headers"]).get(b"host", b"").split(b":")[0]
        has_token = secrets.compare_digest(scope["raw_path"][: len(root)], root.encode())
        if has_token and host in (b"127.0.0.1", b"localhost"):
            # Datasette adds `root` to the path that it is given, so it must not get it twice.
            paths = {key: scope[key][len(root) - 1 :] for key in ("path", "raw_path")}
            await app(scope | paths, receive, send_with_headers)
        else:
            refusal = "Open the whole address that `threadslice browse` printed."
            await Response.text(refusal, status=403).asgi_send(send)

    return guarded
