"""Programs of our own that run in the sandbox, around a function that is being judged."""
