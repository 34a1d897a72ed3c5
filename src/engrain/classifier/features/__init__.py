"""From an input to the numbers that a head reads."""
