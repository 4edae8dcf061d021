"""Networks, evolution and learning rules."""

from nearglue.agents.near import NearPS
from nearglue.agents.random_agent import RandomAgent

__all__ = ["NearPS", "RandomAgent"]
