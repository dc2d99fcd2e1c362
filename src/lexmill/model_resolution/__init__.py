"""Resolve a model's `kind` to its implementation, in a config or in a release."""
