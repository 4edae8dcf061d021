"""Networks, evolution and learning rules."""

from nearglue.agents.fourier import Fourier
from nearglue.agents.hyperneat.learners import EsHyperNeat, HyperNeat
from nearglue.agents.near import NearPS
from nearglue.agents.near_default import Near
from nearglue.agents.near_td import EsnTD, NearTDD, NearTDL
from nearglue.agents.neat import Neat, NeatQ
from nearglue.agents.random_agent import RandomAgent
from nearglue.agents.tile_coding import TileCoding

__all__ = [
    "EsHyperNeat",
    "EsnTD",
    "Fourier",
    "HyperNeat",
    "Near",
    "NearPS",
    "NearTDD",
    "NearTDL",
    "Neat",
    "NeatQ",
    "RandomAgent",
    "TileCoding",
]
