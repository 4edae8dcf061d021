"""Our decoders as functions of bytes, each with sound inputs to start from. A target raises only on a fault."""

import contextlib
import gzip
import random
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from nearglue import Controller, NearglueError, TaskSpec
from nearglue.classic import wire
from nearglue.classic.translation import Translation
from nearglue.env_side.host import EnvironmentHost
from nearglue.experiments.run_folder import CHAMPION, CHECKPOINT, Progress, RunFolder
from nearglue.files import read_packed
from nearglue.protocol.encoding import decode, encode
from nearglue.series_champion import SeriesChampion

LEARNERS = ("xor", "near"), ("xor", "near-ps"), ("xor", "neat"), ("mso", "near"), ("mso", "near-mut")
CALLS = [*wire.EXPERIMENT_CALLS.values(), wire.AGENT_STEP, wire.ENV_STEP]
NUMBERS = 0, 1, -1, 0.5, 10**6, 2**31, 2**62, 2**80, 1e300, np.inf, np.nan
_SCRATCH = tempfile.TemporaryDirectory()
FOLDER = RunFolder(_SCRATCH.name)


class Target(NamedTuple):
    feed: Callable[[bytes], object]
    seeds: Callable[[], list[bytes]]

    def __call__(self, data: bytes) -> bool:
        """Whether the data was accepted."""
        with contextlib.suppress(NearglueError), np.errstate(all="ignore"):
            self.feed(data)
            return True
        return False


def grafted(data: bytes, chance: random.Random) -> bytes:
    """Sound msgpack with one value replaced by an awkward one. Other data gets another byte."""
    for start in 0, 1:
        with contextlib.suppress(NearglueError):
            if places := list(_places(tree := decode(data[start:]))):
                holder, key = chance.choice(places)
                holder[key] = _awkward(holder[key], chance)
                return data[:start] + encode(tree)
    place = chance.randint(0, len(data))
    return data[:place] + chance.randbytes(1) + data[place + 1 :]


def _places(tree: Any) -> Iterator[tuple[Any, Any]]:
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from _places(tree[key])


def _awkward(value: Any, chance: random.Random) -> Any:
    number = chance.choice(NUMBERS)
    if isinstance(value, np.ndarray) and value.ndim and value.size and chance.random() < 0.8:
        changed = value.astype(np.float64)
        changed.flat[chance.randrange(min(value.size, chance.choice([8, value.size])))] = number
        return chance.choice(
            [changed, changed, value[:-1], value[..., :-1], value[:0], value[None], value.T, value > 0]
        )
    return chance.choice([number, number, None, "text", b"", [], {}, [value], [number], np.zeros((0, 10**6))])


@contextlib.contextmanager
def as_a_server():
    """It answers any exception. What counts here is that nothing crashes, hangs or fills the memory."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise NearglueError(str(error)) from None


@cache
def searches() -> list[tuple[Controller, bytes, bytes]]:
    """Each learner after one generation, with its checkpoint and its champion, unzipped."""
    found = []
    for task, agent in LEARNERS:
        controller = Controller(task, agent, coupling="local")
        spec = controller.init(agent_settings={"population": 4}, threads=1)
        progress = Progress(controller.generation().row)
        FOLDER.write_checkpoint(progress, controller.state(), controller.champion_message(), spec)
        found.append((controller, *(encode(read_packed(FOLDER.path / name)) for name in (CHECKPOINT, CHAMPION))))
    return found


def _saved(name: str, data: bytes) -> Path:
    for old in FOLDER.path.iterdir():
        old.unlink()
    (FOLDER.path / name).write_bytes(data)
    return FOLDER.path / name


def _checkpoint(data: bytes) -> None:
    """The first byte chooses the learner, which then plays a generation from the state."""
    controller = searches()[sum(data[:1]) % len(LEARNERS)][0]
    _saved(CHECKPOINT, gzip.compress(data[1:], 0))
    _, state = FOLDER.read_checkpoint()
    with as_a_server():
        controller.restore(state)
        controller.generation()


def _champion(data: bytes) -> None:
    _saved(CHAMPION, gzip.compress(data, 0))
    if isinstance(champion := FOLDER.read_champion(), SeriesChampion):
        champion.predict(3)


@cache
def _environment() -> EnvironmentHost:
    host = EnvironmentHost("xor")  # its episodes end after four steps, whatever the cap
    host.init(threads=1)
    return host


def _request(data: bytes) -> None:
    with as_a_server():
        call, arguments = decode(data)
        getattr(_environment(), ["reset", "step", "rollout"][call])(**arguments)


def _requests() -> list[bytes]:
    lanes, seeds = np.arange(2), np.zeros((1, 2), np.uint32)
    rollouts = [
        [2, {"population": controller.champion_message(), "seeds": seeds, "max_steps": 4}]
        for controller, _, _ in searches()
        if not controller.spec.series
    ]
    steps = [0, {"lanes": lanes, "seeds": seeds[0], "max_steps": 4}], [1, {"lanes": lanes, "actions": np.ones((2, 1))}]
    return [*map(encode, [*steps, *rollouts])]


def _spec(data: bytes) -> None:
    with as_a_server():
        spec = TaskSpec.from_message(decode(data))
        spec.observations.input_ranges(spec.rules.input_ranges)
        spec.actions.input_ranges()


def _specs() -> list[bytes]:
    parts = {"a": spaces.MultiBinary([2, 2]), "b": spaces.MultiDiscrete([2, 3]), "c": spaces.Box(0, 9, (2,), np.uint8)}
    return [encode(TaskSpec(spaces.Dict(parts), spaces.Tuple([spaces.Discrete(3, start=1)])).to_message())]


def _classic_frame(data: bytes) -> None:
    call = CALLS[sum(data[:1]) % len(CALLS)]
    wire.check_length(call.request + call.reply, len(data[1:]))
    fields = wire.decode(call.request + call.reply, data[1:])
    assert len(wire.encode(0, call.request + call.reply, fields)) == wire.HEADER.size + len(data[1:])


def _classic_frames() -> list[bytes]:
    examples = {"i": 1, "I": 2, "d": 0.5, "s": b"text", "v": wire.Value(bytes(4), bytes(8), b"c")}
    layouts = [call.request + call.reply for call in CALLS]
    frames = [wire.encode(0, layout, [examples[kind] for kind in layout]) for layout in layouts]
    return [bytes([index]) + frame[wire.HEADER.size :] for index, frame in enumerate(frames)]


CLASSIC_SPEC = (
    b"VERSION RL-Glue-3.0 PROBLEMTYPE episodic DISCOUNTFACTOR 1 OBSERVATIONS INTS (2 0 1) (UNSPEC 5) DOUBLES "
    b"(-1.2 .5) (3 NEGINF POSINF) CHARCOUNT 4 ACTIONS INTS (0 2) REWARDS (-1 0) EXTRA text"
)
TARGETS = {
    "message": Target(decode, lambda: [encode({(1, 2): [np.eye(2), 2**100, "a", {"b": None}, b"c"]}), *_specs()]),
    "gzip": Target(lambda data: read_packed(_saved("file", data)), lambda: [gzip.compress(_specs()[0], mtime=0)]),
    "spec": Target(_spec, _specs),
    "classic-frame": Target(_classic_frame, _classic_frames),
    "classic-spec": Target(lambda data: Translation.of_text(data, "it"), lambda: [CLASSIC_SPEC]),
    "request": Target(_request, _requests),
    "checkpoint": Target(_checkpoint, lambda: [bytes([n]) + found[1] for n, found in enumerate(searches())]),
    "champion": Target(_champion, lambda: [found[2] for found in searches()]),
}
