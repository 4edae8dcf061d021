"""The NEAR paper's control studies. Each module with a `study` function is a script that can be copied."""
