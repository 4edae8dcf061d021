"""Lays out the private settings and library from which the game starts one race."""

import shutil
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from nearglue.environments.racing.track import GRID_GAP, POLE_DISTANCE
from nearglue.environments.torcs.installation import Installation

ROBOT = "nearglue"
# The referee ends a race. The game would stop calling a wrecked robot, and stop every car soon after the winner.
_NO_ENDING = {"laps": 10, "maximum dammage": 10**9}
_STOCK_ROBOTS = [(module, index) for index in range(1, 11) for module in ("berniw", "inferno", "lliaw", "tita")]
_OVERLAYS = "enable mirror", "driver board", "driver counter", "leader board", "debug info", "G graph", "arcade"

Section = dict[str, Any]


def lay_out(folder: Path, game: Installation, opponents: int, picture: tuple[int, int] | None) -> list[str]:
    """Return the command that starts the race."""
    library, settings, race = folder / "library", folder / "settings", folder / "race.xml"
    own = library / "drivers" / ROBOT
    own.mkdir(parents=True)
    (own / f"{ROBOT}.so").symlink_to(game.robot)
    for part in game.library / "modules", *(game.library / "drivers").iterdir():
        (library / part.relative_to(game.library)).symlink_to(part)
    robots = {"Robots": {"index": {"0": {"name": ROBOT, "car name": "car1-trb1"}}}}
    _write(settings / "drivers" / ROBOT / f"{ROBOT}.xml", robots)
    (settings / "config").mkdir()
    shutil.copy(game.data / "config/raceengine.xml", settings / "config")
    if picture:
        _set_up_graphics(settings / "config", game.data / "config", *picture)
    _write(race, _race([*_STOCK_ROBOTS[:opponents], (ROBOT, 0)]))
    folders = "-l", settings, "-L", library, "-D", game.data, "-r", race
    return [str(game.library / "torcs-bin"), *map(str, folders)]


def _race(grid: list[tuple[str, int]]) -> Section:
    places = {
        "rows": 2,
        "distance to start": POLE_DISTANCE,
        "distance between columns": 2 * GRID_GAP,
        "offset within a column": GRID_GAP,
        "initial height": 0.2,
    }
    drivers = {str(place): {"module": module, "idx": index} for place, (module, index) in enumerate(grid, 1)}
    return {
        "Header": {"name": "Race"},
        "Tracks": {"1": {"name": "g-track-1", "category": "road"}},
        "Races": {"1": {"name": "Race"}},
        "Race": {"type": "race", "starting order": "drivers list", "Starting Grid": places, **_NO_ENDING},
        "Drivers": {"maximum number": len(grid), "focused module": ROBOT, "focused idx": 0, **drivers},
    }


def _set_up_graphics(config: Path, stock: Path, width: int, height: int) -> None:
    view = {"current driver": ROBOT, "camera head list": 0, "camera": 4, "map mode": 1, **dict.fromkeys(_OVERLAYS, 0)}
    _write(config / "screen.xml", {"Screen Properties": {"x": width, "y": height}}, stock)
    _write(config / "graph.xml", {"Display Mode": {"0": view}}, stock)
    _write(config / "sound.xml", {"Sound Settings": {"state": "disabled"}, "Menu Music": {"enable": "disabled"}})


def _write(path: Path, values: Section, stock: Path | None = None) -> None:
    """With `stock`, the values amend that folder's file of the same name."""
    root = ElementTree.parse(stock / path.name).getroot() if stock else ElementTree.Element("params", name=path.stem)
    _amend(root, values)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(path, "UTF-8", xml_declaration=True)


def _amend(parent: ElementTree.Element, values: Section) -> None:
    for name, value in values.items():
        element = parent.find(f"*[@name='{name}']")
        if element is None:
            tag = "section" if isinstance(value, dict) else "attstr" if isinstance(value, str) else "attnum"
            element = ElementTree.SubElement(parent, tag, name=name)
        if isinstance(value, dict):
            _amend(element, value)
        else:
            element.set("val", str(value))
