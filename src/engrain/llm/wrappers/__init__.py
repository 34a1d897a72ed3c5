"""LLMs that each add one thing to another. `stack.py` puts them in order."""
