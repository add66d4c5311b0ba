"""Stores what tasks yield, and keeps the selection up to date."""
