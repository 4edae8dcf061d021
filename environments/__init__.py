"""The built-in tasks. Importing this package registers each control task with Gymnasium as `nearglue/NAME-v0`."""

import gymnasium

from nearglue import registry

_SERIES = registry.names("task", within=f"{__name__}.series")

for _name in (name for name in registry.names("task", within=__name__) if name not in _SERIES):
    gymnasium.register(
        f"nearglue/{_name}-v0",
        entry_point="nearglue.task_env:make_env",
        vector_entry_point="nearglue.task_vector_env:make_vector_env",
        kwargs={"task": _name},
    )
