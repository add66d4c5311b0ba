"""The static site of `export --format html`."""
