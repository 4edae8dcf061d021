"""A user's own study: one task and one agent, over seeds and a grid of settings."""
