"""A table of word vectors, its file formats, and nearest-neighbor search."""
