"""What `browse` and the exported site share. Their templates are in `templates/pages/`."""
