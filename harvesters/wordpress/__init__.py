"""WordPress blogs, by their REST API or their export files."""

from harvesters.wordpress.adapter import WordPressAdapter

__all__ = ["WordPressAdapter"]
