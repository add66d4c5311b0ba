"""Says how to install what an optional feature needs."""

from importlib.util import find_spec

from slicecore.errors import missing_extra


def require_scikit_learn(what: str) -> None:
    if not find_spec("sklearn"):
        raise missing_extra(what, "learn")
