"""Functions from a binary document's bytes to its content. They run in `sandbox`, and import no settings."""
