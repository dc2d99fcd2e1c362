"""The lexmill command."""
