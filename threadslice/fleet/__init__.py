"""Many processes on one PostgreSQL snapshot: `submit` queues sources, and each `worker` serves."""

from slicecore.errors import UsageError

try:
    import procrastinate  # noqa: F401
except ImportError:
    raise UsageError('Workers need an extra: pip install "threadslice[fleet]"') from None

from threadslice.fleet.submitting import submit
from threadslice.fleet.working import worker

__all__ = ["submit", "worker"]
