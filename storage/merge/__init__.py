"""Joins snapshots."""
