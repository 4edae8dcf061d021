"""A learner's generations against an environment: evaluate, pick a champion, test, and tell."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from nearglue.agent_side.tally import Tally, mean_by_network
from nearglue.agent_side.verdicts import Candidate, Judge
from nearglue.arrays import Floats
from nearglue.contract import Learner, TaskSpec
from nearglue.engine.rollout import WIDTH
from nearglue.errors import NearglueError
from nearglue.jobs import Job, Outcome, check_job_size
from nearglue.population import Population
from nearglue.protocol.connection import Message
from nearglue.seeds import Purpose, Seeds, episode_seeds


class Search:
    """`begin` starts a job elsewhere, and returns what waits for it. `pools` says that jobs may be pooled."""

    def __init__(
        self,
        learner: Learner,
        spec: TaskSpec,
        play: Callable[[Job], Outcome],
        tally: Tally,
        begin: Callable[[Job], Callable[[], Outcome]] | None = None,
        pools: bool = False,
    ) -> None:
        self._begin = begin or (lambda job: partial(play, job))
        self._pooled = pools and not spec.rules.final_tests  # those look at each episode
        self._learner, self._spec, self._rules, self._play, self._tally = learner, spec, spec.rules, play, tally
        self._judge = Judge(spec, spec.compiled)
        self._exact = not spec.compiled  # beside a Python task, float32 would save nothing
        self._episodes = learner.episodes_per_network(spec.rules)
        self._selection_episodes = learner.episodes_per_selection(spec.rules)
        self.generations = learner.generation_budget(spec.rules)
        self.settings = {
            "episodes": self._episodes,
            "selection_episodes": self._selection_episodes,
        } | learner.chosen_settings()
        check_job_size(len(learner.ask()) * self._episodes)
        self.champion = learner.first_champion()
        self._merit, self._solved = -np.inf, False

    def warm_up(self) -> None:
        """Play one step with each kernel that the search needs, while the learner compiles its own."""
        population = self._learner.ask()
        network, first_few = population.member(0), replace(population, weights=population.weights[:WIDTH])
        uses = [(first_few, self._episodes, self._exact), (network, 1, True)]
        if self._needs_selection(population):
            uses.append((network, self._selection_episodes, self._exact))
        with ThreadPoolExecutor(1) as pool:
            compiling = pool.submit(self._learner.warm_up)
            for networks, episodes, exact in uses if self._spec.compiled else [(population.row(0), 1, True), uses[1]]:
                seeds = np.zeros((len(networks), min(episodes, WIDTH)), np.uint32)
                self._play(Job(networks, seeds, 1, exact, pooled=self._pooled))
            compiling.result()

    def generation(self, target: float | None) -> Message:
        population, tally = self._learner.ask(), self._tally
        tally.generation += 1
        outcome = self._begin_counted(population, self._search_seeds(len(population)))()
        fitness = mean_by_network(outcome.fitness)
        if outcome.learned is not None:
            population = replace(population, weights=outcome.learned)
            fitness = self._learner.absorb(outcome.learned, fitness)
        anyone = not np.isnan(fitness).all()
        best = int(np.nanargmax(fitness)) if anyone else 0
        fittest, retrial = population.member(best) if anyone else None, None
        if fittest and self._needs_selection(population) and type(self._learner).nominee is Learner.nominee:
            retrial = self._retrial(fittest)  # it is played while the learner breeds
        figures = self._learner.tell(fitness)
        stop, scored, merit = None, len(population), np.nan
        if fittest:
            reigning = self.champion
            challenger = self._learner.nominee(fittest) if reigning else fittest
            merit, expected = (
                (fitness[best], mean_by_network(outcome.returns)[best]) if challenger else (np.nan, np.nan)
            )
            if challenger and (challenger is not fittest or self._needs_selection(population)):
                merit, expected = _means((retrial or self._retrial(challenger))())
                scored += challenger is not fittest
            if merit > self._merit and not self._solved:
                self.champion, self._merit = challenger, merit
            solver = self._first_solver(population, outcome, fitness, reigning)
            if solver is not None:
                stop, self._solved = "solved", True
                self.champion, self._merit = population.member(solver), fitness[solver]
                scored = solver + 1 if self._rules.tested == "any" else scored
            elif challenger and self._judge.reaches(self._counted(challenger), expected, target, tally.generation):
                stop, self.champion, self._merit = "target", challenger, merit
        stop = "solved" if self._solved and tally.generation == 1 else stop  # by an inherited champion
        tally.evaluations += scored
        merits = {"challenger": float(merit), "champion": float(self._merit) if self.champion else np.nan}
        return {"row": tally.history_row(fitness) | merits | figures, "stop": stop}

    def score(self, champion: Population | None, episodes: int | None) -> Message:
        if champion is None:
            raise NearglueError("there is no champion: every network had a NaN or infinite fitness, or diverged")
        solved = self._solved if self._rules.final_tests else None
        return self._judge.score(self._candidate(champion), episodes) | {"solved": solved}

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

    def inherit(self, state: Message) -> None:
        """Go on from a search on another task. Its champion reigns until one does better on this task."""
        self._learner.restore(state["agent"])
        if state["champion"]:
            self.champion = Population.from_message(state["champion"])
            self._merit = float(np.nan_to_num(_means(self._retrial(self.champion)())[0], nan=-np.inf))
            self._tally.evaluations += 1
            self._solved = bool(self._rules.final_tests) and self._judge.passes_tests(self._counted(self.champion), 0)

    def _search_seeds(self, networks: int) -> Seeds:
        shape = 1 if self._learner.shared_starts else networks, self._episodes
        seeds = episode_seeds(self._spec.seed, Purpose.SEARCH, self._tally.generation, shape)
        return np.broadcast_to(seeds, (networks, self._episodes))

    def _begin_counted(self, population: Population, seeds: Seeds) -> Callable[[], Outcome]:
        cycle = self._rules.search_starts
        starts = None if cycle is None else np.array(cycle)[np.arange(seeds.shape[1]) % len(cycle)]
        outcome = self._begin(Job(population, seeds, self._rules.step_cap, self._exact, starts, self._pooled))
        return lambda: self._tally.count(outcome(), seeds.size)

    def _needs_selection(self, population: Population) -> bool:
        """A generation's best was lucky as well as good, unless the start is fixed and nothing explores."""
        return not self._rules.fixed_start or population.learning is not None

    def _retrial(self, challenger: Population) -> Callable[[], Outcome]:
        """Further episodes: the same for all nominees, if starts are shared."""
        generation = 0 if self._learner.shared_starts else self._tally.generation
        seeds = episode_seeds(self._spec.seed, Purpose.SELECTION, generation, (1, self._selection_episodes))
        return self._begin_counted(challenger, seeds)

    def _first_solver(
        self, population: Population, outcome: Outcome, fitness: Floats, reigning: Population | None
    ) -> int | None:
        if not self._rules.final_tests:
            return None
        candidates = np.flatnonzero(self._judge.looks_able(outcome).all(axis=1) & ~np.isnan(fitness)).tolist()
        if self._rules.tested == "best":
            candidates = [int(np.nanargmax(fitness))]
        elif population.learning is not None:  # exploring hid what it can do
            candidates = sorted({*candidates, int(np.nanargmax(fitness))})
        for index in candidates:
            network = population.member(index)
            was_tested = self._rules.fixed_start and self._rules.tested == "best" and not self._solved
            if was_tested and reigning and np.array_equal(network.weights, reigning.weights):
                continue  # it failed when it became the champion
            if self._judge.passes_tests(self._counted(network), self._tally.generation):
                return int(index)
        return None

    def _candidate(self, network: Population) -> Candidate:
        return lambda seeds, max_steps, starts: self._play(Job(network, seeds, max_steps, True, starts))

    def _counted(self, network: Population) -> Candidate:
        return lambda *job: self._tally.count(self._candidate(network)(*job))


def _means(outcome: Outcome) -> tuple[float, float]:
    """The fitness and the return of one network."""
    return mean_by_network(outcome.fitness)[0], mean_by_network(outcome.returns)[0]
