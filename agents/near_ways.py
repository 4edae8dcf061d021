"""`near`'s ways of working, among which a task's rules decide.

In a *hunt* the start is fixed and all that counts is how soon one network passes the final tests, so small species
of small networks follow each other. Otherwise fitness is noisy and quality counts: two species race, the winner is
*refined*, and when it is stuck it gets a new rival.
"""

from typing import NamedTuple

from nearglue.contract import Rules

_BUDGET_POPULATION = 100  # a task's budget is its generations of this many networks
_LONG_BUDGET = 500_000  # episodes


class Way(NamedTuple):
    """A species without units has `head_start` generations to itself, before the one with `units` begins.

    Each stall multiplies `stagnation` by `backing_off`. `direct`, `w_in` and `w_out` are the first spreads of those
    weights, and `bias` is relative to `direct`. `variety` is how much more input weights differ between new units
    than between networks. Gates gave better end results, but reached targets no sooner.
    """

    population: int
    units: int
    head_start: int
    stagnation: int
    backing_off: int
    random_episodes: int
    direct: float
    bias: float
    w_in: float
    w_out: float
    variety: float
    gated: bool = False


HUNT = Way(
    population=6,
    units=0,
    head_start=0,
    stagnation=20,
    backing_off=1,
    random_episodes=2,
    direct=5.0,
    bias=0.01,
    w_in=2.0,
    w_out=5.0,
    variety=1.0,
)
REFINE = Way(
    population=48,
    units=16,
    head_start=5,
    stagnation=50,
    backing_off=2,
    random_episodes=20,
    direct=0.5,
    bias=0.25,
    w_in=2.0,
    w_out=0.5,
    variety=2.0,
)
# With episodes to spare and no target to stop at, the large network wins in the end, and rivals only delay it.
# So does a strong direct readout, which settles on a linear rule before the units are of use.
LONG_REFINE = REFINE._replace(population=32, head_start=0, stagnation=1000, direct=0.1, w_in=1.0, gated=True)


def episode_budget(rules: Rules) -> int:
    return rules.generations * _BUDGET_POPULATION * rules.episodes


def way_for(rules: Rules) -> Way:
    if rules.fixed_start and rules.final_tests:
        return HUNT
    may_stop_early = rules.target is not None or rules.final_tests
    return REFINE if may_stop_early or episode_budget(rules) < _LONG_BUDGET else LONG_REFINE
