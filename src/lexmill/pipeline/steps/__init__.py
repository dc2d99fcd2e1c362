"""One module for each command that the workflow's rules call."""
