"""For RL-Glue's Python 2 codec. Each argument is an episode's step limit, or a message for the environment."""

import json
import sys

from rlglue import RLGlue

results = []
RLGlue.RL_init()
for argument in sys.argv[1:]:
    if argument.isdigit():
        results.append([RLGlue.RL_episode(int(argument)), RLGlue.RL_num_steps(), RLGlue.RL_return()])
    else:
        results.append(RLGlue.RL_env_message(argument))
results.append([RLGlue.RL_num_episodes(), RLGlue.RL_agent_message("anything")])
RLGlue.RL_cleanup()
print(json.dumps(results))
