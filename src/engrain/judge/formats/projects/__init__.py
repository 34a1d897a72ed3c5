"""A function inside a project, as a problem."""
