"""Classifiers on disk: the model folder, its card, and finding a task by name."""
