"""What adapters share: reading files and dumps, calling APIs, and estimating."""
