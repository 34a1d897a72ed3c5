"""What goes around a call: metering, caching and a rate limit. `stack.py` puts them in order."""
