"""Training the players: cloning, reinforcement learning and program search."""
