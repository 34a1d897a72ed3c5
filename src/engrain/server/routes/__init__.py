"""The routes. `table.py` lists them all."""
