"""A bridge to the game TORCS, with the observations, controls and points of `racing`."""
