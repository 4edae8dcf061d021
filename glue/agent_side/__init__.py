"""The agent process: plays episodes and generations against an environment."""
