"""Networks, evolution and learning rules."""

from typing import TYPE_CHECKING

from nearglue.lazy import lazy_exports

if TYPE_CHECKING:
    from nearglue.agents.fourier import Fourier as Fourier
    from nearglue.agents.hyperneat.learners import EsHyperNeat as EsHyperNeat
    from nearglue.agents.hyperneat.learners import HyperNeat as HyperNeat
    from nearglue.agents.near import NearPS as NearPS
    from nearglue.agents.near_default import Near as Near
    from nearglue.agents.near_td import EsnTD as EsnTD
    from nearglue.agents.near_td import NearTDD as NearTDD
    from nearglue.agents.near_td import NearTDL as NearTDL
    from nearglue.agents.neat import Neat as Neat
    from nearglue.agents.neat import NeatQ as NeatQ
    from nearglue.agents.random_agent import RandomAgent as RandomAgent
    from nearglue.agents.series.forecaster import Forecaster as Forecaster
    from nearglue.agents.tile_coding import TileCoding as TileCoding

_EXPORTS = {
    "fourier": ["Fourier"],
    "hyperneat.learners": ["EsHyperNeat", "HyperNeat"],
    "near": ["NearPS"],
    "near_default": ["Near"],
    "near_td": ["EsnTD", "NearTDD", "NearTDL"],
    "neat": ["Neat", "NeatQ"],
    "random_agent": ["RandomAgent"],
    "series.forecaster": ["Forecaster"],
    "tile_coding": ["TileCoding"],
}
__getattr__, __dir__ = lazy_exports(__name__, _EXPORTS)
