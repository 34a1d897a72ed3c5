"""What the LLM writes to test programs with, and the inputs that come of it."""
