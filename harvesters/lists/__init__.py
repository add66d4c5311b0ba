"""Mailing lists, from the web servers that archive them."""
