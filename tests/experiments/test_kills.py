"""A few of the kills of `benchmarks/kill_and_resume.py`, which makes hundreds, with every family of learner."""

import random

from kill_and_resume import SMALL_CAR, VICTIMS, Family, Kill


def test_a_run_whose_processes_are_killed_in_turn_ends_as_if_uninterrupted():
    chance = random.Random(0)
    kills = sorted(Kill(chance.uniform(0, 0.6), "search", victim) for victim in VICTIMS)
    assert Family(f"{SMALL_CAR} --agent near-ps --generations 100").survive(kills)
