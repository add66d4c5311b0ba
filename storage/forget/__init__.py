"""Removes a member's posts from a snapshot, and keeps them out."""
