"""The game itself, compiled by Numba. `rules.py` tells the idea."""
