"""Decides which harvested threads are on a topic, from the user's examples."""
