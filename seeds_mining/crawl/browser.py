"""A headless Chromium that lays out HTML, and can neither run a page's scripts nor reach a host."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from typing import Any

from slicecore.errors import UsageError

SECONDS_A_PAGE = 20.0
SECONDS_TO_START = 60.0
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "chrome")
_FLAGS = [
    *"--headless --remote-debugging-pipe --window-size=1280,1000 --disable-gpu --no-first-run "
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic "
    "--disable-dev-shm-usage --no-proxy-server".split(),
    "--host-resolver-rules=MAP * ~NOTFOUND",  # This holds for numeric addresses too.
]
# Chromium reads commands from descriptor 3, and answers on 4.
_REDIRECTED = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'


class BrowserFailed(Exception):
    """The browser hung, crashed or could not start."""


class Browser:
    """Speaks the DevTools protocol over a pipe. It starts on first use, and after a failure."""

    def __init__(self) -> None:
        program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
        if program is None or os.name != "posix":
            raise UsageError(
                "--blocks visual needs Linux or macOS, and Chromium or Chrome on the PATH. "
                "On Debian: sudo apt-get install chromium"
            )
        self._program = program
        self._process: subprocess.Popen[bytes] | None = None
        self._resources = ExitStack()
        self._session: dict[str, str] = {}
        self._calls = 0

    def evaluate(self, html: str, expression: str) -> Any:
        """Return the value of a JavaScript expression in this page. Raise BrowserFailed."""
        self._process = self._process or self._start()
        seconds = SECONDS_A_PAGE if self._session else SECONDS_TO_START
        watchdog = threading.Timer(seconds, _kill, [self._process])
        watchdog.start()
        try:
            if not self._session:
                self._open_tab()
            self._call("Page.setDocumentContent", frameId=self._frame, html=html)
            reply = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
            return reply["result"]["value"]
        except (OSError, KeyError) as error:  # A refused command's reply lacks its result.
            self.close()
            raise BrowserFailed from error
        finally:
            watchdog.cancel()

    def close(self) -> None:
        with suppress(OSError):  # The pipe of a dead browser cannot be flushed.
            self._resources.close()
        self._process, self._session = None, {}

    def _start(self) -> subprocess.Popen[bytes]:
        profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        folder = self._resources.enter_context(profile)
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []  # It will not start otherwise.
        command = [self._program, *_FLAGS, *as_root, f"--user-data-dir={folder}"]
        process = subprocess.Popen(
            ["/bin/sh", "-c", _REDIRECTED, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"TMPDIR": folder},
            start_new_session=True,
        )
        self._resources.enter_context(process)
        self._resources.callback(_kill, process)
        return process

    def _open_tab(self) -> None:
        self._frame = self._call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self._call("Target.attachToTarget", targetId=self._frame, flatten=True)
        self._call("Emulation.setScriptExecutionDisabled", value=True)

    def _call(self, method: str, **params: object) -> Any:
        assert self._process and self._process.stdin
        self._calls += 1
        command = {"id": self._calls, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        return self._reply()["result"]

    def _reply(self) -> Any:
        """Return the reply to the last command. Each message ends with a zero byte."""
        assert self._process and self._process.stdout
        unread = b""
        while chunk := os.read(self._process.stdout.fileno(), 1 << 20):
            unread += chunk
            if not unread.endswith(b"\0"):
                continue
            for message in map(json.loads, unread[:-1].split(b"\0")):
                if message.get("id") == self._calls:
                    return message
                if message.get("method") == "Inspector.targetCrashed":
                    raise OSError("The tab crashed")
            unread = b""
        raise OSError("The browser ended")


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
