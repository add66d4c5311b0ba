"""Flarum forums, by their API and the data inside their pages."""

from harvesters.flarum.adapter import FlarumAdapter

__all__ = ["FlarumAdapter"]
