"""Your own loop and your own fitness function: evolve a network that repeats its previous input.

python examples/ask_tell.py
"""

import numpy as np
from gymnasium import spaces

from nearglue import AskTell

SIGNAL = np.random.default_rng(0).uniform(-0.4, 0.4, (30, 1))


def fitness(network):
    network.reset()
    outputs = np.array([network.act(value) for value in SIGNAL])
    return -np.mean((outputs[1:] - SIGNAL[:-1]) ** 2)


number = spaces.Box(-1.0, 1.0, (1,))
search = AskTell(number, number, seed=0, population=50)
for generation in range(1, 21):
    figures = search.tell([fitness(network) for network in search.ask()])
    print(f"generation {generation}: mean squared error {-figures['best']:.4f}")
print(f"best: {-fitness(search.best):.4f}")
