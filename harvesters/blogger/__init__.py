"""Blogger blogs, by their JSON feeds."""

from harvesters.blogger.adapter import BloggerAdapter

__all__ = ["BloggerAdapter"]
