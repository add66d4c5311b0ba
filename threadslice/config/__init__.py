"""Turns a config file, targets and flags into a checked job."""
