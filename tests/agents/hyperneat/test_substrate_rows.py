"""Rows come from peers, and kernels check no index."""

from dataclasses import replace

import numpy as np
import pytest

from nearglue import NearglueError

from plain_networks import drifted, started
from small_cppns import GROWING, RULE_SETTINGS, plain_outputs

every_rule = pytest.mark.parametrize("rule", RULE_SETTINGS)


def sound_network(rule):
    learner = started("hyperneat", population=2, hidden=1, history_window=2, **GROWING, **RULE_SETTINGS[rule])
    return drifted(learner, 5).ask().member(0)


@every_rule
def test_a_row_is_refused_or_stays_within_bounds_whichever_number_is_changed(rule):
    sound, refusals = sound_network(rule), 0
    row = sound.weights[0]
    near_the_start_of_a_part = np.convolve(row != 0, np.ones(2))[: len(row)] > 0
    for column in np.flatnonzero((row % 1 == 0) & near_the_start_of_a_part):
        for value in -6, row[column] - 1, row[column] + 0.5, row[column] + 1, 1e6, np.inf, np.nan:
            changed = replace(sound, weights=np.where(np.arange(len(row)) == column, value, row)[None])
            try:
                plain_outputs(changed, [[0.3, -0.6]], 3)
            except NearglueError:
                refusals += 1
            except ValueError as error:  # only Python minds the sine of infinity
                assert not np.isfinite(value), error  # noqa: PT017
                assert "NaN" not in str(error)  # noqa: PT017
    assert refusals > 100


@every_rule
def test_a_short_row_other_spaces_or_another_rule_are_refused(rule):
    sound, other = sound_network(rule), "substrate-hebb" if rule != "hebb" else "substrate-history"
    wrong = [(replace(sound, weights=sound.weights[:, :length]), 3) for length in (0, 3, 9, 20, -1)]
    for network, outputs in [*wrong, (sound, 2), (replace(sound, kind=other), 3)]:
        with pytest.raises(NearglueError, match="these weights are no substrate"):
            network.checked_memory_size(2, outputs)
