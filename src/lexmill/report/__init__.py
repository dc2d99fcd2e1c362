"""The HTML report of a release, and the index of all releases."""
