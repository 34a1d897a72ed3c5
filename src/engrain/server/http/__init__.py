"""HTTP itself: bodies, refusals, and who may ask."""
