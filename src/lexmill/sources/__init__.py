"""Fetch files, open archives and read documents."""
