"""Expected failures. Anything else that is raised is a bug."""

from slicecore.records import Gap, Reason


class ThreadsliceError(Exception):
    """A failure that is shown as a message, without a traceback."""


class UsageError(ThreadsliceError):
    """A wrong argument, setting or input file. The message says how to mend it."""


class SourceError(ThreadsliceError):
    """One source cannot go on (a refused key, an unknown name). The others do."""


class Missed(ThreadsliceError):
    """Something wanted was not obtained. Uncaught in a task, it is stored as a gap."""

    def __init__(self, reason: str, url: str, detail: str = "", *, retry: bool = True) -> None:
        super().__init__(f"{url}: {reason}" + (f" ({detail})" if detail else ""))
        self.gap = Gap(reason, url, detail, retry)


class Unavailable(ThreadsliceError):
    """A fault that may pass soon. The task is tried again with back-off, then becomes a gap."""

    def __init__(
        self, url: str, detail: str, *, wait: float = 0, reason: str = Reason.UNAVAILABLE
    ) -> None:
        super().__init__(f"{url}: {detail}")
        self.gap = Gap(reason, url, detail)
        self.wait = wait


class Later(ThreadsliceError):
    """Run this task again after `seconds`, from its last checkpoint. It counts as no failure."""

    def __init__(self, seconds: float, why: str = "") -> None:
        super().__init__(why)
        self.seconds = seconds
        self.why = why


class Stopped(BaseException):
    """Unwinds a task when its run is over. No handler of errors may catch it."""


def is_interrupt(error: BaseException | None) -> bool:
    """Return whether this is Ctrl-C, or a failure of the clearing up that Ctrl-C set off."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def missing_extra(what: str, extra: str) -> UsageError:
    """The advice names a folder, since a registry may give a stranger's package for our name."""
    advice = (
        f'In threadslice\'s source folder, run: pip install ".[{extra}]". '
        "For a wheel or a git URL, see docs/index.md."
    )
    return UsageError(f"{what} needs the extra `{extra}`. {advice}")
