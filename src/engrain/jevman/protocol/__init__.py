"""The benchmark's formats: requests and recordings."""
