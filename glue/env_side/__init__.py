"""The environment process: runs a task for whichever agent asks."""
