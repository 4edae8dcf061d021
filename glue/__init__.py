"""Join any learner to any task: the contract, the protocol and the rollout engine."""

from typing import TYPE_CHECKING

from nearglue.lazy import lazy_exports

if TYPE_CHECKING:
    from nearglue.array_task import ArrayTask as ArrayTask
    from nearglue.ask_tell import AskTell as AskTell
    from nearglue.compiled_task import CompiledTask as CompiledTask
    from nearglue.compiled_task import Episode as Episode
    from nearglue.compiled_task import uniform as uniform
    from nearglue.contract import Agent as Agent
    from nearglue.contract import FinalTest as FinalTest
    from nearglue.contract import Learner as Learner
    from nearglue.contract import Rules as Rules
    from nearglue.contract import TaskSpec as TaskSpec
    from nearglue.controller import Controller as Controller
    from nearglue.errors import NearglueError as NearglueError
    from nearglue.errors import PeerError as PeerError
    from nearglue.errors import RemoteError as RemoteError
    from nearglue.policy import Policy as Policy
    from nearglue.population import PolicyKind as PolicyKind
    from nearglue.population import Population as Population
    from nearglue.protocol.keys import make_keys as make_keys
    from nearglue.remote_env import RemoteEnv as RemoteEnv
    from nearglue.series_task import SeriesTask as SeriesTask
    from nearglue.serving import serve_agent as serve_agent
    from nearglue.serving import serve_env as serve_env
    from nearglue.task_env import TaskEnv as TaskEnv

_EXPORTS = {
    "array_task": ["ArrayTask"],
    "ask_tell": ["AskTell"],
    "compiled_task": ["CompiledTask", "Episode", "uniform"],
    "contract": ["Agent", "FinalTest", "Learner", "Rules", "TaskSpec"],
    "controller": ["Controller"],
    "errors": ["NearglueError", "PeerError", "RemoteError"],
    "policy": ["Policy"],
    "population": ["PolicyKind", "Population"],
    "protocol.keys": ["make_keys"],
    "remote_env": ["RemoteEnv"],
    "series_task": ["SeriesTask"],
    "serving": ["serve_agent", "serve_env"],
    "task_env": ["TaskEnv"],
}
__getattr__, __dir__ = lazy_exports(__name__, _EXPORTS)
