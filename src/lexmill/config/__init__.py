"""Typed settings: the keys of config.yaml and their defaults."""
