"""Where web archives hold the snapshot's URLs."""
