"""A compiled racing simulator, and the parts of it that the bridge to TORCS shares."""
