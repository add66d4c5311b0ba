"""Hacker News, by Algolia's API."""

from harvesters.hackernews.adapter import HackerNewsAdapter

__all__ = ["HackerNewsAdapter"]
