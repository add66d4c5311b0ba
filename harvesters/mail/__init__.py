"""Parses and threads mail and news messages, for every source that has them."""
