"""Typed replies: asking for a program or for YAML, and reading it out of the prose."""
