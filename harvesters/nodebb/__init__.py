"""NodeBB forums, by their API and the data inside their pages."""

from harvesters.nodebb.adapter import NodeBBAdapter

__all__ = ["NodeBBAdapter"]
