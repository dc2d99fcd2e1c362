"""File access that every layer shares: atomic writes, locks, decoding, decompression, tables and arrays."""
