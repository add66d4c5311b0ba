"""Reads forum pages by a profile's rules."""
