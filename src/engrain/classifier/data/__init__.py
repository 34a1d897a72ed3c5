"""Rows and their labels, from Python or from a file."""
