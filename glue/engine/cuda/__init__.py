"""Rollouts on an NVIDIA GPU, from the same task and policy code as on the CPU."""
