"""Playing whole games as the benchmark does, and checking recordings of them."""
