"""The NEAR paper's settings per task: its Table A2, with the values of the authors' program where they differ.

Agents never know a task's name, so `run` applies these to the paper's agents. Any setting given wins.
"""

from nearglue.settings import Settings

_OWN_STARTS: Settings = {"shared_starts": False}
_CAR: Settings = {"weight_power": 1.0, "p_add_unit": 0.1, "p_add_link": 0.05}
_BLIND_POLE_TASKS = "single-pole-no-velocity", "double-pole-no-velocity", "double-pole-damped"
_BLIND_POLES: Settings = {"weight_power": 2.5, "p_add_unit": 0.1, "p_add_link": 0.05, "survival": 0.25}
_NEAR: dict[str, Settings] = {
    "mountain-car": _CAR,
    "mountain-car-no-velocity": _CAR,
    "mountain-car-3d": {"weight_power": 1.0},
    "mountain-car-3d-no-velocity": _CAR,
    "job-scheduling": {},
    "single-pole": {},
    "double-pole": {},
    **dict.fromkeys(_BLIND_POLE_TASKS, _BLIND_POLES),
}
_ESN_UNITS = {
    "mountain-car": 5,
    "mountain-car-no-velocity": 7,
    "mountain-car-3d": 4,
    "mountain-car-3d-no-velocity": 5,
    "job-scheduling": 4,
}
_NEAT: Settings = {
    "population": 100,
    "bias": False,
    "unsigned_inputs": True,
    "weight_power": 0.5,
    "p_weight": 0.9,
    "p_add_unit": 0.02,
    "p_add_link": 0.1,
    "p_interspecies": 0.01,
    "stagnation": 100,
    "population_stagnation": 100,
    "c_weight": 2.0,
    "normalised_distance": True,
    "target_species": 6,
}
# NEAT's authors give 0.05 and 0.3 for adding a link; `docs/reproduction.md` has XOR under both.
_NEAT_XOR: Settings = {"p_add_link": 0.3, "p_recurrent": 0.0, "episodes": 1}
# A moving threshold, since long searches otherwise end with a species per genome.
_NEAT_POLES: Settings = {"target_species": 10}
_NEAT_BLIND_POLES: Settings = _NEAT_POLES | {
    "p_add_link": 0.3
}  # as for their hardest pole task, which needs recurrence
# A race has about a thousand steps, so weights must change slowly.
_DRIVER_PRESETS: dict[str, Settings] = {task: {"plasticity_rate": 0.001} for task in ("racing", "torcs")}

# Risi and Stanley's T-maze networks: no hidden neurons, and plain sums. The wall sensors lie where their moves do.
_DIRECTIONS = [[-1, 0], [0, 1], [1, 0]]
_MAZE: Settings = {
    "substrate": {
        "inputs": [{"name": "senses", "points": [*_DIRECTIONS, [0, -1]]}],
        "outputs": [{"name": "moves", "points": _DIRECTIONS}],
        "links": [{"source": "senses", "target": "moves"}],
    },
    "link_threshold": 0.0,
    "scaled_sums": False,
    "biases": False,
    "episodes": 8,
    "selection_episodes": 8,
    # The rest is tuned. One species of mutants is kept varied by its fitness alone, and is given up when stuck.
    "waves": 3,
    "weight_limit": 16.0,
    "max_units": 5,
    "weight_power_span": 50.0,
    "p_each_weight": 0.2,
    "p_weight": 1.0,
    "p_mutate": 1.0,
    "p_add_unit": 0.02,
    "p_add_link": 0.03,
    "target_species": None,
    "species_threshold": 1e6,
    "survival": 0.12,
    "tie_width": 0.6,
    "restart": True,
    "population_stagnation": 40,
}
# ABC must turn a choice round in the one step that shows a reward. The second maze is harder at that rate.
_MAZE_PRESETS = {"t-maze": _MAZE | {"plasticity_rate": 3.0}, "t-maze-nonlinear": _MAZE}

_SERIES: dict[str, Settings] = {"mackey-glass": {"input_gain": 0.1, "bias": 0.05}}

_NEAR_PRESETS = {task: _OWN_STARTS | settings for task, settings in _NEAR.items()}
_NEAT_PRESETS = dict.fromkeys(_ESN_UNITS, _OWN_STARTS | _NEAT)
_PRESETS: dict[str, dict[str, Settings]] = {
    "near-ps": _NEAR_PRESETS,
    "near-td-l": _NEAR_PRESETS,
    "near-td-d": _NEAR_PRESETS,
    "near-ls": _SERIES,
    "near-mut": _SERIES,
    "esn-random": _SERIES | {"mso": {"density": 0.05, "radius": 0.75}},
    "esn-td": {task: _OWN_STARTS | {"units": units} for task, units in _ESN_UNITS.items()},
    "neat": _NEAT_PRESETS
    | dict.fromkeys(["single-pole", "double-pole"], _NEAT_POLES)
    | dict.fromkeys(_BLIND_POLE_TASKS, _NEAT_BLIND_POLES)
    | {"xor": _NEAT_XOR},
    "neat-q": _NEAT_PRESETS,
    "hyperneat": _MAZE_PRESETS | _DRIVER_PRESETS,
    "es-hyperneat": _DRIVER_PRESETS,
}


def preset(task: str, agent: str) -> Settings:
    return dict(_PRESETS.get(agent, {}).get(task, {}))
