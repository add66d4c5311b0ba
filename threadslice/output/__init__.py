"""Writes the files that commands produce, whole and without overwriting others."""
