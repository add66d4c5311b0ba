"""Builds and scores the model. Nothing here runs in a harvest."""
