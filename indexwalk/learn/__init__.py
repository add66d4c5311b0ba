"""Learns a profile for a board from a sample of its pages, and verifies it."""
