"""How good a classifier is: the figures, and a page of them."""
