"""The snapshot's own WARC files."""
