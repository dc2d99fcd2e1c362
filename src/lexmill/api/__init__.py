"""The Python API for consumers of a release."""
