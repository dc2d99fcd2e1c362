"""Align, gate, write and publish releases."""
