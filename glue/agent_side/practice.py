"""Runs for a plain `start`/`step`/`end` agent, whose generation is a batch of episodes."""

from typing import Any

from nearglue.agent_side.episodes import EpisodeRunner
from nearglue.agent_side.tally import Tally, mean_by_network
from nearglue.agent_side.verdicts import Judge
from nearglue.arrays import Floats
from nearglue.contract import TaskSpec
from nearglue.errors import NearglueError
from nearglue.jobs import Outcome
from nearglue.population import Population
from nearglue.protocol.connection import Message
from nearglue.seeds import Purpose, Seeds, episode_seeds


class Practice:
    champion = None  # the agent keeps what it learns to itself

    def __init__(self, agent: Any, runner: EpisodeRunner, spec: TaskSpec, episodes: int) -> None:
        self._agent, self._runner, self._spec, self._episodes = agent, runner, spec, episodes
        self._judge, self._tally, self._solved = Judge(spec, compiled=False), Tally(), False
        self.settings, self.generations = {"episodes": episodes}, spec.rules.generations

    def warm_up(self) -> None:
        pass

    def generation(self, target: float | None) -> Message:
        rules, tally = self._spec.rules, self._tally
        tally.generation += 1
        tally.evaluations += 1
        seeds = episode_seeds(self._spec.seed, Purpose.SEARCH, tally.generation, (1, self._episodes))
        outcome, stop = self._counted(seeds, rules.step_cap, None), None
        worth_testing = rules.final_tests and (rules.tested == "best" or self._judge.looks_able(outcome)[0, -1])
        if worth_testing and self._judge.passes_tests(self._counted, tally.generation):
            stop, self._solved = "solved", True
        elif self._judge.reaches(self._counted, mean_by_network(outcome.returns)[0], target, tally.generation):
            stop = "target"
        return {"row": tally.history_row(mean_by_network(outcome.fitness)), "stop": stop}

    def score(self, champion: Population | None, episodes: int | None) -> Message:
        if hasattr(self._agent, "freeze"):
            self._agent.freeze()
        solved = self._solved if self._spec.rules.final_tests else None
        return self._judge.score(self._runner.play, episodes) | {"solved": solved}

    def state(self) -> Message:
        return {
            "tally": vars(self._tally).copy(),
            "solved": self._solved,
            "agent": self._agent.state() if self._can_restore() else None,
        }

    def restore(self, state: Message) -> None:
        if not self._can_restore():
            raise NearglueError("this run cannot be resumed: its agent has no state() and restore(state) methods")
        self._tally, self._solved = Tally(**state["tally"]), state["solved"]
        self._agent.restore(state["agent"])

    def _can_restore(self) -> bool:
        return all(callable(getattr(self._agent, name, None)) for name in ("state", "restore"))

    def _counted(self, seeds: Seeds, max_steps: int, starts: Floats | None) -> Outcome:
        return self._tally.count(self._runner.play(seeds, max_steps, starts))
