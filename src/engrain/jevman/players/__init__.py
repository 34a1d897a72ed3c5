"""The players. Each is a `Policy`, and `registry.py` names them."""
