"""Training the players: behaviour cloning, DAgger, PPO, TD learning and program search."""
