"""Deduplicate, split, count, and store text as memory-mapped token ids."""
