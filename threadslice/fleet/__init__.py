"""Many processes on one PostgreSQL snapshot: `submit` queues sources, and each `worker` serves."""

from slicecore.errors import missing_extra

try:
    import procrastinate  # noqa: F401
except ImportError:
    raise missing_extra("A fleet of workers", "fleet") from None

from threadslice.fleet.submitting import submit
from threadslice.fleet.working import worker

__all__ = ["submit", "worker"]
