"""Object stores and HTTP servers: sources that are read from them, and releases that are cached from them."""
