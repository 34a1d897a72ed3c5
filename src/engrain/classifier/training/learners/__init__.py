"""The learning algorithms. Arrays go in, and weights come out."""
