"""A learner's generations against an environment: evaluate, pick a champion, test, and tell."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nearglue.agent_side.tally import Tally, mean_by_network
from nearglue.agent_side.verdicts import Candidate, Judge
from nearglue.arrays import Floats
from nearglue.contract import Learner, TaskSpec
from nearglue.errors import NearglueError
from nearglue.jobs import Job, Outcome, check_job_size
from nearglue.population import Population
from nearglue.protocol.connection import Message
from nearglue.seeds import Purpose, Seeds, episode_seeds


class Search:
    def __init__(self, learner: Learner, spec: TaskSpec, play: Callable[[Job], Outcome], tally: Tally) -> None:
        self._learner, self._spec, self._rules, self._play, self._tally = learner, spec, spec.rules, play, tally
        self._judge = Judge(spec, spec.compiled)
        self._exact = not spec.compiled  # beside a Python task, float32 would save nothing
        self._episodes = learner.episodes or spec.rules.episodes
        self._selection_episodes = learner.selection_episodes or min(10 * self._episodes, 1_000_000)
        self.settings = {"episodes": self._episodes, "selection_episodes": self._selection_episodes}
        check_job_size(len(learner.ask()) * self._episodes)
        self.champion: Population | None = None
        self._merit, self._solved = -np.inf, False

    def warm_up(self) -> None:
        """Play one step with each kernel that the search needs, while the learner compiles its own."""
        network = self._learner.ask().member(0)
        uses = {(self._episodes, self._exact), (1, True)}
        if not self._rules.fixed_start:
            uses.add((self._selection_episodes, self._exact))
        with ThreadPoolExecutor(1) as pool:
            compiling = pool.submit(self._learner.warm_up)
            for episodes, exact in uses if self._spec.compiled else [(1, True)]:
                self._play(Job(network, np.zeros((1, min(episodes, 16)), np.uint32), 1, exact))
            compiling.result()

    def generation(self, target: float | None) -> Message:
        population, tally = self._learner.ask(), self._tally
        tally.generation += 1
        outcome = self._search_play(population, self._search_seeds(len(population)))
        fitness = mean_by_network(outcome.fitness)
        stop, scored = None, len(population)
        if not np.isnan(fitness).all():
            best, reigning = int(np.nanargmax(fitness)), self.champion
            challenger = population.member(best)
            merit, expected = self._challenge(challenger, fitness[best], mean_by_network(outcome.returns)[best])
            solver = self._first_solver(population, outcome, fitness, reigning)
            if solver is not None:
                stop, self._solved = "solved", True
                self.champion, self._merit = population.member(solver), fitness[solver]
                scored = solver + 1 if self._rules.tested == "survivors" else scored
            elif self._judge.reaches(self._counted(challenger), expected, target, tally.generation):
                stop, self.champion, self._merit = "target", challenger, merit
        tally.evaluations += scored
        champion = {"champion": float(self._merit) if self.champion else np.nan}
        return {"row": tally.history_row(fitness) | champion | self._learner.tell(fitness), "stop": stop}

    def score(self, champion: Population | None) -> Message:
        if champion is None:
            raise NearglueError("there is no champion: no network has had a finite fitness")
        solved = self._solved if self._rules.final_tests else None
        return self._judge.score(self._candidate(champion)) | {"solved": solved}

    def state(self) -> Message:
        return {
            "tally": vars(self._tally).copy(),
            "champion": self.champion.to_message() if self.champion else None,
            "merit": float(self._merit),
            "solved": self._solved,
            "agent": self._learner.state(),
        }

    def restore(self, state: Message) -> None:
        self._tally, self._merit, self._solved = Tally(**state["tally"]), state["merit"], state["solved"]
        self.champion = state["champion"] and Population.from_message(state["champion"])
        self._learner.restore(state["agent"])

    def _search_seeds(self, networks: int) -> Seeds:
        shape = 1 if self._learner.shared_starts else networks, self._episodes
        seeds = episode_seeds(self._spec.seed, Purpose.SEARCH, self._tally.generation, shape)
        return np.broadcast_to(seeds, (networks, self._episodes))

    def _search_play(self, population: Population, seeds: Seeds) -> Outcome:
        return self._tally.count(self._play(Job(population, seeds, self._rules.step_cap, self._exact)))

    def _challenge(self, challenger: Population, merit: float, expected_return: float) -> tuple[float, float]:
        """A generation's best was lucky as well as good, so new episodes decide whether it is the champion."""
        if not self._rules.fixed_start:
            shape = 1, self._selection_episodes
            seeds = episode_seeds(self._spec.seed, Purpose.SELECTION, self._tally.generation, shape)
            outcome = self._search_play(challenger, seeds)
            merit, expected_return = mean_by_network(outcome.fitness)[0], mean_by_network(outcome.returns)[0]
        if merit > self._merit and not self._solved:
            self.champion, self._merit = challenger, merit
        return merit, expected_return

    def _first_solver(
        self, population: Population, outcome: Outcome, fitness: Floats, reigning: Population | None
    ) -> int | None:
        if not self._rules.final_tests:
            return None
        survivors = np.flatnonzero(~outcome.terminated.any(axis=1) & ~np.isnan(fitness))
        for index in survivors if self._rules.tested == "survivors" else [np.nanargmax(fitness)]:
            network = population.member(int(index))
            if self._rules.fixed_start and reigning and not self._solved and _same(network, reigning):
                continue  # it failed when it became the champion
            if self._judge.passes_tests(self._counted(network), self._tally.generation):
                return int(index)
        return None

    def _candidate(self, network: Population) -> Candidate:
        return lambda seeds, max_steps, starts: self._play(Job(network, seeds, max_steps, True, starts))

    def _counted(self, network: Population) -> Candidate:
        return lambda *job: self._tally.count(self._candidate(network)(*job))


def _same(one: Population, other: Population) -> bool:
    """Rows are padded with zeros to the largest network of their generation."""
    return np.array_equal(np.trim_zeros(one.weights[0], "b"), np.trim_zeros(other.weights[0], "b"))
