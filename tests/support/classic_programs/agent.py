"""For RL-Glue's Python 2 codec: takes the highest action, or the lowest while the last double is negative."""

import json

from rlglue.agent import AgentLoader
from rlglue.types import Action
from rlglue.utils.TaskSpecVRLGLUE3 import TaskSpecParser


class Pusher:
    def agent_init(self, task_spec):
        parser = TaskSpecParser(task_spec)
        self.low, self.high = parser.getIntActions()[0]
        self.record = {"doubles": parser.getDoubleObservations(), "ends": 0}

    def agent_start(self, observation):
        action = Action()
        action.intArray = [self.low if observation.doubleArray[-1] < 0 else self.high]
        return action

    def agent_step(self, reward, observation):
        return self.agent_start(observation)

    def agent_end(self, reward):
        self.record["ends"] += 1

    def agent_cleanup(self):
        print(json.dumps(self.record))

    def agent_message(self, text):
        return None


AgentLoader.loadAgent(Pusher())
