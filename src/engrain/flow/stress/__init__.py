"""Testing programs beyond the examples: generated inputs, brute forces and consensus."""
