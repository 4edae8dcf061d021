"""The built-in tasks. Importing this package registers each with Gymnasium as `nearglue/NAME-v0`."""

import gymnasium

from nearglue import registry

for _name in registry.names("task", within=__name__):
    gymnasium.register(
        f"nearglue/{_name}-v0",
        entry_point="nearglue.task_env:make_env",
        vector_entry_point="nearglue.task_vector_env:make_vector_env",
        kwargs={"task": _name},
    )
