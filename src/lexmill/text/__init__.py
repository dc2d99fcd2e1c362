"""Normalize text, split sentences and tokenize."""
