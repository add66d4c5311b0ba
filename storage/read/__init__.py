"""Queries on a snapshot, for `status`, exports and reports."""
