"""Learners that forecast a series."""
