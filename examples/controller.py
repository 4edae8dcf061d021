"""Run this beside `nearglue env mountain-car` and `nearglue agent near`, each in its own terminal."""

import sys

from nearglue import Controller

env_at, agent_at = sys.argv[1:] or ("tcp://127.0.0.1:4097", "tcp://127.0.0.1:4098")
with Controller(env_at=env_at, agent_at=agent_at) as glue:
    glue.init(seed=1)
    for _ in range(10):
        print("best fitness:", glue.generation().row["best"])
    print("score:", glue.score().score)
