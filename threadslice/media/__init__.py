"""`harvest --media`: one step that gets the files of any source's stored posts."""
