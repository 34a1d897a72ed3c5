"""The shapes and limits of what callers send and get back."""
