"""Stores what tasks yield, and keeps the slice's selection up to date."""
