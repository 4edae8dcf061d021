"""The NEAR paper's settings per task (its Table A2, with the values of the authors' program where they differ).

Agents never know a task's name, so `run` applies these to the paper's agents. Any setting given wins.
"""

from nearglue.settings import Settings

_CAR: Settings = {"weight_power": 1.0, "p_add_unit": 0.1, "p_add_link": 0.05}
_BLIND_POLES: Settings = {"weight_power": 2.5, "p_add_unit": 0.1, "p_add_link": 0.05, "survival": 0.25}
_NEAR: dict[str, Settings] = {
    "mountain-car": _CAR,
    "mountain-car-no-velocity": _CAR,
    "mountain-car-3d": {"weight_power": 1.0},
    "mountain-car-3d-no-velocity": _CAR,
    "single-pole": {},
    "single-pole-no-velocity": _BLIND_POLES,
    "double-pole": {},
    "double-pole-no-velocity": _BLIND_POLES,
    "double-pole-damped": _BLIND_POLES,
}


def preset(task: str, agent: str) -> Settings:
    if task not in _NEAR or agent != "near-ps":
        return {}
    return {"shared_starts": False, **_NEAR[task]}
