"""For tests that start TORCS."""

import os

import pytest

from nearglue import NearglueError
from nearglue.environments.torcs.installation import find_installation


def require_game(camera=False):
    try:
        find_installation(camera)
    except NearglueError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(error))


def quick_settings(task):
    """For tests of every registered name. Each episode with TORCS's camera takes a second to start."""
    if task.removeprefix("nearglue/").removesuffix("-v0") != "torcs":
        return {}
    require_game()
    return {"sensor": "ranges"}
