"""A corridor for RL-Glue's Python 2 codec: action 1 goes right, towards the goal in cell 5."""

from rlglue.environment import EnvironmentLoader
from rlglue.types import Observation, Reward_observation_terminal


class Corridor:
    def env_init(self):
        return (
            "VERSION RL-Glue-3.0 PROBLEMTYPE episodic DISCOUNTFACTOR 1 OBSERVATIONS INTS (0 5) DOUBLES (0 1) "
            "CHARCOUNT 2 ACTIONS INTS (0 1) REWARDS (-1 -1) EXTRA corridor"
        )

    def env_start(self):
        self.cell = 0
        return self.observe()

    def env_step(self, action):
        self.cell = max(0, self.cell + 2 * action.intArray[0] - 1)
        return Reward_observation_terminal(-1.0, self.observe(), self.cell == 5)

    def env_cleanup(self):
        print("cleaned up")

    def env_message(self, text):
        if text == "crash":
            raise ValueError(text)
        return text[::-1]

    def observe(self):
        observation = Observation()
        observation.intArray, observation.doubleArray = [self.cell], [self.cell / 5.0]
        observation.charArray = ["\x00", "\xff"]
        return observation


EnvironmentLoader.loadEnvironment(Corridor())
