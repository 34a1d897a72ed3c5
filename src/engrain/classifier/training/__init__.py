"""Fitting classifiers. Nothing on the way to a prediction imports this package."""
