"""Active learning: which rows to ask about, asking, and keeping the answers."""
