"""Scoring programs: having an LLM write one, and running it in the sandbox."""
