"""Chooses which pages of a listing or a thread a window needs."""
