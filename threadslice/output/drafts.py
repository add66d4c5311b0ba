"""Private folders for work in progress, which do not outlast the command that made them."""

import glob
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock

_SUFFIX = ".threadslice.part"
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def draft_folder(parent: Path, name: str) -> Iterator[Path]:
    """Make a folder in `parent` that only its owner can enter, and remove it afterwards.

    Folders that killed runs left for the same `name` are removed first.
    """
    prefix = name[:50]
    _remove_abandoned(parent, prefix)
    folder = Path(mkdtemp(_SUFFIX, f"{prefix}.", parent))
    with _removed_when_stopped(folder):
        try:
            with FileLock(folder / "lock"):
                yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(parent: Path, prefix: str) -> None:
    """Remove the drafts of killed runs. One that is in use is locked, and stays."""
    for folder in parent.glob(f"{glob.escape(prefix)}.*{_SUFFIX}"):
        if folder.is_dir() and not folder.is_symlink():
            with suppress(OSError):
                with FileLock(folder / "lock", timeout=0):
                    pass
                shutil.rmtree(folder)


@contextmanager
def _removed_when_stopped(folder: Path) -> Iterator[None]:
    """Remove the folder on SIGTERM or SIGHUP, which skip `finally`, unless they are handled."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    unhandled = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]

    def stop(number: int, frame: object) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    for number in unhandled:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
