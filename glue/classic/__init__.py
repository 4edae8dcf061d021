"""Classic RL-Glue 3: its server, and bridges between its programs and ours."""

from typing import TYPE_CHECKING

from nearglue.lazy import lazy_exports

if TYPE_CHECKING:
    from nearglue.classic.bridges import ClassicAgent as ClassicAgent
    from nearglue.classic.bridges import ClassicEnv as ClassicEnv
    from nearglue.classic.loans import disconnect as disconnect
    from nearglue.classic.server import serve_classic as serve_classic

_EXPORTS = {"bridges": ["ClassicAgent", "ClassicEnv"], "loans": ["disconnect"], "server": ["serve_classic"]}
__getattr__, __dir__ = lazy_exports(__name__, _EXPORTS)
